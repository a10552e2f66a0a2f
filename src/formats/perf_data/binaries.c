#include "formats/perf_data/binaries.h"
#include "base/clock.h"
#include "base/text.h"
#include "symbols/build_id.h"
#include "symbols/symbolizer.h"
#include "unwind/origins.h"
#include <inttypes.h>
#include <sys/utsname.h>

static const char kernel_name[] = "[kernel.kallsyms]", kallsyms_path[] = "/proc/kallsyms";

static uint32_t key_of(struct sonde_perf_binaries *binaries, const char *text)
{
	return sonde_strings_intern(&binaries->keys, text, strlen(text));
}

void sonde_perf_binaries_expect(struct sonde_perf_binaries *binaries, const char *path,
				const char *build_id)
{
	uint32_t key = key_of(binaries, path);
	sonde_map_set(&binaries->build_ids, key, key_of(binaries, build_id));
}

static const char *expected_build_id(struct sonde_perf_binaries *binaries, const char *path)
{
	uint32_t id = sonde_map_get(&binaries->build_ids, key_of(binaries, path));
	return sonde_strings_get(&binaries->keys, id).text;
}

static bool is_this_machine(const struct sonde_perf_binaries *binaries)
{
	struct utsname here;
	return binaries->host && binaries->release && uname(&here) == 0 &&
	       strcmp(binaries->host, here.nodename) == 0 &&
	       strcmp(binaries->release, here.release) == 0;
}

/// Inode numbers are reused at once, so the file must also be older than its mapping.
static bool is_mapped_inode(const struct sonde_perf_binaries *binaries,
			    const struct sonde_perf_mapping *mapping, const struct stat *status)
{
	int64_t latest_ns = binaries->written_unix_ns ?: INT64_MAX;
	// perf's clock is close to the monotonic one. After a reboot this gives too late a time,
	// and the recording's own age has to do.
	int64_t mapped_ns = sonde_saturating_add(
		mapping->time_ns, sonde_unix_ns() - sonde_monotonic_ns() + SONDE_SECOND);
	if (mapping->time_ns > 0)
		latest_ns = SONDE_MIN(latest_ns, mapped_ns);
	// An unfinished file does not name its machine. Devices alone would not do, since overlayfs
	// and btrfs report them differently in different places.
	bool is_here =
		binaries->host ? is_this_machine(binaries) : status->st_dev == mapping->device;
	return is_here && status->st_ino == mapping->inode &&
	       sonde_is_unchanged_since(status, latest_ns);
}

static struct sonde_elf *open_at_path(const struct sonde_perf_binaries *binaries,
				      const struct sonde_perf_mapping *mapping,
				      const char **problem)
{
	struct stat status;
	SONDE_AUTO(sonde_elf) elf = sonde_open_regular_elf(mapping->path, &status, problem);
	if (!elf)
		return NULL;
	if (mapping->build_id[0]
		    ? sonde_is_same_build(sonde_elf_info(elf)->build_id, mapping->build_id)
		    : is_mapped_inode(binaries, mapping, &status))
		return SONDE_MOVE(elf);
	*problem = mapping->build_id[0]
			   ? "the file here is another build"
			   : "no build id was recorded, and the file here may be another";
	return NULL;
}

static struct sonde_elf *open_in_cache(const char *build_id)
{
	static const char *const endings[] = { "/elf", "/vdso", "" };
	const char *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME"), *unused;
	for (size_t i = 0; i < SONDE_COUNT(endings) && (folder || home) && build_id[0]; i++) {
		SONDE_AUTO_FREE char *path =
			sonde_format("%s%s/.build-id/%.2s/%s%s", folder ?: home,
				     folder ? "" : "/.debug", build_id, build_id + 2, endings[i]);
		struct stat status;
		SONDE_AUTO(sonde_elf) elf = sonde_open_regular_elf(path, &status, &unused);
		if (elf && sonde_is_same_build(sonde_elf_info(elf)->build_id, build_id))
			return SONDE_MOVE(elf);
	}
	return NULL;
}

static struct sonde_elf *open_in_store(const struct sonde_symbol_store *store, const char *build_id)
{
	const char *path = sonde_symbol_store_find(store, build_id, SONDE_STORED_CODE);
	SONDE_AUTO(sonde_elf) elf = path ? sonde_elf_open_regular(path) : NULL;
	return elf && sonde_is_same_build(sonde_elf_info(elf)->build_id, build_id) ? SONDE_MOVE(elf)
										   : NULL;
}

static struct sonde_elf *open_vdso(const struct sonde_perf_binaries *binaries,
				   const struct sonde_perf_mapping *mapping)
{
	SONDE_AUTO(sonde_elf) elf = sonde_own_vdso();
	bool is_same =
		elf && (mapping->build_id[0] ? sonde_is_same_build(sonde_elf_info(elf)->build_id,
								   mapping->build_id)
					     : is_this_machine(binaries));
	return is_same ? SONDE_MOVE(elf) : NULL;
}

