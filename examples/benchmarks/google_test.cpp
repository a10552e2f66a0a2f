// One capture for each test that a filter selects:
//
//   c++ -O2 google_test.cpp $(pkg-config --cflags --libs gtest sonde) -o primes
//   ./primes --gtest_filter='Primes.*' --profile
//   sonde report profiles/Primes.AreCounted.sonde
#include <cstdio>
#include <cstring>
#include <gtest/gtest.h>
#include <sonde.h>
#include <string>

class Profiler : public testing::EmptyTestEventListener
{
	void OnTestStart(const testing::TestInfo &test) override
	{
		std::string name = std::string(test.test_suite_name()) + "." + test.name();
		const char *options[] = { "--output", "profiles", nullptr };
		if (sonde_start_recording(name.c_str(), options) != 0)
			ADD_FAILURE() << sonde_recording_error();
	}

	void OnTestEnd(const testing::TestInfo &) override
	{
		const char *path = sonde_stop_recording();
		std::printf("%s\n", path ? path : sonde_recording_error());
	}
};

__attribute__((noinline)) static bool is_prime(unsigned number)
{
	for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return number > 1;
}

TEST(Primes, AreCounted)
{
	sonde::Span span("count", "below a million", 0x2a9d8f);
	int count = 0;
	for (unsigned number = 0; number < 1000000; number++)
		count += is_prime(number);
	EXPECT_EQ(count, 78498);
}

TEST(Primes, IncludeTwo)
{
	EXPECT_TRUE(is_prime(2));
}

TEST(Squares, AreNotPrime)
{
	EXPECT_FALSE(is_prime(49));
}

int main(int count, char **words)
{
	testing::InitGoogleTest(&count, words);
	if (count > 1 && std::strcmp(words[1], "--profile") == 0)
		testing::UnitTest::GetInstance()->listeners().Append(new Profiler);
	return RUN_ALL_TESTS();
}
