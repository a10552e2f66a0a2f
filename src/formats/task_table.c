#include "formats/task_table.h"
#include "profile/builder.h"

struct key {
	const struct sonde_profile *profile;
	int64_t pid, tid;
};

static bool process_matches(const void *key, uint32_t id)
{
	const struct key *wanted = key;
	return wanted->profile->processes.items[id].pid == wanted->pid;
}

static bool thread_matches(const void *key, uint32_t id)
{
	const struct key *wanted = key;
	const struct sonde_thread *thread = &wanted->profile->threads.items[id];
	return thread->tid == wanted->tid && process_matches(key, thread->process);
}

uint32_t sonde_task_table_process(struct sonde_task_table *table, int64_t pid)
{
	if (pid == SONDE_NO_NUMBER)
		return 0;
	uint32_t new_id = (uint32_t)table->profile->processes.count;
	uint32_t id =
		sonde_index_intern(&table->processes, sonde_hash_u64((uint64_t)pid),
				   process_matches, &(struct key){ table->profile, pid }, new_id);
	return id == new_id ? sonde_profile_add_process(table->profile, pid) : id;
}

uint32_t sonde_task_table_thread(struct sonde_task_table *table, int64_t pid, int64_t tid)
{
	if (pid == SONDE_NO_NUMBER && tid == SONDE_NO_NUMBER)
		return 0;
	uint64_t hash = sonde_hash_u64(sonde_hash_u64((uint64_t)pid) + (uint64_t)tid);
	uint32_t new_id = (uint32_t)table->profile->threads.count;
	uint32_t id = sonde_index_intern(&table->threads, hash, thread_matches,
					 &(struct key){ table->profile, pid, tid }, new_id);
	if (id != new_id)
		return id;
	return sonde_profile_add_thread(table->profile, sonde_task_table_process(table, pid), tid);
}

void sonde_task_table_deinit(struct sonde_task_table *table)
{
	sonde_index_deinit(&table->processes);
	sonde_index_deinit(&table->threads);
}
