#include "view/explorer/query.h"
#include "io/json_reader.h"
#include <math.h>

enum { MAX_WIDTH = 8192, MAX_TRACKS = 256, MAX_PAGE = 100000 };

struct parser {
	const struct sonde_dataset *dataset;
	struct sonde_json_reader *json;
	struct sonde_query *query;
};

/// Keeps those from `least` up to but not at `count`.
static void read_ids(struct sonde_json_reader *json, int64_t least, size_t count,
		     struct sonde_ids *ids)
{
	ids->count = 0;
	sonde_json_each_item(json) {
		int64_t id = sonde_json_read_int(json, -1);
		if (id >= least && (uint64_t)id < count)
			sonde_vector_push(ids, (uint32_t)id);
	}
}

static int compare_ids(const void *a, const void *b)
{
	return SONDE_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void read_threads(const struct parser *parser, struct sonde_ids *ids)
{
	read_ids(parser->json, 0, parser->dataset->profile->threads.count, ids);
	sonde_vector_sort(ids, compare_ids);
	size_t kept = 0;
	sonde_vector_each(id, ids)
		if (kept == 0 || ids->items[kept - 1] != *id)
			ids->items[kept++] = *id;
	ids->count = kept;
}

static void read_functions(const struct parser *parser, struct sonde_ids *ids)
{
	read_ids(parser->json, 1, parser->dataset->functions.count, ids);
}

static const char *read_text(const struct parser *parser)
{
	struct sonde_string text = sonde_json_read_string(parser->json);
	return text.size ? sonde_arena_copy(&parser->query->texts, text.text, text.size) : "";
}

/// Rounds up: a row's time is at least 1.5 if it is at least 2.
static int64_t read_number(struct sonde_json_reader *json, int64_t least, int64_t fallback)
{
	double number = ceil(sonde_json_read_real(json, NAN));
	return isnan(number) ? fallback : (int64_t)fmax((double)least, fmin(number, 0x1p62));
}

static size_t read_count(struct sonde_json_reader *json, size_t fallback)
{
	return (size_t)read_number(json, 0, (int64_t)fallback);
}

static void read_columns(const struct parser *parser)
{
	sonde_json_each_item(parser->json) {
		const char *name = read_text(parser);
		for (uint32_t column = 0; column < SONDE_HEADING_COUNT; column++)
			if (strcmp(name, sonde_heading_names[column]) == 0)
				sonde_vector_push(&parser->query->group_by, column);
	}
}

static void read_tracks(const struct parser *parser)
{
	sonde_json_each_item(parser->json) {
		sonde_vector_push(&parser->query->tracks, (struct sonde_ids){ 0 });
		read_threads(parser, &sonde_vector_last(&parser->query->tracks));
	}
}

static bool read_selection(const struct parser *parser, struct sonde_string key)
{
	struct sonde_json_reader *json = parser->json;
	struct sonde_query *query = parser->query;
	if (sonde_string_is(key, "metric")) {
		int64_t metric = sonde_json_read_int(json, -1);
		if (metric >= 0 && (uint64_t)metric < parser->dataset->profile->metrics.count)
			query->scope.metric = (int)metric;
	} else if (sonde_string_is(key, "threads") && sonde_json_peek(json) == SONDE_JSON_ARRAY)
		read_threads(parser, &query->scope.threads);
	else if (sonde_string_is(key, "from"))
		query->scope.from = read_number(json, 0, SONDE_UNTIMED);
	else if (sonde_string_is(key, "until"))
		query->scope.until = read_number(json, 0, INT64_MAX);
	else if (sonde_string_is(key, "focus"))
		read_functions(parser, &query->reshaping.focus);
	else if (sonde_string_is(key, "hide"))
		read_functions(parser, &query->reshaping.hide);
	else if (sonde_string_is(key, "myCode"))
		query->reshaping.keeps_only_own_code = sonde_json_read_bool(json);
	else if (sonde_string_is(key, "collapse"))
		query->reshaping.collapses_recursion = sonde_json_read_bool(json);
	else if (sonde_string_is(key, "search"))
		query->search = read_text(parser);
	else
		return false;
	return true;
}

static uint32_t read_id(struct sonde_json_reader *json, size_t count, uint32_t fallback)
{
	int64_t id = sonde_json_read_int(json, -1);
	return id >= 0 && (uint64_t)id < count ? (uint32_t)id : fallback;
}

static void read_parameter(const struct parser *parser, struct sonde_string key)
{
	const struct sonde_dataset *dataset = parser->dataset;
	struct sonde_json_reader *json = parser->json;
	struct sonde_query *query = parser->query;
	if (sonde_string_is(key, "name"))
		query->name = read_text(parser);
	else if (sonde_string_is(key, "sort"))
		query->sort = read_text(parser);
	else if (sonde_string_is(key, "allow"))
		query->allow = read_text(parser);
	else if (sonde_string_is(key, "describe"))
		read_functions(parser, &query->describe);
	else if (sonde_string_is(key, "path"))
		read_ids(json, 0, UINT32_MAX, &query->path);
	else if (sonde_string_is(key, "counters"))
		read_ids(json, 0, dataset->profile->counters.count, &query->counters);
	else if (sonde_string_is(key, "groupBy"))
		read_columns(parser);
	else if (sonde_string_is(key, "tracks"))
		read_tracks(parser);
	else if (sonde_string_is(key, "function"))
		query->function = read_id(json, dataset->functions.count, 0);
	else if (sonde_string_is(key, "thread"))
		query->thread = read_id(json, dataset->profile->threads.count, UINT32_MAX);
	else if (sonde_string_is(key, "width"))
		query->width = (size_t)read_number(json, 1, 1);
	else if (sonde_string_is(key, "lanes"))
		query->lanes = read_count(json, 0);
	else if (sonde_string_is(key, "levels"))
		query->levels = read_count(json, INT32_MAX);
	else if (sonde_string_is(key, "offset"))
		query->offset = read_count(json, 0);
	else if (sonde_string_is(key, "limit"))
		query->limit = read_count(json, INT32_MAX);
	else if (sonde_string_is(key, "least"))
		query->least = sonde_json_read_real(json, 0);
	else if (sonde_string_is(key, "inverted"))
		query->is_inverted = sonde_json_read_bool(json);
	else
		sonde_json_skip(json);
}

struct sonde_query sonde_query_for_everything(const struct sonde_dataset *dataset)
{
	struct sonde_query query = {
		.name = "",
		.search = "",
		.sort = "",
		.allow = "",
		.scope = { (int)dataset->profile->default_metric, .from = SONDE_UNTIMED,
			   .until = INT64_MAX },
		.thread = UINT32_MAX,
		.width = 1,
		.levels = INT32_MAX,
		.limit = INT32_MAX,
	};
	for (uint32_t id = 0; id < dataset->profile->threads.count; id++)
		sonde_vector_push(&query.scope.threads, id);
	return query;
}

struct sonde_error *sonde_query_parse(const struct sonde_dataset *dataset,
				      struct sonde_buffer *text, struct sonde_query *ret)
{
	*ret = sonde_query_for_everything(dataset);
	SONDE_SCOPED(sonde_json_reader) json = sonde_json_reader_over(text, 0);
	struct parser parser = { dataset, &json, ret };
	sonde_json_each_key(&json, key)
		if (!read_selection(&parser, key))
			read_parameter(&parser, key);
	if (ret->width > MAX_WIDTH || ret->tracks.count > MAX_TRACKS ||
	    ret->counters.count > MAX_TRACKS || ret->group_by.count > SONDE_HEADING_COUNT)
		return sonde_error_new("the query asks for too many buckets, tracks or columns");
	return sonde_error_prefix(sonde_json_error(&json), "the query");
}

void sonde_query_deinit(struct sonde_query *query)
{
	struct sonde_ids *lists[] = { &query->scope.threads,  &query->reshaping.focus,
				      &query->reshaping.hide, &query->describe,
				      &query->path,	      &query->counters,
				      &query->group_by };
	for (size_t i = 0; i < SONDE_COUNT(lists); i++)
		sonde_vector_deinit(lists[i]);
	sonde_vector_each(track, &query->tracks)
		sonde_vector_deinit(track);
	sonde_vector_deinit(&query->tracks);
	sonde_arena_deinit(&query->texts);
}

bool *sonde_query_mark_threads(const struct sonde_query *query, const struct sonde_dataset *dataset)
{
	bool *is_in_scope = sonde_alloc(dataset->profile->threads.count, sizeof *is_in_scope);
	sonde_vector_each(thread, &query->scope.threads)
		is_in_scope[*thread] = true;
	return is_in_scope;
}

struct sonde_window sonde_query_window(const struct sonde_query *query,
				       const struct sonde_dataset *dataset)
{
	int64_t from = SONDE_MAX(query->scope.from, 0);
	int64_t until = query->scope.until == INT64_MAX ? dataset->duration : query->scope.until;
	return (struct sonde_window){ from, SONDE_MAX(until, from + 1) };
}

struct sonde_span sonde_query_page(const struct sonde_query *query, size_t count)
{
	size_t begin = SONDE_MIN(query->offset, count);
	size_t size = SONDE_MIN(query->limit, MAX_PAGE);
	return (struct sonde_span){ begin, begin + SONDE_MIN(size, count - begin) };
}
