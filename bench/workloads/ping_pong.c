// Two threads on one CPU pass a byte back and forth through pipes. Prints the seconds that it took.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 300000 };
static int there[2], back[2];

static void *answer(void *unused)
{
	char byte;
	for (int i = 0; i < ROUNDS && read(there[0], &byte, 1) == 1; i++)
		if (write(back[1], &byte, 1) != 1)
			break;
	return unused;
}

int main(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof one, &one) != 0 || pipe(there) != 0 || pipe(back) != 0)
		return 1;
	struct timespec start, end;
	clock_gettime(CLOCK_MONOTONIC, &start);
	pthread_t thread;
	pthread_create(&thread, NULL, answer, NULL);
	char byte = 0;
	for (int i = 0; i < ROUNDS; i++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return 1;
	pthread_join(thread, NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n",
	       (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
	return 0;
}
