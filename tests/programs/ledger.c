// A program whose hot lines are known, for annotation and differences. -DSLOW triples one part.
#include <stdlib.h>
#include <time.h>

#ifdef SLOW
enum { AUDIT_STEPS = 30000 };
#else
enum { AUDIT_STEPS = 10000 };
#endif

volatile unsigned long sink, divisor = 7;

static inline __attribute__((always_inline)) unsigned long checksum(unsigned long value, int steps)
{
	for (int i = 0; i < steps; i++)
		value = ~value / divisor * 31; // the hot line
	return value;
}

static __attribute__((noinline)) void post(unsigned long value, int steps)
{
	sink = checksum(value, steps); // inlined here
}

static __attribute__((noinline)) void audit(unsigned long value, int steps)
{
	sink = checksum(value, steps) + 1;
}

static __attribute__((noinline)) void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1); // the recursion
	else
		post(sink, 30000);
	sink++;
}

int main(int count, char **words)
{
	long milliseconds = count > 1 ? strtol(words[1], NULL, 10) : 300;
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
		descend((int)divisor); // the first call
		audit(sink, AUDIT_STEPS);
	}
	return 0;
}
