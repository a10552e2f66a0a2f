#include "formats/perf_data/machine.h"
#include "base/text.h"
#include "profile/builder.h"
#include <sys/sysmacros.h>

/// The meaning of a record's `misc` bits depends on its type.
enum { MMAP_DATA = 1 << 13, COMM_EXEC = 1 << 13, FORK_MADE_UP = 1 << 13, MMAP_BUILD_ID = 1 << 14 };
enum { MAX_BUILD_ID_SIZE = 20 };

void sonde_perf_machine_init(struct sonde_perf_machine *machine, struct sonde_profile *profile)
{
	*machine = (struct sonde_perf_machine){
		.profile = profile,
		.metrics.leaves.profile = profile,
		.tasks.profile = profile,
		.unknown_user = sonde_binary_create_absent(SONDE_BINARY_FILE, "", "",
							   "the address lies in no known file"),
		.unknown_kernel =
			sonde_binary_create_absent(SONDE_BINARY_KERNEL, "[unknown kernel code]", "",
						   "the recording maps nothing there"),
		.stacks = { .profile = profile, .namer = sonde_namer_create(profile) },
	};
}

static enum sonde_cpu_mode mode_of(const struct sonde_perf_record *record)
{
	static const enum sonde_cpu_mode modes[SONDE_PERF_MODE_MASK + 1] = {
		SONDE_CPU_MODE_UNKNOWN,	   SONDE_CPU_MODE_KERNEL,	SONDE_CPU_MODE_USER,
		SONDE_CPU_MODE_HYPERVISOR, SONDE_CPU_MODE_GUEST_KERNEL, SONDE_CPU_MODE_GUEST_USER,
	};
	return modes[record->misc & SONDE_PERF_MODE_MASK];
}

static struct sonde_task_id read_task(struct sonde_cursor *in)
{
	int32_t pid = (int32_t)sonde_cursor_le32(in);
	return (struct sonde_task_id){ pid, (int32_t)sonde_cursor_le32(in) };
}

static void read_identity(struct sonde_cursor in, uint16_t misc, struct sonde_buffer *build_id,
			  struct sonde_perf_mapping *map)
{
	if (!(misc & MMAP_BUILD_ID)) {
		uint32_t major = sonde_cursor_le32(&in), minor = sonde_cursor_le32(&in);
		map->device = makedev(major, minor);
		map->inode = sonde_cursor_le64(&in);
		return;
	}
	size_t size = sonde_cursor_le32(&in) & 0xff;
	const uint8_t *bytes = sonde_cursor_bytes(&in, size);
	sonde_buffer_add_hex(build_id, bytes, bytes ? size : 0);
}

static bool apply_map(struct sonde_perf_machine *machine, const struct sonde_perf_record *record,
		      int64_t time_ns)
{
	static const char deleted[] = " (deleted)";
	struct sonde_cursor in = sonde_perf_record_body(record);
	struct sonde_task_id task = read_task(&in);
	struct sonde_perf_mapping map = { .time_ns = time_ns };
	map.start_avma = sonde_cursor_le64(&in);
	map.size = sonde_cursor_le64(&in);
	map.size = SONDE_MIN(map.size, UINT64_MAX - map.start_avma);
	map.file_offset = sonde_cursor_le64(&in);
	SONDE_SCOPED(sonde_buffer) build_id = { 0 };
	if (record->type == SONDE_PERF_MMAP2) {
		read_identity(sonde_cursor_take(&in, 4 + MAX_BUILD_ID_SIZE), record->misc,
			      &build_id, &map);
		sonde_cursor_skip(&in, 8); // protection, flags
	}
	SONDE_AUTO_FREE char *path = sonde_strdup(sonde_cursor_cstr(&in));
	if (in.failed || record->misc & MMAP_DATA)
		return !in.failed;
	if (sonde_ends_with(path, deleted))
		path[strlen(path) - strlen(deleted)] = 0;
	map.path = path;
	map.build_id = sonde_buffer_text(&build_id);
	if (mode_of(record) == SONDE_CPU_MODE_KERNEL) {
		struct sonde_mapping mapping = { map.start_avma, map.start_avma + map.size };
		mapping.binary =
			sonde_perf_binaries_find_kernel(&machine->binaries, map, &mapping.bias);
		sonde_address_space_map(&machine->kernel, mapping);
	} else if (mode_of(record) < SONDE_CPU_MODE_HYPERVISOR) {
		sonde_tasks_map(&machine->tasks, task.pid, map.start_avma, map.size,
				map.file_offset, sonde_perf_binaries_find(&machine->binaries, map));
	}
	return true;
}

static bool apply_name(struct sonde_perf_machine *machine, const struct sonde_perf_record *record,
		       int64_t time_ns)
{
	struct sonde_cursor in = sonde_perf_record_body(record);
	struct sonde_task_id task = read_task(&in);
	const char *name = sonde_cursor_cstr(&in);
	if (in.failed)
		return false;
	if (record->misc & COMM_EXEC) {
		sonde_tasks_exec(&machine->tasks, time_ns ?: SONDE_NO_TIME, task, name);
		return true;
	}
	sonde_tasks_rename(&machine->tasks, task, name);
	// Old kernels do not tell an exec from a new name, and perf lists running tasks at time 0.
	bool marks_execs = false;
	sonde_vector_each(event, &machine->events.list)
		marks_execs |= event->marks_execs;
	if (task.pid == task.tid && (!marks_execs || time_ns == 0)) {
		uint32_t id = sonde_tasks_thread(&machine->tasks, task);
		const struct sonde_thread *thread = &machine->profile->threads.items[id];
		machine->profile->processes.items[thread->process].name = thread->name;
	}
	return true;
}

