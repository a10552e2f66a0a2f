// Usage: recursion DEPTH SECONDS. Uses that much CPU time below that many frames of 200 bytes.
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void descend(int depth, double seconds)
{
	volatile char padding[176] = { 1 };
	if (depth > 1)
		descend(depth - 1, seconds);
	while (depth <= 1 && (double)clock() / CLOCKS_PER_SEC < seconds)
		for (unsigned i = 0; i < 100000; i++)
			sink += i;
	sink += (unsigned long)padding[0];
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;
	descend(atoi(words[1]), atof(words[2]));
	return 0;
}
