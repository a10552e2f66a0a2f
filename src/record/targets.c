#include "record/targets.h"
#include "base/text.h"
#include "record/cgroups.h"
#include <unistd.h>

enum {
	/// A new process often execs or renames itself soon, so its name is read in this many
	/// surveys. After that it is read in one of each RECHECK_STEP.
	YOUTH = 50,
	RECHECK_STEP = 8,
	IS_MATCH = 1 << 16,
};

bool sonde_target_options_are_empty(const struct sonde_target_options *options)
{
	return !options->is_everything &&
	       options->pids.count + options->tids.count + options->names.count +
			       options->cgroups.count + options->units.count +
			       options->containers.count ==
		       0;
}

static struct sonde_error *add_task(struct sonde_targets *targets, int64_t id, bool is_thread)
{
	struct sonde_named_task task = { .tid = is_thread ? (int32_t)id : 0 };
	SONDE_TRY(sonde_proc_find(id, is_thread ? "thread" : "process", &task.pid));
	task.birth = sonde_proc_status_of(task.tid ?: task.pid).birth;
	sonde_vector_push(&targets->tasks, task);
	if (!targets->subject)
		targets->subject = sonde_proc_read("/proc/%d/comm", task.pid);
	return NULL;
}

static bool is_within(const char *folder, const char *outer)
{
	size_t size = strlen(outer);
	return strncmp(folder, outer, size) == 0 && (!folder[size] || folder[size] == '/');
}

static struct sonde_error *add_groups(struct sonde_targets *targets,
				      const struct sonde_words *names,
				      struct sonde_error *(*find)(const char *name, char **ret))
{
	sonde_vector_each(name, names) {
		SONDE_AUTO_FREE char *folder = NULL;
		SONDE_TRY(find(*name, &folder));
		if (!targets->subject)
			targets->subject = sonde_strdup(*name);
		size_t kept = 0;
		bool is_covered = false;
		sonde_vector_each(group, &targets->groups) {
			is_covered |= is_within(folder, group->folder);
			if (!is_covered && is_within(group->folder, folder))
				free(group->folder);
			else
				targets->groups.items[kept++] = *group;
		}
		targets->groups.count = kept;
		if (!is_covered)
			sonde_vector_push(&targets->groups,
					  (struct sonde_target_group){ SONDE_MOVE(folder) });
	}
	return NULL;
}

struct sonde_error *sonde_targets_find(const struct sonde_target_options *options,
				       struct sonde_targets *ret)
{
	*ret = (struct sonde_targets){ options };
	if (options->is_everything)
		ret->subject = sonde_strdup("all");
	sonde_vector_each(pid, &options->pids)
		SONDE_TRY(add_task(ret, *pid, false));
	sonde_vector_each(tid, &options->tids)
		SONDE_TRY(add_task(ret, *tid, true));
	SONDE_TRY(add_groups(ret, &options->containers, sonde_cgroup_of_container));
	SONDE_TRY(add_groups(ret, &options->units, sonde_cgroup_of_unit));
	SONDE_TRY(add_groups(ret, &options->cgroups, sonde_cgroup_by_path));
	if (!ret->subject)
		ret->subject = sonde_strdup(options->names.count ? options->names.items[0] : "");
	return NULL;
}

static bool matches_any(const struct sonde_words *patterns, const char *name)
{
	sonde_vector_each(pattern, patterns)
		if (name && sonde_pattern_matches(*pattern, sonde_base_name(name)))
			return true;
	return false;
}

/// The kernel keeps 15 bytes of a name, and runtimes change it, so the command counts too.
static bool has_name(int32_t pid, const struct sonde_words *patterns)
{
	SONDE_AUTO_FREE char *name = sonde_proc_read("/proc/%d/comm", pid);
	if (matches_any(patterns, name))
		return true;
	SONDE_AUTO_FREE char *command = sonde_proc_read("/proc/%d/cmdline", pid);
	return matches_any(patterns, command);
}

