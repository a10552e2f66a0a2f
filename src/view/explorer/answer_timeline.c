#include "view/explorer/answer.h"
#include <math.h>

struct buckets {
	struct sonde_window window;
	size_t width;
	double per_ns;
};

static struct buckets buckets_of(const struct sonde_answer *answer)
{
	struct sonde_window window = sonde_query_window(answer->query, answer->dataset);
	size_t width = answer->query->width;
	return (struct buckets){ window, width,
				 (double)width / (double)(window.until - window.from) };
}

static double position_of(const struct buckets *buckets, int64_t time)
{
	return (double)(time - buckets->window.from) * buckets->per_ns;
}

/// Shares `weight` among the buckets that lie between two positions.
static inline void spread(double *weights, size_t width, double start, double end, double weight)
{
	size_t bucket = start > 0 ? SONDE_MIN((size_t)start, width - 1) : 0;
	if (start >= 0 && end <= (double)(bucket + 1)) {
		weights[bucket] += weight;
		return;
	}
	for (; bucket < width && (double)bucket < end && end > start; bucket++) {
		double covered = fmin(end, (double)(bucket + 1)) - fmax(start, (double)bucket);
		weights[bucket] += weight * covered / (end - start);
	}
}

struct track {
	/// By category. NULL until a sample has it.
	double *layers[UINT8_MAX + 1];
	double *matched;
};

static void track_deinit(struct track *track)
{
	for (size_t i = 0; i < SONDE_COUNT(track->layers); i++)
		free(track->layers[i]);
	free(track->matched);
}

static void add_thread(const struct sonde_answer *answer, const struct buckets *buckets,
		       uint32_t thread, struct track *track)
{
	const struct sonde_dataset *dataset = answer->dataset;
	const struct sonde_metric_column column = dataset->metrics[answer->query->scope.metric];
	const uint32_t *node_of_stack = answer->selected->shape.tree.node_of_stack;
	bool needs_node = track->matched || answer->query->reshaping.focus.count > 0;
	// Samples from before the window may reach into it.
	double reach = (double)column.greatest * (double)column.unit_ns;
	int64_t from = (int64_t)fmax((double)buckets->window.from - reach, 0);
	struct sonde_span rows = sonde_dataset_rows(dataset, thread, from, buckets->window.until);
	double per_unit = (double)column.unit_ns * buckets->per_ns;
	for (size_t row = rows.begin; row < rows.end; row++) {
		uint32_t stack = dataset->stacks[row];
		double weight = (double)sonde_column_value(&column, row);
		if (weight == 0 || (needs_node && node_of_stack[stack] == 0))
			continue;
		double start = position_of(buckets, dataset->times[row]);
		double end = weight > 0 ? start + weight * per_unit : start;
		double **layer = &track->layers[dataset->category_of_stack[stack]];
		if (SONDE_UNLIKELY(!*layer))
			*layer = sonde_alloc(buckets->width, sizeof **layer);
		spread(*layer, buckets->width, start, end, weight);
		if (track->matched && answer->selected->holds_match[node_of_stack[stack]])
			spread(track->matched, buckets->width, start, end, weight);
	}
}

/// Rounded far below a pixel, since fewer digits are faster to write and read.
static void put_weights(struct sonde_json *json, const double *weights, size_t width)
{
	sonde_json_begin_array(json);
	for (size_t i = 0; i < width; i++) {
		if (fabs(weights[i]) >= 1 && fabs(weights[i]) < 1e15)
			sonde_json_decimal(json, llround(weights[i] * 1000), 3);
		else if (fabs(weights[i]) < 1)
			sonde_json_decimal(json, llround(weights[i] * 1e9), 9);
		else
			sonde_json_real(json, weights[i]);
	}
	sonde_json_end_array(json);
}

struct mark {
	const struct sonde_dataset_marker *first;
	int64_t end;
	size_t count;
	bool is_narrow, has_mixed_colors;
};

static void put_mark(const struct sonde_answer *answer, const struct mark *mark)
{
	struct sonde_json *json = answer->json;
	const struct sonde_profile *profile = answer->dataset->profile;
	sonde_json_begin_object(json);
	sonde_json_put_int(json, "start", mark->first->start);
	sonde_json_put_int(json, "end", mark->end);
	sonde_json_put_int(json, "lane", mark->first->lane);
	sonde_json_put_int(json, "count", (int64_t)mark->count);
	sonde_json_put_text(json, "name", sonde_profile_text(profile, mark->first->name));
	sonde_json_put_text(json, "category", sonde_profile_text(profile, mark->first->category));
	sonde_json_put_text(json, "fields", mark->first->fields);
	sonde_json_put_known(json, "colour", mark->has_mixed_colors ? -1 : mark->first->color, -1);
	sonde_json_end_object(json);
}

