#include "record/cgroups.h"
#include "base/lists.h"
#include "base/text.h"
#include "record/containers.h"
#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>

enum { CONTAINER_ID_LENGTH = 64, LEAST_ID_PREFIX = 4 };

struct folders {
	struct sonde_words list;
};

static void folders_deinit(struct folders *folders)
{
	sonde_vector_each(folder, &folders->list)
		free((char *)*folder);
	sonde_vector_deinit(&folders->list);
}

/// The roots of the hierarchies. Those that perf events can follow come first.
static struct folders find_hierarchies(void)
{
	struct folders roots = { 0 };
	for (int rank = 0; rank < 3; rank++) {
		FILE *mounts = setmntent("/proc/self/mounts", "re");
		for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
			bool is_first_version = strcmp(mount->mnt_type, "cgroup") == 0;
			if (is_first_version ? rank == (hasmntopt(mount, "perf_event") ? 0 : 2)
					     : rank == 1 && strcmp(mount->mnt_type, "cgroup2") == 0)
				sonde_vector_push(&roots.list, sonde_strdup(mount->mnt_dir));
		}
		if (mounts)
			endmntent(mounts);
	}
	return roots;
}

static bool is_group(const char *folder)
{
	SONDE_AUTO_FREE char *members = sonde_format("%s/cgroup.procs", folder);
	struct statfs status;
	return statfs(members, &status) == 0 &&
	       (status.f_type == CGROUP2_SUPER_MAGIC || status.f_type == CGROUP_SUPER_MAGIC);
}

static void add_children(struct folders *folders, const char *parent)
{
	DIR *listing = opendir(parent);
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			sonde_vector_push(&folders->list,
					  sonde_format("%s/%s", parent, entry->d_name));
	if (listing)
		closedir(listing);
}

/// The folder and all below it, the shallower first.
static struct folders list_tree(const char *root)
{
	struct folders tree = { 0 };
	sonde_vector_push(&tree.list, sonde_strdup(root));
	for (size_t i = 0; i < tree.list.count; i++)
		add_children(&tree, tree.list.items[i]);
	return tree;
}

bool sonde_cgroup_list_processes(const char *folder, struct sonde_tids *pids)
{
	SONDE_SCOPED(folders) tree = list_tree(folder);
	sonde_vector_each(group, &tree.list) {
		SONDE_AUTO_FREE char *members = sonde_proc_read("%s/cgroup.procs", *group);
		for (char *rest = members, *line; (line = strsep(&rest, "\n"));)
			if (atoi(line) > 0) // those of other pid namespaces read as 0
				sonde_vector_push(pids, atoi(line));
	}
	return is_group(folder);
}

struct sonde_error *sonde_cgroup_by_path(const char *path, char **ret)
{
	if (is_group(path) && (*ret = realpath(path, NULL)))
		return NULL;
	SONDE_SCOPED(folders) roots = find_hierarchies();
	sonde_vector_each(root, &roots.list) {
		SONDE_AUTO_FREE char *folder = sonde_format("%s/%s", *root, path);
		if (path[0] && is_group(folder) && (*ret = realpath(folder, NULL)))
			return NULL;
	}
	return sonde_error_advise(sonde_error_new("there is no cgroup '%s'", path),
				  "A process's own is shown by: cat /proc/PID/cgroup");
}

static size_t depth_of(const char *folder)
{
	size_t depth = 0;
	for (; *folder; folder++)
		depth += *folder == '/';
	return depth;
}

/// In the first hierarchy that has any, the groups whose names pass the test. Those inside one of
/// them are left out.
static struct folders search(bool (*is_wanted)(const char *name, const char *key), const char *key)
{
	struct folders found = { 0 };
	SONDE_SCOPED(folders) roots = find_hierarchies();
	for (size_t i = 0; i < roots.list.count && found.list.count == 0; i++) {
		SONDE_SCOPED(folders) waiting = { 0 };
		add_children(&waiting, roots.list.items[i]);
		for (size_t next = 0; next < waiting.list.count; next++) {
			const char *folder = waiting.list.items[next];
			if (is_wanted(strrchr(folder, '/') + 1, key))
				sonde_vector_push(&found.list, sonde_strdup(folder));
			else
				add_children(&waiting, folder);
		}
	}
	return found;
}

static struct sonde_error *ambiguity(const char *kind, const char *name,
				     const struct folders *found)
{
	struct sonde_error *error =
		sonde_error_new("more than one %s is '%s'; choose one with --cgroup:", kind, name);
	sonde_vector_each(folder, &found->list)
		error = sonde_error_advise(error, "  %s", *folder);
	return error;
}

/// systemd puts "_" before names that could clash with the kernel's files.
static bool is_unit(const char *name, const char *unit)
{
	return strcmp(name + (name[0] == '_'), unit) == 0;
}

struct sonde_error *sonde_cgroup_of_unit(const char *unit, char **ret)
{
	static const char *const endings[] = { ".service", ".scope", ".slice", ".socket",
					       ".mount" };
	bool has_ending = false;
	for (size_t i = 0; i < SONDE_COUNT(endings); i++)
		has_ending |= sonde_ends_with(unit, endings[i]);
	SONDE_AUTO_FREE char *name = sonde_format("%s%s", unit, has_ending ? "" : endings[0]);
	SONDE_SCOPED(folders) found = search(is_unit, name);
	if (found.list.count == 0)
		return sonde_error_advise(sonde_error_new("the unit %s is not running", name),
					  "See which are: systemctl list-units --state=running");
	// The system's own lies higher than a user's or a container's.
	if (found.list.count > 1 && depth_of(found.list.items[0]) == depth_of(found.list.items[1]))
		return ambiguity("unit", name, &found);
	*ret = sonde_strdup(found.list.items[0]);
	return NULL;
}

/// Engines name a container's group by its id, alone or as in "docker-ID.scope". Podman's monitor
/// has a group with that id too.
static bool is_container(const char *name, const char *id_start)
{
	const char *dash = strrchr(name, '-'), *id = dash ? dash + 1 : name;
	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH &&
	       sonde_starts_with(id, id_start) && !strstr(name, "conmon");
}

struct sonde_error *sonde_cgroup_of_container(const char *container, char **ret)
{
	SONDE_AUTO_FREE char *id = NULL;
	SONDE_AUTO(sonde_error) unknown = sonde_container_id(container, &id);
	if (unknown && strlen(container) < LEAST_ID_PREFIX)
		return SONDE_MOVE(unknown);
	SONDE_SCOPED(folders) found = search(is_container, id ?: container);
	if (found.list.count > 1)
		return ambiguity("container", container, &found);
	if (found.list.count == 0)
		return SONDE_MOVE(unknown)
			       ?: sonde_error_advise(
					  sonde_error_new("the container '%s' has no cgroup here",
							  container),
					  "It may have stopped, or run on another machine or without cgroups. Its processes can be named with -p.");
	*ret = sonde_strdup(found.list.items[0]);
	return NULL;
}
