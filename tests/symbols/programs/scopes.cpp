// The tests know this file's line numbers.
volatile int sink;

namespace shop {
template <typename Item> struct Cart {
	__attribute__((always_inline)) void add(Item item)
	{
		sink = item * 3;
	}
};

namespace {
struct Till {
	void ring(int price);
};

__attribute__((always_inline)) inline void Till::ring(int price)
{
	Cart<long>().add(price + sink);
}
} // namespace

__attribute__((noinline)) int visit(int price, const char *)
{
	auto pay = [&]() __attribute__((always_inline)) { Till().ring(price); };
	pay();
	return sink;
}
} // namespace shop

int main(int count, char **arguments)
{
	return shop::visit(count, arguments[0]);
}
