// The tests know this file's line numbers.
extern volatile int sink;

__attribute__((always_inline)) static inline void leaf(int value)
{
	sink = value * 3;
}

__attribute__((always_inline)) static inline void middle(int value)
{
	leaf(value + sink);
	sink = 1;
}
