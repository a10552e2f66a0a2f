// record/observer.h: turns engines' events into a profile's threads, samples and names.
#pragma once
#include "record/event.h"

struct sonde_observer;

/// Gives the profile its metrics. It must outlive the observer.
struct sonde_observer *sonde_observer_create(struct sonde_profile *profile);
void sonde_observer_destroy(struct sonde_observer *observer);
SONDE_DEFINE_AUTO(sonde_observer)

/// Reads the threads and mappings of a process that is running already.
void sonde_observer_adopt(struct sonde_observer *observer, int32_t pid);
/// Applies the events up to `complete_until_ns` in time order, and keeps later ones until the next
/// call, since events that precede them may be still to come.
void sonde_observer_apply(struct sonde_observer *observer, struct sonde_buffer *events,
			  int64_t complete_until_ns);
/// Waits until every location has its name.
void sonde_observer_finish(struct sonde_observer *observer);
