// Allocates known amounts from known functions. Usage: heap MODE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME static __attribute__((noipa, optimize("no-optimize-sibling-calls")))

enum { PAGE = 4096, MIB = 1 << 20 };

static __thread void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;
static char **arguments;

static void expect(int is_so)
{
	if (!is_so)
		abort();
}

FRAME void leak(size_t size)
{
	kept = malloc(size);
}

FRAME void churn(size_t size)
{
	free(kept = malloc(size));
}

FRAME void each_kind(void)
{
	void *block;
	free(kept = calloc(2, 1));
	free(kept = reallocarray(NULL, 2, 2));
	expect(posix_memalign(&block, 64, 8) == 0);
	free(block);
	free(kept = aligned_alloc(16, 16));
	free(kept = memalign(64, 32));
	free(kept = valloc(64));
	expect(!(kept = malloc(too_much)) && errno == ENOMEM);
}

FRAME void grow(void)
{
	kept = realloc(kept = malloc(100), 100000);
	void *volatile refused = realloc(kept, too_much);
	expect(!refused);
}

static char *map(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

FRAME void punch(void)
{
	munmap(map(10 * PAGE, PROT_READ | PROT_WRITE) + 2 * PAGE, 3 * PAGE);
}

FRAME void move(void)
{
	kept = mremap(map(PAGE, PROT_READ), PAGE, 100 * PAGE, MREMAP_MAYMOVE);
}

FRAME void reserve(void)
{
	kept = mremap(map(MIB, PROT_NONE), MIB, 2 * MIB, MREMAP_MAYMOVE);
}

FRAME void spike(void)
{
	churn(5 * MIB);
}

FRAME void exact(void)
{
	each_kind();
	leak(1000);
	spike();
	grow();
	punch();
	move();
	reserve();
}

FRAME void *work(void *unused)
{
	for (int i = 0; i < 50000; i++) {
		for (int j = 0; j < 20; j++)
			churn(j ? 100 : 8100);
		leak(500);
	}
	return unused;
}

FRAME void threads(void)
{
	pthread_t ids[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&ids[i], NULL, work, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

FRAME void in_child(void)
{
	free(kept);
	leak(2000);
}

FRAME void family(void)
{
	leak(1000);
	if (fork() == 0) {
		in_child();
		closefrom(0);
		execl(arguments[0], arguments[0], "killed", NULL);
	}
	wait(NULL);
}

FRAME void killed(void)
{
	leak(4000);
	raise(SIGKILL);
}

FRAME void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		leak(1000);
}

FRAME void handler(int number)
{
	leak(2000);
}

FRAME void coroutine(void)
{
	leak(4000);
}

FRAME void places(void)
{
	descend(10000);
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	ucontext_t here, there;
	getcontext(&there);
	there.uc_stack = (stack_t){ map(5 * PAGE, PROT_READ | PROT_WRITE), 0, 4 * PAGE };
	munmap((char *)there.uc_stack.ss_sp + 4 * PAGE, PAGE);
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

FRAME void plugin(void)
{
	void *library = dlopen(arguments[2], RTLD_NOW);
	expect(((int (*)(void))dlsym(library, "main"))() == 0);
}

/// Frees what the recorder knows of while that is stopped, and its buffer full.
FRAME void without_recorder(int number)
{
	void *volatile early = malloc(MIB);
	kill(getppid(), number);
	for (int i = 0; i < 600000; i++)
		churn(10);
	free(early);
	puts("done");
}

FRAME void stall(void)
{
	without_recorder(SIGSTOP);
	kill(getppid(), SIGCONT);
}

FRAME void orphan(void)
{
	without_recorder(SIGKILL);
}

/// Writes over all of the memory that it shares with the recorder, as a stray pointer might.
FRAME void scribble(void)
{
	char line[512], *start, *end;
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof line, maps))
		if (strstr(line, "sonde-heap-lanes") && sscanf(line, "%p-%p", &start, &end) == 2)
			memset(start, 0x41, end - start);
}

int main(int count, char **given)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "exact", exact },   { "threads", threads }, { "family", family },
		      { "killed", killed }, { "places", places },   { "plugin", plugin },
		      { "stall", stall },   { "orphan", orphan },   { "scribble", scribble } };
	arguments = given;
	for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++)
		if (strcmp(given[1], modes[i].name) == 0)
			modes[i].run();
	return 0;
}
