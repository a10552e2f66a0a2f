// The tests know this file's line numbers.
#include "shared.h"
#include <stdlib.h>

volatile int sink;
void second(int value);
__attribute__((cold, noinline)) static void rare(void) { sink = 0; }

__attribute__((noinline)) void outer(int value)
{
	middle(value);
	if (sink == 77) {
		rare();
		sink = 5;
	}
}

int main(int count, char **arguments)
{
	outer(count);
	second(atoi(arguments[0]));
	return 0;
}