static bool apply_fork_or_exit(struct sonde_perf_machine *machine,
			       const struct sonde_perf_record *record, int64_t time_ns)
{
	struct sonde_cursor in = sonde_perf_record_body(record);
	// Both pids come first, then both tids.
	struct sonde_task_id pids = read_task(&in), tids = read_task(&in);
	struct sonde_task_id child = { pids.pid, tids.pid }, parent = { pids.tid, tids.tid };
	if (in.failed)
		return false;
	// Without times, a task's end may come before its last samples.
	if (record->type == SONDE_PERF_EXIT && time_ns)
		sonde_tasks_exit(&machine->tasks, time_ns, child);
	else if (record->type == SONDE_PERF_FORK && !(record->misc & FORK_MADE_UP))
		sonde_tasks_fork(&machine->tasks, time_ns ?: SONDE_NO_TIME, parent, child);
	return true;
}

static void add_metric(struct sonde_perf_machine *machine, struct sonde_perf_event *event)
{
	if (!event->has_metric)
		event->metric = sonde_perf_metrics_add_event(&machine->metrics, event->name);
	event->has_metric = true;
}

/// The first CPU event is counted, whichever fires first. Others get a metric once they fire.
static void add_metrics(struct sonde_perf_machine *machine, struct sonde_perf_event *fired)
{
	sonde_vector_each(event, &machine->events.list) {
		// On a hybrid CPU, events are named "cpu_atom/cycles/", and a kind of core may go
		// unused.
		if (sonde_perf_is_cpu_event(event->name) &&
		    !sonde_starts_with(event->name, "cpu_")) {
			add_metric(machine, event);
			break;
		}
	}
	add_metric(machine, fired);
}

static bool apply_sample(struct sonde_perf_machine *machine, const struct sonde_perf_record *record)
{
	struct sonde_perf_event *event = sonde_perf_events_find(&machine->events, record);
	struct sonde_perf_sample parsed;
	if (!event || !sonde_perf_parse_sample(event, record, &parsed))
		return false;
	if (!event->has_metric)
		add_metrics(machine, event);
	struct sonde_sample *sample = &machine->sample;
	sample->time_ns = parsed.time_ns;
	sample->cpu = parsed.cpu;
	sample->cpu_mode = mode_of(record);
	sample->thread = sonde_tasks_thread(&machine->tasks, parsed.task);
	if (parsed.task.tid == 0 && machine->profile->threads.items[sample->thread].name == 0)
		sonde_tasks_rename(&machine->tasks, parsed.task, "swapper");
	const char *cause =
		sonde_perf_find_frames(machine, event, &parsed, sample->thread, sample->cpu_mode);
	sample->stack = sonde_stacks_store(&machine->stacks, &machine->frames, cause != NULL);
	sample->unwind_error = sonde_profile_string(machine->profile, cause);
	sonde_perf_metrics_add_sample(&machine->metrics, event->metric, parsed.period, sample);
	return true;
}

static bool add_loss(struct sonde_cursor in, int64_t *total)
{
	uint64_t count = sonde_cursor_le64(&in);
	*total = sonde_saturating_add(*total, (int64_t)SONDE_MIN(count, INT64_MAX));
	return !in.failed;
}

bool sonde_perf_machine_apply(struct sonde_perf_machine *machine,
			      const struct sonde_perf_record *record, int64_t time_ns)
{
	switch (record->type) {
	case SONDE_PERF_SAMPLE:
		return apply_sample(machine, record);
	case SONDE_PERF_MMAP:
	case SONDE_PERF_MMAP2:
		return apply_map(machine, record, time_ns);
	case SONDE_PERF_COMM:
		return apply_name(machine, record, time_ns);
	case SONDE_PERF_FORK:
	case SONDE_PERF_EXIT:
		return apply_fork_or_exit(machine, record, time_ns);
	case SONDE_PERF_LOST:
		return add_loss(sonde_cursor_from(sonde_perf_record_body(record), 8),
				&machine->lost_records);
	case SONDE_PERF_LOST_SAMPLES:
		return add_loss(sonde_perf_record_body(record), &machine->lost_samples);
	default:
		return true;
	}
}

void sonde_perf_machine_finish(struct sonde_perf_machine *machine, struct sonde_notices notices)
{
	sonde_namer_finish(machine->stacks.namer);
	sonde_perf_metrics_finish(&machine->metrics, notices);
	int64_t lost = SONDE_MAX(machine->lost_records, machine->lost_samples);
	if (lost > 0)
		*sonde_perf_lost_samples(machine->profile) = lost;
}

void sonde_perf_machine_deinit(struct sonde_perf_machine *machine)
{
	sonde_namer_destroy(machine->stacks.namer);
	sonde_stacks_deinit(&machine->stacks);
	sonde_vector_deinit(&machine->frames);
	sonde_binary_destroy(machine->unknown_user);
	sonde_binary_destroy(machine->unknown_kernel);
	sonde_address_space_deinit(&machine->kernel);
	sonde_tasks_deinit(&machine->tasks);
	sonde_perf_metrics_deinit(&machine->metrics);
	sonde_perf_binaries_deinit(&machine->binaries);
	sonde_perf_events_deinit(&machine->events);
}
