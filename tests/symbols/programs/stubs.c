// Calls through each kind of stub: lazy, of a function whose address is taken, and of an ifunc.
#include <stdio.h>
#include <stdlib.h>

static int plain(void)
{
	return 1;
}

__attribute__((used)) static int (*choose(void))(void)
{
	return plain;
}

int chosen(void) __attribute__((ifunc("choose")));
void (*volatile release)(void *);

int main(void)
{
	release = free;
	free(getenv("HOME"));
	return puts("hello") + chosen();
}
