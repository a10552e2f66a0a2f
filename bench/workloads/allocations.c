// Does little but allocate: it fills and replaces blocks of mixed sizes, as a parser or a cache
// does. Prints its seconds, and the bytes that it allocated. Usage: allocations COUNT
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LIVE_COUNT = 1 << 14 };

static void *volatile live[LIVE_COUNT];

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
	uint64_t random = 1, allocated = 0;
	double start = now();
	for (long left = count > 1 ? atol(arguments[1]) : 0; left > 0; left--) {
		random = random * 6364136223846793005 + 1442695040888963407;
		size_t size = 8 + (random >> 54 >> (random >> 32 & 7));
		size_t slot = (random >> 36) % LIVE_COUNT;
		free(live[slot]);
		live[slot] = memset(malloc(size), 1, size);
		allocated += size;
	}
	printf("%f %llu\n", now() - start, (unsigned long long)allocated);
	return 0;
}
