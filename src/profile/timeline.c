#include "profile/samples.h"

static bool is_earlier(const struct sonde_samples *a, const struct sonde_samples *b)
{
	if (a->current.time_ns != b->current.time_ns)
		return a->current.time_ns < b->current.time_ns;
	return a->current.thread < b->current.thread;
}

static void sift_down(struct sonde_timeline *timeline, size_t at)
{
	struct sonde_samples **heap = timeline->heap.items;
	for (size_t child; (child = 2 * at + 1) < timeline->heap.count; at = child) {
		if (child + 1 < timeline->heap.count && is_earlier(heap[child + 1], heap[child]))
			child++;
		if (!is_earlier(heap[child], heap[at]))
			break;
		struct sonde_samples *later = heap[at];
		heap[at] = heap[child];
		heap[child] = later;
	}
}

struct sonde_timeline sonde_timeline_of(const struct sonde_profile *profile)
{
	struct sonde_timeline timeline = { 0 };
	for (uint32_t thread = 0; thread < profile->tracks.count; thread++)
		if (profile->tracks.items[thread].sample_count > 0)
			sonde_vector_push(&timeline.threads,
					  sonde_samples_of_thread(profile, thread));
	sonde_vector_each(samples, &timeline.threads)
		if (sonde_samples_next(samples))
			sonde_vector_push(&timeline.heap, samples);
	for (size_t at = timeline.heap.count / 2; at-- > 0;)
		sift_down(&timeline, at);
	return timeline;
}

const struct sonde_sample *sonde_timeline_next(struct sonde_timeline *timeline)
{
	if (timeline->has_started && timeline->heap.count > 0) {
		if (!sonde_samples_next(timeline->heap.items[0]))
			timeline->heap.items[0] = timeline->heap.items[--timeline->heap.count];
		sift_down(timeline, 0);
	}
	timeline->has_started = true;
	return timeline->heap.count > 0 ? &timeline->heap.items[0]->current : NULL;
}

void sonde_timeline_deinit(struct sonde_timeline *timeline)
{
	sonde_vector_each(samples, &timeline->threads)
		sonde_samples_deinit(samples);
	sonde_vector_deinit(&timeline->threads);
	sonde_vector_deinit(&timeline->heap);
}
