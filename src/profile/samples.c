#include "profile/samples.h"

_Static_assert((int)SONDE_SPOOL_PADDING >= SONDE_COLUMN_PADDING, "columns are read in place");

// A packed sample is a byte of these flags, its stack, then the parts that the flags name.
enum {
	HAS_TIME = 1 << 0,
	NEW_CPU = 1 << 1,
	NEW_CONTEXT = 1 << 2,
	NEW_VALUES = 1 << 3,
	// Where each sample lasts until the next, only the last value changes, and it gives the
	// next one's time.
	NEW_LAST_VALUE = 1 << 4,
	FOLLOWS_ON = 1 << 5,
	// After this sample come the number of further ones in its run, and their columns.
	STARTS_RUN = 1 << 6,
	MIN_RUN_SIZE = 8,
	MAX_FIXED_SIZE = 1 + 7 * SONDE_VARINT_MAX + SONDE_SPOOL_PADDING,
};

const char *sonde_cpu_mode_name(enum sonde_cpu_mode mode)
{
	static const char *const names[SONDE_CPU_MODE_COUNT] = { "",	       "user",
								 "kernel",     "hypervisor",
								 "guest_user", "guest_kernel" };
	return mode < SONDE_CPU_MODE_COUNT ? names[mode] : "";
}

/// A varint, without a branch on its size, which differs from one stack to the next.
static inline uint8_t *put_varying(uint8_t *out, uint64_t value)
{
	if (SONDE_UNLIKELY(value >> 28))
		return sonde_varint_put(out, value);
	uint32_t word = (uint32_t)((value & 0x3fff) | (value & 0xfffc000) << 2);
	word = (word & 0x007f007f) | (word & 0x3f803f80) << 1;
	unsigned more = (31 - (unsigned)__builtin_clz(word | 1)) / 8;
	word |= 0x808080U >> (24 - 8 * more);
	memcpy(out, &word, sizeof word);
	return out + 1 + more;
}

static inline uint64_t get_varying(const uint8_t **in)
{
	uint64_t value;
	return sonde_varint_get_short(in, &value) ? value : sonde_varint_get_trusted(in);
}

/// Remembers the sample's values, and returns the flag for those that may have changed.
static inline uint8_t update_values(struct sonde_sample_state *last,
				    const struct sonde_sample *sample)
{
	bool changed = sample->metrics != last->metrics;
	last->metrics = sample->metrics;
	uint32_t left = sample->metrics;
	for (size_t slot = 0; left & (left - 1); left &= left - 1, slot++) {
		int64_t value = sample->values[__builtin_ctz(left)];
		changed |= slot >= SONDE_COUNT(last->values) || value != last->values[slot];
		if (slot < SONDE_COUNT(last->values))
			last->values[slot] = value;
	}
	int64_t before = last->last_value;
	last->last_value = left ? sample->values[__builtin_ctz(left)] : 0;
	return changed ? NEW_VALUES : last->last_value != before ? NEW_LAST_VALUE : 0;
}

static inline void pack(struct sonde_buffer *out, struct sonde_sample_state *last,
			const struct sonde_sample *sample)
{
	size_t metric_limit = 32 - (size_t)__builtin_clz(sample->metrics | 1);
	uint8_t *start =
		sonde_buffer_reserve(out, MAX_FIXED_SIZE + metric_limit * SONDE_VARINT_MAX);
	uint8_t flags = 0, *at = put_varying(start + 1, sample->stack);
	if (sample->time_ns != SONDE_NO_TIME) {
		uint64_t delta = (uint64_t)sample->time_ns - (uint64_t)last->time_ns;
		flags |= HAS_TIME;
		if (delta == (uint64_t)last->last_value && delta != 0)
			flags |= FOLLOWS_ON;
		else
			at = sonde_varint_put(at, delta);
		last->time_ns = sample->time_ns;
	}
	if (sample->cpu != last->cpu) {
		flags |= NEW_CPU;
		at = sonde_varint_put(at, sonde_zigzag(last->cpu = sample->cpu));
	}
	if (sample->cpu_mode != last->cpu_mode || sample->labels != last->labels ||
	    sample->unwind_error != last->unwind_error) {
		flags |= NEW_CONTEXT;
		*at++ = last->cpu_mode = (uint8_t)sample->cpu_mode;
		at = sonde_varint_put(at, last->labels = sample->labels);
		at = sonde_varint_put(at, last->unwind_error = sample->unwind_error);
	}
	flags |= update_values(last, sample);
	if (flags & NEW_LAST_VALUE) {
		at = put_varying(at, sonde_zigzag(last->last_value));
	} else if (flags & NEW_VALUES) {
		at = sonde_varint_put(at, sample->metrics);
		for (uint32_t left = sample->metrics; left; left &= left - 1)
			at = sonde_varint_put(at,
					      sonde_zigzag(sample->values[__builtin_ctz(left)]));
	}
	*start = flags;
	out->size += (size_t)(at - start);
}

