#include "record/ptrace/outbox.h"

enum { MAX_WAITING_BYTES = 32 << 20 };

static int64_t samples_in(const struct sonde_event *event)
{
	return event->kind == SONDE_EVENT_SAMPLE
		       ? 1 + (int64_t)((const struct sonde_sample_event *)event)->skipped
		       : 0;
}

/// Returns how many samples there were.
static int64_t move(struct sonde_outbox *outbox, struct sonde_buffer *from, struct sonde_buffer *to,
		    size_t limit)
{
	int64_t count = 0;
	sonde_event_each(event, from) {
		count += samples_in(event);
		if (event->kind == SONDE_EVENT_SAMPLE && to->size + event->size > limit)
			outbox->lost_samples += samples_in(event);
		else
			sonde_buffer_add(to, event, event->size);
	}
	from->size = 0;
	return count;
}

void sonde_outbox_post(struct sonde_outbox *outbox, struct sonde_buffer *events)
{
	if (events->size == 0)
		return;
	pthread_mutex_lock(&outbox->lock);
	outbox->samples += move(outbox, events, &outbox->events, MAX_WAITING_BYTES);
	pthread_mutex_unlock(&outbox->lock);
}

void sonde_outbox_notify(struct sonde_outbox *outbox, const char *format, ...)
{
	pthread_mutex_lock(&outbox->lock);
	bool is_new = true;
	sonde_vector_each(topic, &outbox->topics)
		is_new &= *topic != format;
	if (is_new) {
		struct sonde_buffer text = { 0 };
		va_list arguments;
		va_start(arguments, format);
		sonde_buffer_vprintf(&text, format, arguments);
		va_end(arguments);
		sonde_vector_push(&outbox->notices, sonde_buffer_text(&text));
		sonde_vector_push(&outbox->topics, format);
	}
	pthread_mutex_unlock(&outbox->lock);
}

void sonde_outbox_drain(struct sonde_outbox *outbox, struct sonde_buffer *events, size_t limit,
			struct sonde_notices notices)
{
	// The copying is done outside the lock, which a tracer may need while a target stands
	// still.
	pthread_mutex_lock(&outbox->lock);
	struct sonde_buffer emptied = outbox->leaving;
	outbox->leaving = outbox->events;
	outbox->events = emptied;
	SONDE_AUTO_FREE char **texts = SONDE_MOVE(outbox->notices.items);
	size_t count = outbox->notices.count;
	sonde_vector_deinit(&outbox->notices);
	pthread_mutex_unlock(&outbox->lock);
	move(outbox, &outbox->leaving, events, limit);
	for (size_t i = 0; i < count; i++) {
		sonde_notify(notices, "%s", texts[i]);
		free(texts[i]);
	}
}

void sonde_outbox_deinit(struct sonde_outbox *outbox)
{
	sonde_buffer_deinit(&outbox->events);
	sonde_buffer_deinit(&outbox->leaving);
	sonde_vector_each(text, &outbox->notices)
		free(*text);
	sonde_vector_deinit(&outbox->notices);
	sonde_vector_deinit(&outbox->topics);
}
