#include "formats/v8_log/libraries.h"
#include "base/text.h"
#include "unwind/origins.h"

bool sonde_v8_libraries_add(struct sonde_v8_libraries *libraries, const char *path, uint64_t start,
			    uint64_t end)
{
	// V8 names anonymous memory after its addresses.
	if (end <= start || path[strspn(path, "0123456789abcdef-")] == 0)
		return true;
	if (libraries->ranges.count == SONDE_V8_MAX_LIBRARIES)
		return false;
	uint32_t id = sonde_strings_intern(&libraries->paths, path, strlen(path));
	sonde_vector_push(&libraries->ranges, (struct sonde_v8_library_range){ start, end, id });
	return true;
}

/// The code segment whose last page ends where the range does, or NULL.
static const struct sonde_elf_segment *segment_for(const struct sonde_elf *elf,
						   const struct sonde_v8_library_range *range)
{
	const struct sonde_elf_info *info = sonde_elf_info(elf);
	uint64_t size = range->end - range->start;
	// Pages have 4 KiB on x86, and up to 64 KiB elsewhere.
	uint64_t page =
		sonde_arch_of(elf) == &sonde_arch_x86_64 ? 4096 : SONDE_MIN(size & -size, 65536);
	for (size_t i = 0; i < info->segment_count; i++) {
		const struct sonde_elf_segment *segment = &info->segments[i];
		if (segment->is_executable &&
		    size - (segment->file_offset + segment->file_size) < page)
			return segment;
	}
	return NULL;
}

static struct sonde_binary *open_library(const struct sonde_v8_libraries *libraries, uint32_t id)
{
	const char *path = sonde_strings_get(&libraries->paths, id).text;
	const char *problem = "the file is not on this machine";
	struct stat status;
	SONDE_AUTO(sonde_elf)
	elf = path[0] == '/' ? sonde_open_regular_elf(path, &status, &problem) : NULL;
	if (!elf)
		return sonde_binary_create_absent(SONDE_BINARY_FILE, path, "", problem);
	bool is_same = libraries->log_unix_ns == 0 ||
		       sonde_is_unchanged_since(&status, libraries->log_unix_ns);
	sonde_vector_each(range, &libraries->ranges)
		is_same &= range->path != id || segment_for(elf, range);
	return is_same ? sonde_binary_create(path, SONDE_MOVE(elf), NULL)
		       : sonde_binary_create_absent(SONDE_BINARY_FILE, path, "",
						    "the file here is not the one that ran");
}

static bool holds_version(const struct sonde_v8_libraries *libraries, uint32_t id)
{
	const struct sonde_binary *binary = libraries->binaries.items[id];
	const char *name = sonde_base_name(binary->path);
	bool may_hold_v8 = !strstr(name, ".so") || strstr(name, "node") || strstr(name, "v8");
	if (!binary->elf || !may_hold_v8 || !libraries->version)
		return false;
	struct sonde_cursor bytes = sonde_elf_all_bytes(binary->elf);
	return memmem(bytes.at, sonde_cursor_left(&bytes), libraries->version,
		      strlen(libraries->version) + 1);
}

static void open_new_libraries(struct sonde_v8_libraries *libraries)
{
	uint32_t first = (uint32_t)libraries->binaries.count ?: 1,
		 end = sonde_strings_count(&libraries->paths);
	sonde_vector_extend(&libraries->binaries, end);
	for (uint32_t id = first; id < end; id++) {
		libraries->binaries.items[id] = open_library(libraries, id);
		if (!libraries->has_sought_version && !libraries->has_version)
			libraries->has_version = holds_version(libraries, id);
	}
	libraries->has_sought_version = true;
	for (uint32_t id = first; id < end && !libraries->has_version; id++) {
		if (!libraries->binaries.items[id]->elf)
			continue;
		SONDE_AUTO(sonde_binary) doubted = libraries->binaries.items[id];
		libraries->binaries.items[id] = sonde_binary_create_absent(
			SONDE_BINARY_FILE, doubted->path, "",
			"the V8 that wrote the log is not here, so this file may differ too");
	}
}

static void map_new_ranges(struct sonde_v8_libraries *libraries)
{
	open_new_libraries(libraries);
	while (libraries->mapped_count < libraries->ranges.count) {
		const struct sonde_v8_library_range *range =
			&libraries->ranges.items[libraries->mapped_count++];
		struct sonde_binary *binary = libraries->binaries.items[range->path];
		struct sonde_mapping mapping = { range->start, range->end, range->start, binary };
		if (binary->elf) {
			const struct sonde_elf_segment *segment = segment_for(binary->elf, range);
			if (!segment)
				continue;
			mapping.start_avma += segment->file_offset;
			mapping.bias = mapping.start_avma - segment->svma;
		}
		sonde_address_space_map(&libraries->space, mapping);
	}
}

uint32_t sonde_v8_libraries_find(struct sonde_v8_libraries *libraries, uint64_t address,
				 bool is_return_address)
{
	if (libraries->mapped_count < libraries->ranges.count)
		map_new_ranges(libraries);
	const struct sonde_mapping *mapping = sonde_address_space_find(&libraries->space, address);
	if (!mapping)
		return 0;
	if (!libraries->stacks.namer)
		libraries->stacks.namer = sonde_namer_create(libraries->stacks.profile);
	struct sonde_site *site =
		sonde_binary_site(mapping->binary, address - mapping->bias, is_return_address);
	if (!site->is_plausible)
		return 0;
	return sonde_stacks_location(&libraries->stacks,
				     (struct sonde_walked_frame){ mapping->binary, site });
}

void sonde_v8_libraries_finish(struct sonde_v8_libraries *libraries)
{
	if (libraries->stacks.namer)
		sonde_namer_finish(libraries->stacks.namer);
}

void sonde_v8_libraries_deinit(struct sonde_v8_libraries *libraries)
{
	sonde_namer_guard(&libraries->stacks.namer);
	sonde_stacks_deinit(&libraries->stacks);
	sonde_vector_each(binary, &libraries->binaries)
		sonde_binary_guard(binary);
	sonde_vector_deinit(&libraries->binaries);
	sonde_vector_deinit(&libraries->ranges);
	sonde_strings_deinit(&libraries->paths);
	sonde_address_space_deinit(&libraries->space);
}
