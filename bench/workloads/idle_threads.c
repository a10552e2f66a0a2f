// Usage: idle_threads COUNT. Prints a line once its threads sleep, and then keeps one CPU busy.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *sleep_for_good(void *unused)
{
	pause();
	return unused;
}

int main(int count, char **words)
{
	pthread_t thread;
	for (int left = count > 1 ? atoi(words[1]) : 0; left > 0; left--)
		pthread_create(&thread, NULL, sleep_for_good, NULL);
	puts("ready");
	fflush(stdout);
	for (volatile unsigned turns = 0;; turns++)
		continue;
}
