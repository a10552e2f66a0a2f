// record/standby.h: threads that step in when one of ours is starved.
//
// The scheduler shares the CPUs out by thread. Beside a thousand busy threads, one of ours may wait
// a second for its next turn, and the rings overflow. Without the privilege to raise our priority,
// the cure is more threads: whichever is let run does a little of the work.
#pragma once
#include "base/macros.h"

struct sonde_standby;

/// `turn` does a small piece of work without blocking, and says whether more is waiting. It never
/// runs on two threads at once. With a `thread_count` of 0, only the owner takes turns.
struct sonde_standby *sonde_standby_create(size_t thread_count, bool (*turn)(void *context),
					   void *context);
void sonde_standby_destroy(struct sonde_standby *standby);
SONDE_DEFINE_AUTO(sonde_standby)

/// Has the other threads share the work for a while, since the owner is running late.
void sonde_standby_alert(struct sonde_standby *standby);
/// The owner calls this at least every 20 ms. If it falls silent, the other threads take over.
bool sonde_standby_take_turn(struct sonde_standby *standby);
