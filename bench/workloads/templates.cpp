// A few seconds of work for a compiler, most of it instantiating and optimising templates.
#include <algorithm>
#include <functional>
#include <map>
#include <regex>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

template <int N> struct Tag {
	int value;
	bool operator<(const Tag &other) const
	{
		return value < other.value;
	}
};

template <int N> int exercise(const std::string &text)
{
	using Item = std::variant<Tag<N>, std::string, std::tuple<Tag<N + 1>, double>>;
	std::map<Tag<N>, std::vector<Item>> groups;
	std::unordered_map<std::string, std::function<Tag<N>(int)>> makers;
	makers[text] = [](int value) { return Tag<N>{ value }; };
	std::vector<Item> &items = groups[makers[text](N)];
	items.emplace_back(text);
	std::sort(items.begin(), items.end());
	return std::visit([](const auto &item) { return int(sizeof item); }, items.front());
}

template <int... N> int exercise_all(const std::string &text, std::integer_sequence<int, N...>)
{
	return (exercise<N>(text) + ...);
}

int main(int, char **words)
{
	return std::regex_match(words[0], std::regex("(a|b)+")) +
	       exercise_all(words[0], std::make_integer_sequence<int, 4>());
}