static void put_marks(const struct sonde_answer *answer, const struct buckets *buckets,
		      uint32_t thread)
{
	const struct sonde_dataset *dataset = answer->dataset;
	struct sonde_span span = dataset->threads[thread].markers;
	SONDE_AUTO_VECTOR(struct mark) marks = { 0 };
	// For each lane, one more than the position of its last mark.
	SONDE_AUTO_FREE size_t *lasts =
		sonde_alloc(dataset->threads[thread].lane_count, sizeof *lasts);
	for (size_t id = span.begin; id < span.end; id++) {
		const struct sonde_dataset_marker *marker = &dataset->markers.items[id];
		if (marker->start >= buckets->window.until)
			break;
		if (marker->end < buckets->window.from || marker->lane >= answer->query->lanes)
			continue;
		bool is_narrow = (double)(marker->end - marker->start) * buckets->per_ns < 1;
		struct mark *last =
			lasts[marker->lane] ? &marks.items[lasts[marker->lane] - 1] : NULL;
		if (is_narrow && last && last->is_narrow &&
		    (double)(marker->start - last->end) * buckets->per_ns < 1) {
			last->end = SONDE_MAX(last->end, marker->end);
			last->count++;
			last->has_mixed_colors |= marker->color != last->first->color;
		} else {
			sonde_vector_push(&marks,
					  (struct mark){ marker, marker->end, 1, is_narrow });
			lasts[marker->lane] = marks.count;
		}
	}
	sonde_vector_each(mark, &marks)
		put_mark(answer, mark);
}

static void put_track(const struct sonde_answer *answer, const struct buckets *buckets,
		      const struct sonde_ids *threads)
{
	struct sonde_json *json = answer->json;
	SONDE_SCOPED(track) track = { 0 };
	if (answer->selected->holds_match)
		track.matched = sonde_alloc(buckets->width, sizeof *track.matched);
	sonde_vector_each(thread, threads)
		add_thread(answer, buckets, *thread, &track);
	sonde_json_begin_object(json);
	sonde_json_begin_array(sonde_json_key(json, "layers"));
	for (size_t category = 0; category < SONDE_COUNT(track.layers); category++) {
		if (!track.layers[category])
			continue;
		sonde_json_begin_object(json);
		sonde_json_put_int(json, "category", (int64_t)category);
		put_weights(sonde_json_key(json, "weights"), track.layers[category],
			    buckets->width);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	if (track.matched)
		put_weights(sonde_json_key(json, "matched"), track.matched, buckets->width);
	else
		sonde_json_null(sonde_json_key(json, "matched"));
	sonde_json_begin_array(sonde_json_key(json, "marks"));
	if (threads->count == 1)
		put_marks(answer, buckets, threads->items[0]);
	sonde_json_end_array(json);
	sonde_json_end_object(json);
}

void sonde_answer_timeline(const struct sonde_answer *answer)
{
	struct buckets buckets = buckets_of(answer);
	int64_t unit_ns = answer->dataset->metrics[answer->query->scope.metric].unit_ns;
	sonde_json_real(sonde_json_key(answer->json, "full"),
			unit_ns ? 1 / (buckets.per_ns * (double)unit_ns) : 0);
	sonde_json_begin_array(sonde_json_key(answer->json, "tracks"));
	sonde_vector_each(threads, &answer->query->tracks)
		put_track(answer, &buckets, threads);
	sonde_json_end_array(answer->json);
}

static void put_levels(struct sonde_json *json, const char *key, const double *levels, size_t width)
{
	sonde_json_begin_array(sonde_json_key(json, key));
	for (size_t i = 0; i < width; i++)
		sonde_json_real(json, levels[i]);
	sonde_json_end_array(json);
}

/// NaN stands for no level: fmin() and fmax() pass over it, and JSON shows it as null.
static void put_counter(const struct sonde_answer *answer, const struct buckets *buckets,
			const struct sonde_counter *counter)
{
	SONDE_AUTO_FREE double *low = sonde_alloc(buckets->width, sizeof *low);
	SONDE_AUTO_FREE double *high = sonde_alloc(buckets->width, sizeof *high);
	double level = NAN, least = NAN, greatest = NAN;
	size_t next = 0;
	for (size_t bucket = 0; bucket < buckets->width; bucket++) {
		low[bucket] = high[bucket] = level;
		for (; next < counter->points.count; next++) {
			struct sonde_counter_point point = counter->points.items[next];
			double position = position_of(
				buckets, sonde_dataset_time(answer->dataset, point.time_ns));
			if (position >= (double)(bucket + 1))
				break;
			level = point.value;
			low[bucket] = position <= 0 ? level : fmin(low[bucket], level);
			high[bucket] = position <= 0 ? level : fmax(high[bucket], level);
		}
	}
	sonde_vector_each(point, &counter->points) {
		least = fmin(least, point->value);
		greatest = fmax(greatest, point->value);
	}
	sonde_json_begin_object(answer->json);
	put_levels(answer->json, "low", low, buckets->width);
	put_levels(answer->json, "high", high, buckets->width);
	sonde_json_real(sonde_json_key(answer->json, "least"), isfinite(least) ? least : 0);
	sonde_json_real(sonde_json_key(answer->json, "greatest"),
			isfinite(greatest) ? greatest : 0);
	sonde_json_end_object(answer->json);
}

void sonde_answer_counters(const struct sonde_answer *answer)
{
	struct buckets buckets = buckets_of(answer);
	sonde_json_begin_array(sonde_json_key(answer->json, "counters"));
	sonde_vector_each(id, &answer->query->counters)
		put_counter(answer, &buckets, &answer->dataset->profile->counters.items[*id]);
	sonde_json_end_array(answer->json);
}
