#include "record/worker.h"
#include "base/clock.h"
#include "profile/builder.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#define FLUSH_INTERVAL_NS (400 * SONDE_MILLISECOND)

struct sonde_worker {
	struct sonde_observer *observer;
	struct sonde_profile *profile;
	struct sonde_sink sink;
	struct sonde_error *error;
	int64_t next_flush_ns;

	pthread_t thread;
	sem_t has_work;
	atomic_bool is_busy, has_failed;
	/// The worker's while it is busy.
	struct sonde_buffer events;
	int64_t complete_until_ns;
};

static void flush(struct sonde_worker *worker, int64_t until_ns, bool is_last)
{
	sonde_profile_cover(worker->profile, until_ns);
	if (!worker->error)
		worker->error = worker->sink.flush(worker->sink.context, worker->profile, is_last);
	worker->has_failed = worker->error != NULL;
	sonde_profile_forget_events(worker->profile);
	worker->next_flush_ns = until_ns + FLUSH_INTERVAL_NS;
}

static void *run(void *argument)
{
	struct sonde_worker *worker = argument;
	for (;;) {
		if (sem_wait(&worker->has_work) != 0)
			continue;
		// To be woken without work means that the recording is over.
		if (!worker->is_busy)
			return NULL;
		sonde_observer_apply(worker->observer, &worker->events, worker->complete_until_ns);
		worker->events.size = 0;
		if (worker->complete_until_ns >= worker->next_flush_ns)
			flush(worker, worker->complete_until_ns, false);
		worker->is_busy = false;
	}
}

struct sonde_error *sonde_worker_start(struct sonde_observer *observer,
				       struct sonde_profile *profile, struct sonde_sink sink,
				       struct sonde_worker **ret)
{
	// What cannot be written at all should fail before the target starts.
	SONDE_TRY(sink.flush(sink.context, profile, false));
	SONDE_AUTO_FREE struct sonde_worker *worker = SONDE_NEW(struct sonde_worker);
	worker->observer = observer;
	worker->profile = profile;
	worker->sink = sink;
	worker->next_flush_ns = sonde_monotonic_ns() + FLUSH_INTERVAL_NS;
	sem_init(&worker->has_work, 0, 0);
	int code = pthread_create(&worker->thread, NULL, run, worker);
	if (code != 0)
		return sonde_error_advise(
			sonde_error_os(code, "cannot start a thread"),
			"Raise the limit on processes (ulimit -u) or memory (ulimit -v).");
	*ret = SONDE_MOVE(worker);
	return NULL;
}

void sonde_worker_offer(struct sonde_worker *worker, struct sonde_buffer *events,
			int64_t complete_until_ns)
{
	if (worker->is_busy)
		return;
	struct sonde_buffer emptied = worker->events;
	worker->events = *events;
	*events = emptied;
	worker->complete_until_ns = complete_until_ns;
	worker->is_busy = true;
	sem_post(&worker->has_work);
}

bool sonde_worker_has_failed(struct sonde_worker *worker)
{
	return worker->has_failed;
}

struct sonde_error *sonde_worker_finish(struct sonde_worker *worker, struct sonde_buffer *events,
					int64_t end_ns)
{
	sem_post(&worker->has_work);
	pthread_join(worker->thread, NULL);
	sonde_observer_apply(worker->observer, events, INT64_MAX);
	sonde_observer_finish(worker->observer);
	flush(worker, end_ns, true);
	struct sonde_error *error = worker->error;
	sem_destroy(&worker->has_work);
	sonde_buffer_deinit(&worker->events);
	free(worker);
	return error;
}
