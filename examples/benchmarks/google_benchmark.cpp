// One capture for each case of a Google Benchmark, with costs per operation:
//
//   c++ -O2 google_benchmark.cpp $(pkg-config --cflags --libs benchmark sonde) -o sorting
//   ./sorting
//   sonde report --span iteration profiles/sort_numbers_4096.sonde
#include <algorithm>
#include <benchmark/benchmark.h>
#include <cstdio>
#include <random>
#include <sonde.h>
#include <string>
#include <vector>

// Put one just before a case's loop. The library calls a case several times, to find out how many
// iterations it needs, and all those calls go into one capture.
class Profiled
{
      public:
	Profiled(benchmark::State &state, const std::string &name) : state_(state)
	{
		if (state.thread_index() == 0 && name != current_name()) {
			finish();
			const char *options[] = { "--output", "profiles", nullptr };
			if (sonde_start_recording(name.c_str(), options) == 0)
				current_name() = name;
			else
				state.SkipWithError(sonde_recording_error());
		}
		span_ = sonde_span_begin();
	}

	~Profiled()
	{
		sonde_iteration_end(span_, "iteration", state_.iterations());
	}

	static void finish()
	{
		if (current_name().empty())
			return;
		const char *path = sonde_stop_recording();
		std::fprintf(stderr, "%s\n", path ? path : sonde_recording_error());
		current_name().clear();
	}

      private:
	static std::string &current_name()
	{
		static std::string name;
		return name;
	}

	benchmark::State &state_;
	uint64_t span_;
};

__attribute__((noinline)) static std::vector<unsigned> make_numbers(size_t count)
{
	std::vector<unsigned> numbers(count);
	std::generate(numbers.begin(), numbers.end(), std::mt19937());
	return numbers;
}

static void sort_numbers(benchmark::State &state)
{
	const std::vector<unsigned> numbers = make_numbers(state.range(0));
	Profiled profiled(state, "sort_numbers/" + std::to_string(state.range(0)));
	for (auto _ : state) {
		std::vector<unsigned> copy = numbers;
		std::sort(copy.begin(), copy.end());
		benchmark::DoNotOptimize(copy.data());
	}
	sonde_counter_add("numbers sorted", double(numbers.size()) * state.iterations());
}
BENCHMARK(sort_numbers)->Arg(64)->Arg(4096);

int main(int count, char **words)
{
	benchmark::Initialize(&count, words);
	if (benchmark::ReportUnrecognizedArguments(count, words))
		return 1;
	benchmark::RunSpecifiedBenchmarks();
	Profiled::finish();
	benchmark::Shutdown();
}
