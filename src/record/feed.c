#include "record/feed.h"
#include "record/spans/feed.h"

static const struct sonde_feed_type *const types[] = { &sonde_span_feed };

struct sonde_feeds sonde_feeds_open(const struct sonde_feed_options *options)
{
	struct sonde_feeds feeds = { 0 };
	for (size_t i = 0; i < SONDE_COUNT(types); i++)
		sonde_vector_push(&feeds.all, types[i]->open(options));
	return feeds;
}

void sonde_feeds_set_recording(struct sonde_feeds *feeds, bool is_on)
{
	sonde_vector_each(feed, &feeds->all)
		(*feed)->type->set_recording(*feed, is_on);
}

void sonde_feeds_drain(struct sonde_feeds *feeds, struct sonde_buffer *events, size_t news_offset,
		       size_t limit)
{
	for (size_t offset = news_offset; offset < events->size;) {
		struct sonde_event *event = (void *)(events->data + offset);
		offset += event->size;
		if (event->kind != SONDE_EVENT_SAMPLE)
			sonde_vector_each(feed, &feeds->all)
				(*feed)->type->notice(*feed, event);
	}
	sonde_vector_each(feed, &feeds->all)
		(*feed)->type->drain(*feed, events, limit);
}

void sonde_feeds_deinit(struct sonde_feeds *feeds)
{
	sonde_vector_each(feed, &feeds->all)
		(*feed)->type->destroy(*feed);
	sonde_vector_deinit(&feeds->all);
}
