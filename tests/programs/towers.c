// Spins on top of a tall stack. Usage: towers (main|thread) KILOBYTES
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile unsigned long sink;

static __attribute__((noipa)) void spin(void)
{
	struct timespec used = { 0 };
	while (used.tv_sec == 0 && used.tv_nsec < 400000000) {
		for (int i = 0; i < 100000; i++)
			sink += (unsigned long)i;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

static __attribute__((noipa)) void climb(long kilobytes)
{
	volatile char floor[8 * 1024];
	memset((char *)floor, 1, sizeof floor);
	if (kilobytes > 8)
		climb(kilobytes - 8);
	else
		spin();
	sink += (unsigned long)floor[0];
}

static __attribute__((noipa)) void *tower(void *kilobytes)
{
	climb(atol(kilobytes));
	return NULL;
}

int main(int count, char **words)
{
	pthread_t thread;
	if (count != 3)
		return 2;
	if (strcmp(words[1], "main") == 0)
		return tower(words[2]) != NULL;
	return pthread_create(&thread, NULL, tower, words[2]) != 0 ||
	       pthread_join(thread, NULL) != 0;
}
