// record/feed.h: a source of events beside the engine, such as code inside the targets. A feed is
// one folder and one row in feed.c. It learns who the targets are from the engine's events.
#pragma once
#include "base/error.h"
#include "record/event.h"

struct sonde_feed_options {
	/// A command is about to be launched, with the environment that `open` leaves.
	bool launches;
	/// Every process is a target, though no event may say so.
	bool is_everything;
	struct sonde_notices notices;
};

/// Starts each feed's own struct.
struct sonde_feed {
	const struct sonde_feed_type *type;
};

struct sonde_feed_type {
	/// NULL for one that the session opens on request.
	struct sonde_feed *(*open)(const struct sonde_feed_options *options);
	/// Sees each event but the samples, before the drain that follows it. It may turn one that
	/// was meant only for it into SONDE_EVENT_NONE.
	void (*notice)(struct sonde_feed *feed, struct sonde_event *event);
	/// What happens while this is off is dropped, as it is at first.
	void (*set_recording)(struct sonde_feed *feed, bool is_on);
	/// Appends every event that happened before the call, and its losses, and never blocks.
	/// Events that would take the buffer past `limit` are counted as lost instead.
	void (*drain)(struct sonde_feed *feed, struct sonde_buffer *events, size_t limit);
	void (*destroy)(struct sonde_feed *feed);
};

/// All zeros is none.
struct sonde_feeds {
	SONDE_VECTOR(struct sonde_feed *) all;
};

/// Call it before a command is spawned, and before any thread starts.
struct sonde_feeds sonde_feeds_open(const struct sonde_feed_options *options);
void sonde_feeds_set_recording(struct sonde_feeds *feeds, bool is_on);
/// Shows them the events from byte `news_offset` on, and drains them.
void sonde_feeds_drain(struct sonde_feeds *feeds, struct sonde_buffer *events, size_t news_offset,
		       size_t limit);
void sonde_feeds_deinit(struct sonde_feeds *feeds);
