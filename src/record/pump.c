#include "record/pump.h"
#include "base/clock.h"
#include "record/priority.h"
#include "record/standby.h"

#define TICK_NS (20 * SONDE_MILLISECOND)
#define OFFER_INTERVAL_NS (5 * SONDE_MILLISECOND)
#define LATE_NS (2 * SONDE_MILLISECOND)
#define SURVEY_INTERVAL_NS (200 * SONDE_MILLISECOND)

/// The most that events may take while the worker is busy. It holds as much again.
enum { MAX_QUEUED_BYTES = 32 << 20 };
enum { SIGNAL_WATCH, LINE_WATCH };

static int64_t tick_of(const struct sonde_pump *pump)
{
	return pump->is_idle ? TICK_NS : SONDE_MIN(pump->engine->drain_interval_ns, TICK_NS);
}

/// Sleeps until a drain is due. False if the recording should stop.
static bool wait_for_events(struct sonde_pump *pump)
{
	struct sonde_control *control = pump->control;
	struct pollfd *watches = pump->watches.items;
	int64_t left_ns = pump->deadline_ns - sonde_monotonic_ns();
	if (left_ns <= 0 || sonde_worker_has_failed(pump->worker))
		return false;
	watches[LINE_WATCH].fd = control->line_fd;
	struct timespec timeout = { 0, SONDE_MIN(left_ns, tick_of(pump)) };
	if (ppoll(watches, pump->watches.count, &timeout, NULL) <= 0)
		return true;
	if (watches[LINE_WATCH].revents)
		sonde_control_handle_line(control);
	if (watches[SIGNAL_WATCH].revents)
		sonde_control_handle_signal(control);
	return !control->is_asked_to_stop && !control->child.has_ended;
}

static bool take_turn(void *context)
{
	struct sonde_pump *pump = context;
	int64_t now_ns = sonde_monotonic_ns();
	size_t size_before = pump->events.size;
	pump->engine->type->drain(pump->engine, &pump->events, MAX_QUEUED_BYTES);
	pump->is_idle = pump->events.size == size_before;
	if (now_ns >= pump->next_survey_ns) {
		pump->engine->type->count_losses(pump->engine, &pump->events, false);
		pump->next_survey_ns = now_ns + SURVEY_INTERVAL_NS;
	}
	// Waking the worker for every few samples would cost more than their unwinding.
	if (now_ns >= pump->next_offer_ns) {
		sonde_worker_offer(pump->worker, &pump->events, now_ns);
		pump->next_offer_ns = now_ns + OFFER_INTERVAL_NS;
	}
	return false;
}

void sonde_pump_run(struct sonde_pump *pump, int64_t duration_ns, size_t standby_threads)
{
	sonde_vector_push(&pump->watches, (struct pollfd){ pump->control->signal_fd, POLLIN });
	sonde_vector_push(&pump->watches, (struct pollfd){ pump->control->line_fd, POLLIN });
	sonde_vector_each(fd, &pump->engine->fds)
		sonde_vector_push(&pump->watches, (struct pollfd){ *fd, POLLIN });
	sonde_events_prepare(&pump->events);
	pump->deadline_ns = duration_ns ? sonde_monotonic_ns() + duration_ns : INT64_MAX;
	SONDE_AUTO(sonde_standby) standby = sonde_standby_create(standby_threads, take_turn, pump);
	sonde_prefer_low_latency();
	int64_t next_look_ns = 0, due_ns = sonde_monotonic_ns() + TICK_NS;
	while (wait_for_events(pump)) {
		sonde_standby_take_turn(standby);
		sonde_worker_wake(pump->worker);
		int64_t now_ns = sonde_monotonic_ns();
		if (now_ns > due_ns + LATE_NS && !sonde_claim_real_time())
			sonde_standby_alert(standby);
		due_ns = now_ns + tick_of(pump);
		if (now_ns < next_look_ns)
			continue;
		if (!sonde_control_is_any_target_running(pump->control))
			break;
		next_look_ns = now_ns + SURVEY_INTERVAL_NS / 2;
	}
}

void sonde_pump_deinit(struct sonde_pump *pump)
{
	sonde_buffer_deinit(&pump->events);
	sonde_vector_deinit(&pump->watches);
}
