#include "record/trigger.h"
#include "base/clock.h"
#include "profile/profile.h"
#include "record/tracepoints.h"
#include <linux/perf_event.h>
#include <stdio.h>

/// The kernel's timer goes no faster.
#define LEAST_CLOCK_PERIOD_NS (10 * SONDE_MICROSECOND)
enum { RAW_PERIOD = 100003 };

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define LOAD_MISSES(cache) \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16

// Periods are fixed, since the kernel's search for a rate credits a burst's events to whatever runs
// after it. They are primes that give about a thousand samples a second on a busy thread.
static const struct known {
	const char *name, *alias;
	uint32_t type;
	uint64_t config;
	int64_t period;
	bool needs_kernel;
} known[] = {
	{ "cpu-clock", "task-clock", SOFTWARE(CPU_CLOCK), SONDE_MILLISECOND },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), 3000017 },
	{ "instructions", "", HARDWARE(INSTRUCTIONS), 3000017 },
	{ "cache-references", "", HARDWARE(CACHE_REFERENCES), 100003 },
	{ "cache-misses", "", HARDWARE(CACHE_MISSES), 10007 },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), 1000003 },
	{ "branch-misses", "", HARDWARE(BRANCH_MISSES), 10007 },
	{ "stalled-cycles-frontend", "", HARDWARE(STALLED_CYCLES_FRONTEND), 1000003 },
	{ "stalled-cycles-backend", "", HARDWARE(STALLED_CYCLES_BACKEND), 1000003 },
	{ "L1-dcache-load-misses", "", LOAD_MISSES(L1D), 100003 },
	{ "L1-icache-load-misses", "", LOAD_MISSES(L1I), 100003 },
	{ "LLC-load-misses", "", LOAD_MISSES(LL), 10007 },
	{ "dTLB-load-misses", "", LOAD_MISSES(DTLB), 10007 },
	{ "iTLB-load-misses", "", LOAD_MISSES(ITLB), 10007 },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), 101 },
	{ "minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), 101 },
	{ "major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), 1 },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), 1, true },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), 1, true },
};

bool sonde_trigger_known(size_t position, struct sonde_trigger *ret)
{
	if (position >= SONDE_COUNT(known))
		return false;
	const struct known *row = &known[position];
	*ret = (struct sonde_trigger){ .type = row->type,
				       .config = row->config,
				       .period = row->period,
				       .is_clock = position == 0,
				       .needs_kernel = row->needs_kernel };
	snprintf(ret->name, sizeof ret->name, "%s", row->name);
	return true;
}

static bool is_raw_code(const char *name)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
	return digits > 0 && digits <= 16 && !name[1 + digits];
}

static struct sonde_error *look_up(const char *name, struct sonde_trigger *ret)
{
	for (size_t i = 0; name[0] && sonde_trigger_known(i, ret); i++)
		if (strcmp(name, known[i].name) == 0 || strcmp(name, known[i].alias) == 0)
			return NULL;
	*ret = (struct sonde_trigger){ .type = PERF_TYPE_RAW, .period = RAW_PERIOD };
	if (snprintf(ret->name, sizeof ret->name - 2, "%s", name) >= (int)sizeof ret->name - 2)
		return sonde_error_new("the name is too long");
	if (is_raw_code(name)) {
		ret->config = strtoull(name + 1, NULL, 16);
		return NULL;
	}
	if (!strchr(name, ':'))
		return sonde_error_new("no event has this name");
	ret->type = PERF_TYPE_TRACEPOINT;
	ret->period = 1;
	ret->needs_kernel = true;
	return sonde_tracepoint_find(name, &ret->config);
}

/// `terms` is what follows the name's slash.
static struct sonde_error *read_period(const char *terms, int64_t *ret)
{
	int size = 0;
	long long period = 0;
	if (sscanf(terms, "period=%18lld%n", &period, &size) != 1 || period < 1 ||
	    (terms[size] && strcmp(terms + size, "/") != 0))
		return sonde_error_new("write the period as in page-faults/period=10/");
	*ret = period;
	return NULL;
}

static struct sonde_error *parse_one(const char *text, int64_t clock_period_ns,
				     struct sonde_trigger *ret)
{
	SONDE_AUTO_FREE char *name = sonde_strdup(text);
	size_t size = strlen(name);
	char mode = 0;
	if (size > 2 && strchr(":/", name[size - 2]) && strchr("uk", name[size - 1])) {
		mode = name[size - 1];
		name[size - 2] = 0;
	}
	char *terms = name;
	strsep(&terms, "/");
	SONDE_TRY(look_up(name, ret));
	if (ret->is_clock) {
		ret->period = clock_period_ns;
		strcpy(ret->name, SONDE_METRIC_CPU);
	}
	if (terms)
		SONDE_TRY(read_period(terms, &ret->period));
	if (ret->is_clock && ret->period < LEAST_CLOCK_PERIOD_NS)
		return sonde_error_new("the clock's period is in nanoseconds, and at least 10000");
	ret->skips_user = mode == 'k';
	ret->skips_kernel = mode == 'u';
	if (mode && !ret->is_clock)
		strcat(ret->name, mode == 'u' ? ":u" : ":k");
	return NULL;
}

static struct sonde_error *add(struct sonde_triggers *triggers, const char *text,
			       int64_t clock_period_ns)
{
	if (triggers->count == SONDE_MAX_TRIGGERS)
		return sonde_error_new("at most %d events can be sampled at once",
				       SONDE_MAX_TRIGGERS);
	struct sonde_trigger *trigger = &triggers->items[triggers->count];
	SONDE_TRY(parse_one(text, clock_period_ns, trigger));
	for (size_t i = 0; i < triggers->count; i++)
		if (strcmp(triggers->items[i].name, trigger->name) == 0)
			return sonde_error_new("it is given twice");
	triggers->count++;
	return NULL;
}

struct sonde_error *sonde_triggers_parse(const struct sonde_words *lists, int64_t clock_period_ns,
					 struct sonde_triggers *ret)
{
	ret->count = 0;
	sonde_vector_each(list, lists) {
		SONDE_AUTO_FREE char *copy = sonde_strdup(*list);
		for (char *rest = copy, *text; (text = strsep(&rest, ","));)
			SONDE_TRY(
				sonde_error_prefix(add(ret, text, clock_period_ns), "-e %s", text));
	}
	return ret->count == 0 ? add(ret, known[0].name, clock_period_ns) : NULL;
}

size_t sonde_triggers_main(const struct sonde_triggers *triggers)
{
	for (size_t i = 0; i < triggers->count; i++) {
		const struct sonde_trigger *trigger = &triggers->items[i];
		if (trigger->is_clock || (trigger->type == PERF_TYPE_HARDWARE &&
					  trigger->config == PERF_COUNT_HW_CPU_CYCLES))
			return i;
	}
	return 0;
}

const struct sonde_trigger *sonde_triggers_clock(const struct sonde_triggers *triggers)
{
	for (size_t i = 0; i < triggers->count; i++)
		if (triggers->items[i].is_clock)
			return &triggers->items[i];
	return NULL;
}
