// formats/task_table.h: a profile's processes and threads by their numbers, for formats in which a
// number means one task throughout. Either number may be SONDE_NO_NUMBER.
#pragma once
#include "profile/profile.h"

/// Set `profile`, and leave the rest zero.
struct sonde_task_table {
	struct sonde_profile *profile;
	struct sonde_index processes, threads;
};

/// Each adds the task if it is new. With no number at all the id is 0.
uint32_t sonde_task_table_process(struct sonde_task_table *table, int64_t pid);
uint32_t sonde_task_table_thread(struct sonde_task_table *table, int64_t pid, int64_t tid);
void sonde_task_table_deinit(struct sonde_task_table *table);
