// Usage: interruptions STACK_BYTES. Spins on the clock for a quarter of a second below that much
// stack, and prints the microseconds a second for which it was interrupted. Gaps too long to be a
// profiler's are left out.
#include <alloca.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SHORTEST_GAP_NS = 1000, LONGEST_GAP_NS = 200000, SPIN_NS = 250000000 };

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(int count, char **words)
{
	if (count != 2)
		return 2;
	size_t depth = strtoul(words[1], NULL, 10);
	char *padding = memset(alloca(depth), 1, depth);
	__asm__ volatile("" : : "r"(padding) : "memory");
	int64_t interrupted_ns = 0;
	for (int64_t last = now(), end = last + SPIN_NS; last < end;) {
		int64_t next = now();
		if (next - last >= SHORTEST_GAP_NS && next - last <= LONGEST_GAP_NS)
			interrupted_ns += next - last;
		last = next;
	}
	printf("%f\n", (double)interrupted_ns / SPIN_NS * 1e6);
	return 0;
}
