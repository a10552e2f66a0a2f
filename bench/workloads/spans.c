// Times libsonde: "cost COUNT", "pace SECONDS" for a million spans a second, and "start COUNT".
#include <sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now_ns(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

static void make_spans(long count)
{
	for (long i = 0; i < count; i++) {
		uint64_t span = sonde_span_begin();
		__asm__ volatile("" ::: "memory");
		sonde_span_end(span, "request");
	}
}

int main(int count, char **words)
{
	enum { BATCH = 10000 };
	long number = count == 3 ? atol(words[2]) : 0;
	double start_ns = now_ns();
	for (long i = 0; i < number; i++) {
		if (strcmp(words[1], "cost") == 0) {
			start_ns = now_ns();
			make_spans(BATCH);
			printf("%f\n", (now_ns() - start_ns) / BATCH);
		} else if (strcmp(words[1], "pace") == 0) {
			for (long made = 0; made < 1000000; made += 100) {
				make_spans(100);
				while (now_ns() < start_ns + i * 1e9 + made * 1e3)
					continue;
			}
		} else {
			start_ns = now_ns();
			if (sonde_start_recording("case", NULL) != 0)
				return fprintf(stderr, "%s\n", sonde_recording_error()), 1;
			double started_ns = now_ns();
			make_spans(1);
			if (!sonde_stop_recording())
				return fprintf(stderr, "%s\n", sonde_recording_error()), 1;
			printf("%f %f\n", (started_ns - start_ns) / 1e6,
			       (now_ns() - started_ns) / 1e6);
		}
	}
	return 0;
}
