// A program that uses libsonde, in the ways that its first argument names.
#define _GNU_SOURCE
#include "sonde.h"
#include "span_buffer.h"
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static long long clock_ns(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(int milliseconds)
{
	long long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000LL;
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (volatile int i = 0; i < 50000; i++)
			continue;
}

KEPT static void warm_up(void)
{
	spin(40);
}

KEPT static void measured(void)
{
	spin(10);
}

KEPT static void *helper(void *argument)
{
	spin(10);
	return argument;
}

static void spans(const char *name, long count)
{
	while (count-- > 0)
		sonde_span_end(sonde_span_begin(), name);
}

static void in_thread(void *(*run)(void *))
{
	pthread_t thread;
	pthread_create(&thread, NULL, run, NULL);
	pthread_join(thread, NULL);
}

static void *brief_thread(void *argument)
{
	sonde_name_thread("a brief thread with a long name");
	spans("brief", 3);
	return argument;
}

static void everything(void)
{
	long long before_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t outer = sonde_span_begin();
	long long after_ns = clock_ns(CLOCK_MONOTONIC);
	for (int i = 1; i <= 3; i++) {
		uint64_t span = sonde_span_begin();
		measured();
		sonde_counter_set("level", i * 1.5);
		sonde_span_end_with(span, "step", "some <data>", 0xe03020);
	}
	sonde_mark("done", "", 0x2080e0);
	in_thread(brief_thread);
	long long least_ns = clock_ns(CLOCK_MONOTONIC) - after_ns;
	sonde_span_end(outer, "outer");
	printf("%lld %lld\n", least_ns, clock_ns(CLOCK_MONOTONIC) - before_ns);
}

static void early(void)
{
	spans("early", 100);
	while (!sonde_is_recording())
		usleep(1000);
}

static void odd_texts(void)
{
	static char text[5000];
	memset(text, 'x', sizeof text - 1);
	sonde_span_end_with(sonde_span_begin(), text, text, 0xffffffff);
	sonde_span_end_with(sonde_span_begin(), NULL, NULL, 0);
	sonde_mark("\033[2J\xff\n", NULL, 0);
	sonde_counter_set("never", __builtin_nan(""));
	sonde_name_thread(NULL);
}

static void benchmark(void)
{
	enum { PAGES = 100, PAGE_SIZE = 4096 };
	sonde_counter_add("items", 1000);
	warm_up();
	for (int i = 0; i < 4; i++) {
		char *pages = mmap(NULL, PAGES * PAGE_SIZE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		uint64_t iteration = sonde_span_begin(), plain = sonde_span_begin();
		for (int page = 0; page < PAGES; page++)
			pages[page * PAGE_SIZE] = 1;
		measured();
		in_thread(helper);
		sonde_counter_add("items", 30);
		sonde_span_end(plain, "plain");
		sonde_iteration_end(iteration, "iteration", 10);
		sonde_counter_add("items", 7);
	}
}

/// Each child is gone before a recorder could look at it.
static void family(const char *program)
{
	spans("parent", 1);
	for (int i = 0; i < 10; i++) {
		if (fork() == 0) {
			spans("forked", 2);
			if (program)
				execl(program, program, "count", "5", NULL);
			_exit(0);
		}
		wait(NULL);
	}
}

static volatile sig_atomic_t handled_count;

static void handle_alarm(int signal)
{
	spans("counted", signal == SIGALRM);
	handled_count++;
}

static void *flood_thread(void *argument)
{
	spans("counted", 500000);
	return argument;
}

/// Prints how many it made.
static void flood(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, flood_thread, NULL);
	flood_thread(NULL);
	pthread_join(thread, NULL);
	signal(SIGALRM, handle_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	flood_thread(NULL);
	signal(SIGALRM, SIG_IGN);
	printf("%d\n", 1500000 + handled_count);
}

static void scribble(unsigned seed)
{
	struct sonde_span_buffer *buffer =
		(void *)((char *)sonde_private_state - offsetof(struct sonde_span_buffer, state));
	while (buffer->heartbeat == 0)
		spin(1);
	for (int fd = 3; fd < 10; fd++)
		if (fcntl(fd, F_GET_SEALS) > 0 && ftruncate(fd, 0) == 0)
			abort();
	for (int round = 0; round < 30; round++) {
		spans("noise", 3000);
		unsigned char *bytes = (unsigned char *)buffer;
		size_t size = round % 10 == 9 ? sizeof *buffer : 400000;
		for (size_t at = 0; at < size; at += 1 + rand_r(&seed) % (1 + round % 10 * 4))
			bytes[at] = (unsigned char)rand_r(&seed);
		spin(3);
	}
	madvise(buffer, sizeof *buffer, MADV_REMOVE);
	measured();
}

static void *waiting_thread(void *argument)
{
	sonde_name_thread("named before any recording began");
	for (;;)
		spin(1), usleep(3000);
	return argument;
}

static const char *or_error(const char *answer)
{
	return answer ?: sonde_recording_error();
}

/// Answers each line of its input with whether it is recorded.
static void serve(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, waiting_thread, NULL);
	sonde_name_thread("server");
	for (char line[4096]; fgets(line, sizeof line, stdin); fflush(stdout)) {
		line[strcspn(line, "\n")] = '\0';
		const char *answer = NULL;
		if (strncmp(line, "spans ", 6) == 0)
			spans("served", atol(line + 6));
		else if (strncmp(line, "start ", 6) == 0)
			answer = or_error(sonde_start_recording(line + 6, NULL) == 0 ? "ok" : NULL);
		else if (strcmp(line, "stop") == 0)
			answer = or_error(sonde_stop_recording());
		else if (strcmp(line, "work") == 0)
			warm_up();
		else if (strcmp(line, "thread") == 0)
			in_thread(brief_thread);
		else if (strcmp(line, "fork") == 0)
			family(NULL);
		else if (strcmp(line, "close") == 0)
			closefrom(3);
		else if (strcmp(line, "cost") == 0)
			answer = sonde_span_begin() ? "costly" : "free";
		puts(answer ?: sonde_is_recording() ? "on" : "off");
	}
}

/// Leaves a process behind that has this pid.
static int take_pid(pid_t pid)
{
	struct clone_args arguments = { .set_tid = (uintptr_t)&pid, .set_tid_size = 1 };
	long child = syscall(SYS_clone3, &arguments, sizeof arguments);
	if (child == 0)
		pause();
	return child != pid;
}

int main(int count, char **words)
{
	const char *mode = count > 1 ? words[1] : "";
	if (strcmp(mode, "everything") == 0)
		everything();
	else if (strcmp(mode, "early") == 0)
		early();
	else if (strcmp(mode, "texts") == 0)
		odd_texts();
	else if (strcmp(mode, "benchmark") == 0)
		benchmark();
	else if (strcmp(mode, "family") == 0)
		family(words[0]);
	else if (strcmp(mode, "count") == 0)
		spans("counted", atol(words[2]));
	else if (strcmp(mode, "flood") == 0)
		flood();
	else if (strcmp(mode, "scribble") == 0)
		scribble((unsigned)atol(words[2]));
	else if (strcmp(mode, "serve") == 0)
		serve();
	else if (strcmp(mode, "take") == 0)
		return take_pid((pid_t)atol(words[2]));
	else
		return 2;
	return 0;
}
