// A library whose one inner function is named by -DNAME=, so that builds differ only in that.
void NAME(void (*work)(void));
void entry(void (*work)(void));

__attribute__((noinline)) void NAME(void (*work)(void))
{
	work();
	__asm__ volatile("");
}

void entry(void (*work)(void))
{
	NAME(work);
	__asm__ volatile("");
}
