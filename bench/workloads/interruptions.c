// Usage: interruptions STACK_BYTES. Spins on the clock for half a second below that much stack, and
// prints its median interruption in nanoseconds. Sampled at 10 kHz, that is the cost of a sample.
#include <alloca.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SHORTEST_GAP_NS = 1000, SPIN_NS = 500000000, MAX_GAPS = 100000 };

static int64_t gaps[MAX_GAPS];

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int count, char **words)
{
	if (count != 2)
		return 2;
	size_t depth = strtoul(words[1], NULL, 10), gap_count = 0;
	char *padding = memset(alloca(depth), 1, depth);
	__asm__ volatile("" : : "r"(padding) : "memory");
	memset(gaps, 0, sizeof gaps);
	for (int64_t last = now(), end = last + SPIN_NS; last < end && gap_count < MAX_GAPS;) {
		int64_t next = now();
		if (next - last >= SHORTEST_GAP_NS)
			gaps[gap_count++] = next - last;
		last = next;
	}
	qsort(gaps, gap_count, sizeof gaps[0], compare);
	printf("%lld\n", (long long)gaps[gap_count / 2]);
	return 0;
}
