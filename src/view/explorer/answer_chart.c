#include "view/explorer/answer.h"

/// Where nothing says how long a sample lasts.
enum { LEAST_SPAN_NS = 1000 };

struct box {
	uint32_t node, function, depth;
	int64_t start, end;
};

struct chart {
	const struct sonde_answer *answer;
	/// Those of the thread that have the metric.
	struct sonde_ids rows;
	SONDE_VECTOR(struct box) boxes;
	/// For each depth, the box that the next sample may lengthen.
	struct sonde_ids open, path;
	bool has_more_levels;
};

static void chart_deinit(struct chart *chart)
{
	sonde_vector_deinit(&chart->rows);
	sonde_vector_deinit(&chart->boxes);
	sonde_vector_deinit(&chart->open);
	sonde_vector_deinit(&chart->path);
}

/// With the last one before the window, which may reach into it.
static void gather_rows(struct chart *chart, struct sonde_window window)
{
	const struct sonde_dataset *dataset = chart->answer->dataset;
	const struct sonde_query *query = chart->answer->query;
	struct sonde_span rows =
		sonde_dataset_rows(dataset, query->thread, window.from, window.until);
	size_t first_timed = sonde_dataset_rows(dataset, query->thread, 0, 0).begin;
	while (rows.begin > first_timed &&
	       !sonde_dataset_has(dataset, --rows.begin, query->scope.metric))
		continue;
	for (size_t row = rows.begin; row < rows.end; row++)
		if (sonde_dataset_has(dataset, row, query->scope.metric))
			sonde_vector_push(&chart->rows, (uint32_t)row);
}

static int64_t start_of(const struct chart *chart, size_t position)
{
	return chart->answer->dataset->times[chart->rows.items[position]];
}

/// A sample lasts until the next one, unless that comes so late that the thread was not running.
static int64_t end_of(const struct chart *chart, size_t position)
{
	const struct sonde_dataset *dataset = chart->answer->dataset;
	const struct sonde_metric_column *column =
		&dataset->metrics[chart->answer->query->scope.metric];
	int64_t span, start = start_of(chart, position);
	if (__builtin_mul_overflow(sonde_column_value(column, chart->rows.items[position]),
				   column->unit_ns, &span) ||
	    span <= 0)
		span = dataset->interval ?: LEAST_SPAN_NS;
	if (position + 1 < chart->rows.count) {
		int64_t gap = start_of(chart, position + 1) - start;
		if (gap - span <= SONDE_MAX(dataset->interval, LEAST_SPAN_NS))
			return start + gap;
	}
	return sonde_saturating_add(start, span);
}

static void draw(struct chart *chart, size_t position, int64_t start, int64_t end)
{
	const struct sonde_call_tree *tree = &chart->answer->selected->shape.tree;
	uint32_t stack = chart->answer->dataset->stacks[chart->rows.items[position]];
	chart->path.count = 0;
	for (uint32_t node = tree->node_of_stack[stack]; node;
	     node = tree->nodes.items[node].parent)
		sonde_vector_push(&chart->path, node);
	size_t depth_count = SONDE_MIN(chart->path.count, chart->answer->query->levels);
	chart->has_more_levels |= depth_count < chart->path.count;
	for (uint32_t depth = 0; depth < depth_count; depth++) {
		uint32_t node = chart->path.items[chart->path.count - 1 - depth];
		struct box *box = depth < chart->open.count
					  ? &chart->boxes.items[chart->open.items[depth]]
					  : NULL;
		if (box && box->node == node && box->end == start) {
			box->end = end;
			continue;
		}
		chart->open.count = depth;
		sonde_vector_push(&chart->open, (uint32_t)chart->boxes.count);
		sonde_vector_push(&chart->boxes, (struct box){ node, tree->nodes.items[node].key,
							       depth, start, end });
	}
	chart->open.count = depth_count;
}

/// Of the samples that start in one column, the one that covers the middle of their time stands
/// for all.
static void draw_thinned(struct chart *chart, struct sonde_window window)
{
	double per_ns = (double)chart->answer->query->width / (double)(window.until - window.from);
	for (size_t first = 0, next; first < chart->rows.count; first = next) {
		int64_t start = start_of(chart, first);
		double limit = __builtin_floor((double)(start - window.from) * per_ns) + 1;
		for (next = first + 1; next < chart->rows.count; next++)
			if ((double)(start_of(chart, next) - window.from) * per_ns >= limit)
				break;
		int64_t end = end_of(chart, next - 1);
		size_t middle = first;
		while (middle + 1 < next &&
		       start_of(chart, middle + 1) - start <= (end - start) / 2)
			middle++;
		draw(chart, middle, start, end);
	}
}

void sonde_answer_chart(const struct sonde_answer *answer)
{
	struct sonde_window window = sonde_query_window(answer->query, answer->dataset);
	size_t width = answer->query->width;
	SONDE_SCOPED(chart) chart = { answer };
	if (answer->query->thread != UINT32_MAX)
		gather_rows(&chart, window);
	if (chart.rows.count > width)
		draw_thinned(&chart, window);
	else
		for (size_t position = 0; position < chart.rows.count; position++)
			draw(&chart, position, start_of(&chart, position),
			     end_of(&chart, position));
	sonde_vector_each(box, &chart.boxes)
		answer->is_mentioned[box->function] = true;
	struct sonde_json *json = answer->json;
	sonde_json_put_int(json, "stride", (int64_t)((chart.rows.count + width - 1) / width ?: 1));
	sonde_json_put_bool(json, "hasMoreLevels", chart.has_more_levels);
	sonde_put_column(json, "depth", &chart.boxes, depth);
	sonde_put_column(json, "function", &chart.boxes, function);
	sonde_put_column(json, "start", &chart.boxes, start);
	sonde_put_column(json, "end", &chart.boxes, end);
}