static struct sonde_binary *open_binary(const struct sonde_perf_binaries *binaries,
					const struct sonde_perf_mapping *mapping)
{
	bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
	bool is_memory = sonde_is_anonymous_mapping(mapping->path) ||
			 (sonde_starts_with(mapping->path, "/memfd:") && !mapping->build_id[0]);
	if (is_memory && !is_vdso)
		return sonde_binary_create_jit();
	// What perf lists for the vDSO is the 64-bit one.
	if (is_vdso && mapping->start_avma <= UINT32_MAX)
		return sonde_binary_create_absent(SONDE_BINARY_FILE, mapping->path, "",
						  "the vDSO of 32-bit programs is not read");
	const char *problem =
		is_vdso ? "it is another kernel's" : "the file is not on this machine";
	struct sonde_elf *elf =
		is_vdso ? open_vdso(binaries, mapping) : open_at_path(binaries, mapping, &problem);
	elf = elf ?: open_in_store(binaries->search.store, mapping->build_id);
	elf = elf ?: open_in_cache(mapping->build_id);
	return elf ? sonde_binary_create(mapping->path, elf, &binaries->search)
		   : sonde_binary_create_absent(SONDE_BINARY_FILE, mapping->path, mapping->build_id,
						problem);
}

/// Takes over `key`.
static struct sonde_binary **slot_for(struct sonde_perf_binaries *binaries, char *key)
{
	SONDE_AUTO_FREE char *owned = key;
	uint32_t id = key_of(binaries, owned);
	sonde_vector_extend(&binaries->by_key, (size_t)id + 1);
	return &binaries->by_key.items[id];
}

struct sonde_binary *sonde_perf_binaries_find(struct sonde_perf_binaries *binaries,
					      struct sonde_perf_mapping mapping)
{
	if (!mapping.build_id[0])
		mapping.build_id = expected_build_id(binaries, mapping.path);
	struct sonde_binary **slot = slot_for(
		binaries, sonde_format("%s %" PRIx64 " %d %s", mapping.build_id, mapping.inode,
				       mapping.start_avma <= UINT32_MAX, mapping.path));
	if (!*slot)
		*slot = open_binary(binaries, &mapping);
	return *slot;
}

static bool is_running_kernel(const char *build_id)
{
	SONDE_AUTO_FREE char *running = sonde_kernel_build_id();
	return sonde_is_same_build(running, build_id);
}

/// Why the running kernel's list cannot name the recorded one, or NULL.
static const char *kernel_problem(const struct sonde_perf_binaries *binaries, const char *build_id,
				  uint64_t recorded_base)
{
	if (build_id[0] ? !is_running_kernel(build_id) : !is_this_machine(binaries))
		return "another kernel is running here";
	uint64_t base = sonde_kernel_base(kallsyms_path);
	if (base == 0 || recorded_base == 0)
		return "the kernel hides its addresses (run as root)";
	// Only on x86-64 is perf's reference known to be the first instruction.
	bool may_move = build_id[0] && binaries->arch && strcmp(binaries->arch, "x86_64") == 0;
	return base == recorded_base || may_move ? NULL : "the kernel has moved since";
}

struct sonde_binary *sonde_perf_binaries_find_kernel(struct sonde_perf_binaries *binaries,
						     struct sonde_perf_mapping mapping,
						     uint64_t *ret_bias)
{
	bool is_core = sonde_starts_with(mapping.path, kernel_name);
	// The core's offset is the address of the symbol that ends its name, such as _text.
	*ret_bias = is_core ? mapping.file_offset : mapping.start_avma;
	if (!mapping.build_id[0])
		mapping.build_id =
			expected_build_id(binaries, is_core ? kernel_name : mapping.path);
	struct sonde_binary **slot =
		slot_for(binaries, sonde_format("kernel %" PRIx64 " %s", *ret_bias, mapping.path));
	if (*slot)
		return *slot;
	const char *problem = is_core ? kernel_problem(binaries, mapping.build_id, *ret_bias)
				      : "kernel modules in perf.data are not named";
	*slot = sonde_binary_create_absent(SONDE_BINARY_KERNEL, is_core ? "[kernel]" : mapping.path,
					   mapping.build_id, problem ?: "");
	(*slot)->kallsyms_path = problem ? NULL : kallsyms_path;
	return *slot;
}

void sonde_perf_binaries_deinit(struct sonde_perf_binaries *binaries)
{
	sonde_vector_each(binary, &binaries->by_key)
		sonde_binary_guard(binary);
	sonde_vector_deinit(&binaries->by_key);
	sonde_map_deinit(&binaries->build_ids);
	sonde_strings_deinit(&binaries->keys);
}
