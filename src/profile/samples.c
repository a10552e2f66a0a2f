#include "profile/samples.h"

// A packed sample is a byte of these flags, its stack, then the parts that the flags name.
enum {
	HAS_TIME = 1 << 0,
	NEW_CPU = 1 << 1,
	NEW_CONTEXT = 1 << 2,
	NEW_VALUES = 1 << 3,
	MAX_FIXED_SIZE = 1 + 7 * SONDE_VARINT_MAX,
};

const char *sonde_cpu_mode_name(enum sonde_cpu_mode mode)
{
	static const char *const names[SONDE_CPU_MODE_COUNT] = { "",	       "user",
								 "kernel",     "hypervisor",
								 "guest_user", "guest_kernel" };
	return mode < SONDE_CPU_MODE_COUNT ? names[mode] : "";
}

/// Remembers the sample's values, and says whether they may differ from those remembered before.
static inline bool update_values(struct sonde_sample_state *last, const struct sonde_sample *sample)
{
	bool changed = sample->metrics != last->metrics;
	last->metrics = sample->metrics;
	size_t slot = 0;
	for (uint32_t left = sample->metrics; left; left &= left - 1, slot++) {
		if (slot == SONDE_COUNT(last->values))
			return true;
		int64_t value = sample->values[__builtin_ctz(left)];
		changed |= value != last->values[slot];
		last->values[slot] = value;
	}
	return changed;
}

static inline void pack(struct sonde_buffer *out, struct sonde_sample_state *last,
			const struct sonde_sample *sample)
{
	size_t metric_limit = 32 - (size_t)__builtin_clz(sample->metrics | 1);
	uint8_t *start =
		sonde_buffer_reserve(out, MAX_FIXED_SIZE + metric_limit * SONDE_VARINT_MAX);
	uint8_t flags = 0, *at = sonde_varint_put(start + 1, sample->stack);
	if (sample->time_ns != SONDE_NO_TIME) {
		flags |= HAS_TIME;
		at = sonde_varint_put(at, (uint64_t)sample->time_ns - (uint64_t)last->time_ns);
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
	if (update_values(last, sample)) {
		flags |= NEW_VALUES;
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
	sample->stack = (uint32_t)sonde_varint_get_trusted(&at);
	sample->time_ns = SONDE_NO_TIME;
	if (flags & HAS_TIME) {
		*last_time_ns = (int64_t)((uint64_t)*last_time_ns + sonde_varint_get_trusted(&at));
		sample->time_ns = *last_time_ns;
	}
	if (flags & NEW_CPU)
		sample->cpu = (int32_t)sonde_unzigzag(sonde_varint_get_trusted(&at));
	if (flags & NEW_CONTEXT) {
		sample->cpu_mode = *at++;
		sample->labels = (uint32_t)sonde_varint_get_trusted(&at);
		sample->unwind_error = (uint32_t)sonde_varint_get_trusted(&at);
	}
	if (flags & NEW_VALUES) {
		sample->metrics = (uint32_t)sonde_varint_get_trusted(&at);
		for (uint32_t left = sample->metrics; left; left &= left - 1)
			sample->values[__builtin_ctz(left)] =
				sonde_unzigzag(sonde_varint_get_trusted(&at));
	}
	return at;
}

void sonde_profile_add_sample(struct sonde_profile *profile, const struct sonde_sample *sample)
{
	struct sonde_track *track = &profile->tracks.items[sample->thread];
	track->is_unordered |= track->has_times && sample->time_ns < track->last.time_ns;
	track->has_times |= sample->time_ns != SONDE_NO_TIME;
	track->sample_count++;
	pack(&track->samples.tail, &track->last, sample);
	sonde_spool_end_record(&track->samples, &profile->store);
	sonde_profile_cover(profile, sample->time_ns);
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

const struct sonde_sample *sonde_samples_next(struct sonde_samples *samples)
{
	while (!sonde_spool_reader_has_record(&samples->spool)) {
		if (samples->current.thread == samples->last_thread)
			return NULL;
		start_thread(samples, samples->current.thread + 1);
	}
	samples->spool.at = unpack(samples->spool.at, &samples->last_time_ns, &samples->current);
	return &samples->current;
}

void sonde_samples_deinit(struct sonde_samples *samples)
{
	sonde_spool_reader_deinit(&samples->spool);
}