/// `sample` holds the one before, or zeros.
static inline const uint8_t *unpack(const uint8_t *at, int64_t *last_time_ns,
				    struct sonde_sample *sample)
{
	uint8_t flags = *at++;
	sample->stack = (uint32_t)get_varying(&at);
	sample->time_ns = SONDE_NO_TIME;
	int64_t *last_value = &sample->values[31 - __builtin_clz(sample->metrics | 1)];
	if (flags & HAS_TIME) {
		uint64_t delta =
			flags & FOLLOWS_ON ? (uint64_t)*last_value : sonde_varint_get_trusted(&at);
		*last_time_ns = (int64_t)((uint64_t)*last_time_ns + delta);
		sample->time_ns = *last_time_ns;
	}
	if (flags & NEW_CPU)
		sample->cpu = (int32_t)sonde_unzigzag(sonde_varint_get_trusted(&at));
	if (flags & NEW_CONTEXT) {
		sample->cpu_mode = *at++;
		sample->labels = (uint32_t)sonde_varint_get_trusted(&at);
		sample->unwind_error = (uint32_t)sonde_varint_get_trusted(&at);
	}
	if (flags & NEW_LAST_VALUE) {
		*last_value = sonde_unzigzag(get_varying(&at));
	} else if (flags & NEW_VALUES) {
		sample->metrics = (uint32_t)sonde_varint_get_trusted(&at);
		for (uint32_t left = sample->metrics; left; left &= left - 1)
			sample->values[__builtin_ctz(left)] =
				sonde_unzigzag(sonde_varint_get_trusted(&at));
	}
	return at;
}

static inline void add_to_track(struct sonde_profile *profile, struct sonde_track *track,
				const struct sonde_sample *sample)
{
	track->is_unordered |= track->has_times && sample->time_ns < track->last.time_ns;
	track->has_times |= sample->time_ns != SONDE_NO_TIME;
	track->sample_count++;
	sonde_profile_cover(profile, sample->time_ns);
	pack(&track->samples.tail, &track->last, sample);
}

void sonde_profile_add_sample(struct sonde_profile *profile, const struct sonde_sample *sample)
{
	struct sonde_track *track = &profile->tracks.items[sample->thread];
	add_to_track(profile, track, sample);
	sonde_spool_end_record(&track->samples, &profile->store);
}

static const struct sonde_sample *fill_from_run(struct sonde_sample *sample, int metric,
						const struct sonde_sample_run *run, size_t at)
{
	sample->stack = (uint32_t)run->stacks[at];
	sample->time_ns = run->times_ns[at];
	sonde_sample_set(sample, metric, run->values[at]);
	return sample;
}

/// False unless all have times, and are in order.
static bool find_gaps(const int64_t *times_ns, size_t count, int64_t *gaps_ns)
{
	for (size_t i = 1; i < count; i++) {
		if (times_ns[i] < times_ns[i - 1])
			return false;
		gaps_ns[i - 1] = (int64_t)((uint64_t)times_ns[i] - (uint64_t)times_ns[i - 1]);
	}
	return times_ns[0] != SONDE_NO_TIME;
}

void sonde_profile_add_run(struct sonde_profile *profile, struct sonde_sample *sample, int metric,
			   const struct sonde_sample_run *run, size_t count)
{
	int64_t gaps_ns[SONDE_RUN_SIZE];
	if (count < MIN_RUN_SIZE || sample->metrics >> metric > 1 ||
	    !find_gaps(run->times_ns, count, gaps_ns)) {
		for (size_t i = 0; i < count; i++)
			sonde_profile_add_sample(profile, fill_from_run(sample, metric, run, i));
		return;
	}
	struct sonde_track *track = &profile->tracks.items[sample->thread];
	struct sonde_buffer *out = &track->samples.tail;
	size_t start = out->size, further = count - 1;
	add_to_track(profile, track, fill_from_run(sample, metric, run, 0));
	out->data[start] |= STARTS_RUN;
	bool follows_on = memcmp(gaps_ns, run->values, further * sizeof *gaps_ns) == 0;
	sonde_buffer_add_varint(out, further << 1 | follows_on);
	sonde_column_add(out, run->stacks + 1, further);
	sonde_column_add(out, run->values, count);
	if (!follows_on)
		sonde_column_add(out, gaps_ns, further);
	sonde_spool_end_record(&track->samples, &profile->store);

	fill_from_run(sample, metric, run, further);
	track->sample_count += further;
	track->last.time_ns = sample->time_ns;
	track->last.last_value = sample->values[metric];
	sonde_profile_cover(profile, sample->time_ns);
}

