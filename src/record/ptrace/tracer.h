// record/ptrace/tracer.h: a thread that traces others. The kernel ties a traced thread to one
// tracer thread, and lets it go without waking it when that ends, in whatever way. So nothing here
// detaches from a sleeper: the tracer just returns.
#pragma once
#include "record/ptrace/calls.h"
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/// All zeros is one that has not started.
struct sonde_tracer {
	pthread_t thread;
	int32_t tid;
	void (*run)(void *context);
	void *context;
	/// It breaks the thread out of its wait.
	timer_t alarm;
	int64_t alarm_ns;
	atomic_bool has_alarm, is_roused, must_end;
	bool is_started;
};

#define SONDE_TRACER_FOREVER (INT64_MAX / 2)

enum sonde_stop_kind {
	/// No thread has stopped: the time is up, or the tracer was roused.
	SONDE_STOP_NONE,
	/// No thread is traced.
	SONDE_STOP_NOBODY,
	/// It is a zombie.
	SONDE_STOP_ENDED,
	/// For a signal that is about to be delivered.
	SONDE_STOP_SIGNAL,
	/// For job control, with the rest of its process.
	SONDE_STOP_GROUP,
	/// For PTRACE_INTERRUPT, at birth, or after SIGCONT.
	SONDE_STOP_TRAP,
	/// At either end of a system call.
	SONDE_STOP_CALL,
	SONDE_STOP_CLONE,
	SONDE_STOP_EXEC,
	SONDE_STOP_EXIT,
};

struct sonde_stop {
	enum sonde_stop_kind kind;
	int32_t tid;
	int signal;
};

/// Returns 0 or an errno value.
int sonde_tracer_start(struct sonde_tracer *tracer, void (*run)(void *context), void *context);
/// Ends the tracer's present or next wait. Any thread may call it.
void sonde_tracer_rouse(struct sonde_tracer *tracer);
/// Sets `must_end`, and rouses it.
void sonde_tracer_dismiss(struct sonde_tracer *tracer);
/// Dismisses it and waits. It is then all zeros again.
void sonde_tracer_join(struct sonde_tracer *tracer);

// The rest are for the tracer's own thread.

/// Traces a thread without stopping it. `options` are PTRACE_O_ flags. Returns 0 or an errno value:
/// EAGAIN if an exec is in the way, which may itself be waiting for this tracer. The thread may
/// then have been seized after all.
int sonde_tracer_seize(struct sonde_tracer *tracer, int32_t tid, unsigned long options);
/// The stop must be dealt with before the next call. With `until_ns` 0 it does not wait.
struct sonde_stop sonde_tracer_wait(struct sonde_tracer *tracer, int64_t until_ns);
/// Waits without looking for stops.
void sonde_tracer_rest(struct sonde_tracer *tracer, int64_t until_ns);
/// Lets the thread do what it would have done untraced.
void sonde_stop_pass(struct sonde_stop stop, struct sonde_restart *restart);
/// ptrace() with numbers for arguments. False with errno set if it failed.
bool sonde_ptrace(int request, int32_t tid, uintptr_t address, uintptr_t data);
