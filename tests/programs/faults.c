// Touches fresh pages from two functions, three to one, and then makes 500 known system calls.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

static inline __attribute__((always_inline)) void touch(size_t pages)
{
	size_t size = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)memory, pages * size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		memory[i * size] = 1;
	munmap((void *)memory, pages * size);
}

static FRAME void greedy(void)
{
	touch(15000);
}

static FRAME void modest(void)
{
	touch(5000);
}

static FRAME void ask(void)
{
	for (int i = 0; i < 500; i++) {
		syscall(SYS_getppid);
		usleep(20);
	}
}

int main(void)
{
	greedy();
	modest();
	ask();
	return 0;
}
