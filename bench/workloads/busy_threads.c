// Usage: busy_threads COUNT SECONDS. Prints the CPU seconds that its threads used.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static pthread_barrier_t ready;
static double end;

static double now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static unsigned descend(int depth)
{
	volatile unsigned locals[24] = { 0 };
	if (depth > 0)
		return descend(depth - 1) + locals[0];
	for (unsigned i = 0; i < 20000; i++)
		locals[i % 24] += i;
	return locals[1];
}

static void *work(void *unused)
{
	pthread_barrier_wait(&ready);
	for (int round = 0; now(CLOCK_MONOTONIC) < end; round++)
		descend(10 + round % 20);
	return unused;
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;
	unsigned thread_count = (unsigned)strtoul(words[1], NULL, 10);
	pthread_t *threads = calloc(thread_count, sizeof *threads);
	pthread_barrier_init(&ready, NULL, thread_count + 1);
	for (unsigned i = 0; i < thread_count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL) != 0)
			abort();
	end = now(CLOCK_MONOTONIC) + strtod(words[2], NULL);
	pthread_barrier_wait(&ready);
	for (unsigned i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	printf("%f\n", now(CLOCK_PROCESS_CPUTIME_ID));
	free(threads);
	return 0;
}