static void start_run(struct sonde_samples *samples)
{
	const uint8_t **at = &samples->spool.at;
	uint64_t shape = sonde_varint_get_trusted(at);
	size_t further = samples->run_count = shape >> 1;
	samples->run_position = 0;
	samples->run_metric = 31 - (size_t)__builtin_clz(samples->current.metrics);
	samples->stacks = sonde_column_take(at, further);
	samples->values = sonde_column_take(at, further + 1);
	samples->gaps_ns = shape & 1 ? samples->values : sonde_column_take(at, further);
}

struct sort_key {
	int64_t time_ns;
	size_t offset;
};

static int compare_keys(const void *a, const void *b)
{
	const struct sort_key *left = a, *right = b;
	return SONDE_COMPARE(left->time_ns, right->time_ns)
		       ?: SONDE_COMPARE(left->offset, right->offset);
}

void sonde_profile_sort_samples(struct sonde_profile *profile, uint32_t thread)
{
	struct sonde_track *track = &profile->tracks.items[thread];
	if (!track->is_unordered)
		return;
	SONDE_AUTO_VECTOR(struct sort_key) keys = { 0 };
	SONDE_SCOPED(sonde_buffer) rows = { 0 };
	SONDE_SCOPED(sonde_samples) samples = sonde_samples_of_thread(profile, thread);
	sonde_vector_reserve(&keys, track->sample_count);
	for (const struct sonde_sample *sample; (sample = sonde_samples_next(&samples));) {
		sonde_vector_push(&keys, (struct sort_key){ sample->time_ns, rows.size });
		pack(&rows, &(struct sonde_sample_state){ 0 }, sample);
	}
	sonde_vector_sort(&keys, compare_keys);

	sonde_spool_clear(&track->samples, &profile->store);
	*track = (struct sonde_track){ .markers = track->markers,
				       .marker_count = track->marker_count };
	sonde_vector_each(key, &keys) {
		struct sonde_sample sample = { .thread = thread };
		unpack(rows.data + key->offset, &(int64_t){ 0 }, &sample);
		sonde_profile_add_sample(profile, &sample);
	}
}

static void start_thread(struct sonde_samples *samples, uint32_t thread)
{
	const struct sonde_profile *profile = samples->profile;
	samples->spool =
		(struct sonde_spool_reader){ .spool = &profile->tracks.items[thread].samples,
					     .store = &profile->store,
					     .loaded = samples->spool.loaded };
	samples->last_time_ns = 0;
	samples->current = (struct sonde_sample){ .thread = thread };
}

struct sonde_samples sonde_samples_of_thread(const struct sonde_profile *profile, uint32_t thread)
{
	struct sonde_samples samples = { .profile = profile, .last_thread = thread };
	start_thread(&samples, thread);
	return samples;
}

struct sonde_samples sonde_samples_of_all(const struct sonde_profile *profile)
{
	struct sonde_samples samples = sonde_samples_of_thread(profile, 0);
	samples.last_thread = (uint32_t)profile->tracks.count - 1;
	return samples;
}

bool sonde_samples_next_record(struct sonde_samples *samples)
{
	while (!sonde_spool_reader_has_record(&samples->spool)) {
		if (samples->current.thread == samples->last_thread)
			return false;
		start_thread(samples, samples->current.thread + 1);
	}
	bool starts_run = *samples->spool.at & STARTS_RUN;
	samples->spool.at = unpack(samples->spool.at, &samples->last_time_ns, &samples->current);
	if (starts_run)
		start_run(samples);
	return true;
}

struct sonde_alike_samples sonde_samples_take_alike(struct sonde_samples *samples)
{
	size_t first = samples->run_position, end = samples->run_count;
	if (first == end)
		return (struct sonde_alike_samples){ 0 };
	struct sonde_alike_samples alike = { end - first, (int)samples->run_metric, samples->stacks,
					     samples->values };
	alike.stacks.items += first * alike.stacks.width;
	alike.values.items += (first + 1) * alike.values.width;
	// The next record builds on the last time and value.
	uint64_t time_ns = (uint64_t)samples->last_time_ns;
	for (size_t i = first; i < end; i++)
		time_ns += (uint64_t)sonde_column_get(samples->gaps_ns, i);
	samples->last_time_ns = (int64_t)time_ns;
	samples->current.values[alike.metric] = sonde_column_get(samples->values, end);
	samples->run_position = end;
	return alike;
}

void sonde_samples_deinit(struct sonde_samples *samples)
{
	sonde_spool_reader_deinit(&samples->spool);
}
