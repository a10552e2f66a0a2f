// Two threads that spend their time in known functions, one of them inlined.
#include <pthread.h>
#include <time.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void inlined_spin(void)
{
	for (unsigned i = 0; i < 200000; i++)
		sink += i;
}

static __attribute__((noinline)) void burn(long milliseconds)
{
	struct timespec used;
	do {
		inlined_spin();
		for (unsigned i = 0; i < 100000; i++)
			sink ^= i;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
}

static void *worker(void *result)
{
	pthread_setname_np(pthread_self(), "wor\"ker;\xff");
	burn(150);
	return result;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, worker, NULL);
	burn(300);
	return pthread_join(thread, NULL);
}