static void find_by_name(struct sonde_targets *targets, struct sonde_tids *members)
{
	SONDE_AUTO_FREE struct sonde_tids all = { 0 };
	sonde_proc_list_processes(&all);
	struct sonde_map named = { 0 };
	sonde_vector_each(pid, &all) {
		uint32_t state = sonde_map_get(&targets->named, (uint32_t)*pid);
		bool is_due = state < YOUTH ||
			      (targets->survey_count + (uint32_t)*pid) % RECHECK_STEP == 0;
		if (state != IS_MATCH && is_due && *pid != getpid() &&
		    has_name(*pid, &targets->options->names))
			state = IS_MATCH;
		else if (state < YOUTH)
			state = targets->survey_count == 0 ? YOUTH - 5 : state + 1;
		sonde_map_set(&named, (uint32_t)*pid, state);
		if (state == IS_MATCH)
			sonde_vector_push(members, *pid);
		targets->has_found_name |= state == IS_MATCH;
	}
	sonde_map_deinit(&targets->named);
	targets->named = named;
}

/// Whether any is left.
static bool find_in_groups(struct sonde_targets *targets, struct sonde_notices notices,
			   struct sonde_tids *members)
{
	bool has_any = false;
	sonde_vector_each(group, &targets->groups) {
		if (!group->has_vanished && !sonde_cgroup_list_processes(group->folder, members)) {
			group->has_vanished = true;
			sonde_notify(notices, "the cgroup %s is gone", group->folder);
		}
		has_any |= !group->has_vanished;
	}
	return has_any;
}

static bool is_any_task_running(struct sonde_targets *targets)
{
	sonde_vector_each(task, &targets->tasks) {
		if (!task->has_ended) {
			struct sonde_proc_status status =
				sonde_proc_status_of(task->tid ?: task->pid);
			// A main thread that has exited stays a zombie while the others run on.
			task->has_ended =
				status.birth != task->birth ||
				(status.has_exited && (task->tid || status.thread_count <= 1));
		}
		if (!task->has_ended)
			return true;
	}
	return false;
}

static void compare_members(struct sonde_targets *targets, const struct sonde_tids *members,
			    struct sonde_target_news *news)
{
	struct sonde_map now = { 0 };
	sonde_vector_each(pid, members) {
		if (*pid == getpid() || sonde_map_get(&now, (uint32_t)*pid))
			continue;
		sonde_map_set(&now, (uint32_t)*pid, 1);
		if (!sonde_map_get(&targets->members, (uint32_t)*pid))
			sonde_vector_push(&news->joined, *pid);
	}
	for (size_t i = 0; i < targets->members.capacity; i++) {
		struct sonde_map_slot slot = targets->members.slots[i];
		if (slot.value && !sonde_map_get(&now, slot.key))
			sonde_vector_push(&news->left, (int32_t)slot.key);
	}
	sonde_map_deinit(&targets->members);
	targets->members = now;
}

void sonde_targets_survey(struct sonde_targets *targets, struct sonde_notices notices,
			  struct sonde_target_news *news)
{
	const struct sonde_target_options *options = targets->options;
	SONDE_AUTO_FREE struct sonde_tids members = { 0 };
	if (options->is_everything)
		sonde_proc_list_processes(&members);
	if (options->names.count > 0)
		find_by_name(targets, &members);
	bool has_group = find_in_groups(targets, notices, &members);
	compare_members(targets, &members, news);
	targets->survey_count++;
	news->is_over = !options->is_everything && options->names.count == 0 && !has_group &&
			!is_any_task_running(targets);
}

void sonde_targets_deinit(struct sonde_targets *targets)
{
	sonde_vector_deinit(&targets->tasks);
	sonde_vector_each(group, &targets->groups)
		free(group->folder);
	sonde_vector_deinit(&targets->groups);
	free(targets->subject);
	sonde_map_deinit(&targets->members);
	sonde_map_deinit(&targets->named);
}

void sonde_target_news_deinit(struct sonde_target_news *news)
{
	sonde_vector_deinit(&news->joined);
	sonde_vector_deinit(&news->left);
}
