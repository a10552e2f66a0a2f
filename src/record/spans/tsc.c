#include "record/spans/tsc.h"
#include "base/clock.h"

#define TOLERANCE_NS 500

static uint64_t read_ticks(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
#else
	return (uint64_t)sonde_monotonic_ns();
#endif
}

/// The closest of a few tries, since an interrupt may come between the two.
static struct sonde_tsc_line read_both(void)
{
	struct sonde_tsc_line best = { 0 };
	uint64_t least_gap = UINT64_MAX;
	for (int tries = 0; tries < 4; tries++) {
		uint64_t before = read_ticks();
		int64_t ns = sonde_monotonic_ns();
		uint64_t gap = read_ticks() - before;
		if (gap < least_gap)
			best = (struct sonde_tsc_line){ .ticks = before + gap / 2, .ns = ns };
		least_gap = SONDE_MIN(least_gap, gap);
	}
	return best;
}

void sonde_tsc_update(struct sonde_tsc *tsc)
{
	struct sonde_tsc_line line = read_both();
	uint64_t earlier_ticks = tsc->updated_ticks;
	tsc->updated_ticks = line.ticks;
	// The counter may start again when the machine wakes from sleep.
	if (line.ticks <= earlier_ticks)
		tsc->lines.count = 0;
	if (tsc->lines.count > 0) {
		struct sonde_tsc_line *last = &sonde_vector_last(&tsc->lines);
		if (last->ns_per_tick > 0 &&
		    llabs(sonde_tsc_to_ns(tsc, line.ticks) - line.ns) < TOLERANCE_NS)
			return;
		line.ns_per_tick =
			(double)(line.ns - last->ns) / (double)(line.ticks - last->ticks);
		if (last->ns_per_tick > 0)
			line.from_ticks = earlier_ticks;
		else
			tsc->lines.count = 0;
	}
	sonde_vector_push(&tsc->lines, line);
}

int64_t sonde_tsc_to_ns(const struct sonde_tsc *tsc, uint64_t ticks)
{
	const double limit_ns = 1e18;
	const struct sonde_tsc_line *line = &sonde_vector_last(&tsc->lines);
	if (ticks < line->from_ticks)
		line = &tsc->lines.items[sonde_vector_count_up_to(&tsc->lines, from_ticks, ticks) -
					 1];
	double elapsed_ns = (double)(int64_t)(ticks - line->ticks) * line->ns_per_tick;
	return line->ns + (int64_t)SONDE_MAX(-limit_ns, SONDE_MIN(elapsed_ns, limit_ns));
}

void sonde_tsc_deinit(struct sonde_tsc *tsc)
{
	sonde_vector_deinit(&tsc->lines);
}
