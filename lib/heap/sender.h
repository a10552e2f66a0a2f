// heap/sender.h: hands records to the recorder. It takes no lock that can be waited for without
// end, allocates nothing and leaves errno alone.
#pragma once
#include "lanes.h"
#include "linkage.h"
#include <stdbool.h>

/// Call it once, on the first thread.
void sender_connect(void);
/// NULL unless there is a recorder.
struct sonde_heap_lanes *sender_lanes(void);
/// The dynamic loader may have loaded a library.
void sender_note_loading(void);
int64_t sender_now_ns(void);
/// Adds the thread, its stack and, unless it has one, the time. False if the record was dropped.
bool sender_send(struct sonde_heap_record record);
