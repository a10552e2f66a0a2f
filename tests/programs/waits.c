// Waits of known kinds and lengths. Usage: waits kinds | brief | pingpong ROUNDS | varying | parked
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FRAME static __attribute__((noipa))
// The empty statement after a call keeps it from becoming a jump.
#define CALL(call) \
	do { \
		call; \
		__asm__ volatile("" ::: "memory"); \
	} while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];
static long rounds;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Prints how long the call took, which is the truth however busy the machine is.
#define TIMED(name) \
	do { \
		double start = now(); \
		name(); \
		printf("%s %f\n", #name, now() - start); \
	} while (0)

static void pass_byte(int from, int to)
{
	char byte = 0;
	if ((to >= 0 && write(to, &byte, 1) != 1) || (from >= 0 && read(from, &byte, 1) != 1))
		exit(1);
}

FRAME void *helper(void *unused)
{
	pthread_setname_np(pthread_self(), "helper");
	pthread_mutex_lock(&lock);
	pass_byte(-1, back[1]);
	usleep(300000);
	pthread_mutex_unlock(&lock);
	usleep(200000);
	pass_byte(-1, back[1]);
	return unused;
}

FRAME void on_lock(void)
{
	CALL(pthread_mutex_lock(&lock));
}

FRAME void on_pipe(void)
{
	CALL(pass_byte(back[0], -1));
}

FRAME void on_timer(void)
{
	CALL(usleep(100000));
}

FRAME void kinds(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, helper, NULL);
	pass_byte(back[0], -1);
	TIMED(on_lock);
	TIMED(on_pipe);
	TIMED(on_timer);
	pthread_join(thread, NULL);
}

FRAME void shorter(void)
{
	CALL(usleep(100));
}

FRAME void longer(void)
{
	CALL(usleep(400));
}

FRAME void brief(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (int i = 0; i < 1500; i++) {
		TIMED(shorter);
		TIMED(longer);
	}
}

FRAME void *answer(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		pass_byte(there[0], -1);
		pass_byte(-1, back[1]);
	}
	return unused;
}

FRAME void pingpong(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, answer, NULL);
	for (long i = 0; i < rounds; i++)
		pass_byte(back[0], there[1]);
	pthread_join(thread, NULL);
}

FRAME void varying(void)
{
	char *volatile room = alloca((size_t)(getpid() % 64 + 1) * 16);
	room[0] = 0;
	CALL(on_timer());
}

// Being stopped would end this wait with EINTR.
FRAME void parked(void)
{
	exit(epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1) + 10);
}

int main(int count, char **words)
{
	if (count < 2 || pipe(there) != 0 || pipe(back) != 0)
		return 2;
	rounds = count > 2 ? atol(words[2]) : 0;
	if (strcmp(words[1], "kinds") == 0)
		kinds();
	if (strcmp(words[1], "brief") == 0)
		brief();
	if (strcmp(words[1], "pingpong") == 0)
		TIMED(pingpong);
	if (strcmp(words[1], "varying") == 0)
		varying();
	if (strcmp(words[1], "parked") == 0)
		parked();
	return 0;
}
