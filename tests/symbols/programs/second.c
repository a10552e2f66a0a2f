// The tests know this file's line numbers.
#include "../programs/shared.h"

void second(int value);
void discarded(int value);
void (*volatile leaf_pointer)(int) = leaf;

__attribute__((noinline)) void second(int value)
{
	middle(value);
	leaf_pointer(value);
}

#define FOUR(code) code code code code

// So large that, once the linker has moved it to address 0, it covers the real code.
void discarded(int value)
{
	FOUR(FOUR(FOUR(FOUR(FOUR(leaf(value + sink);)))))
}
