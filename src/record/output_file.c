#include "record/output_file.h"
#include "base/hash.h"
#include "base/text.h"
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int create_new(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static void add_dated_stem(struct sonde_buffer *stem, const char *subject)
{
	enum { MAX_STEM_SIZE = 40 };
	size_t start = stem->size;
	for (const char *at = sonde_base_name(subject); *at && stem->size - start < MAX_STEM_SIZE;
	     at++)
		if (isalnum((uint8_t)*at) || (stem->size > start && strchr("+-._", *at)))
			sonde_buffer_add_byte(stem, (uint8_t)*at);
	char stamp[32];
	struct tm local;
	strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S",
		 localtime_r(&(time_t){ time(NULL) }, &local));
	sonde_buffer_printf(stem, "%s-%s", stem->size > start ? "" : "profile", stamp);
}

static void add_safe_stem(struct sonde_buffer *stem, const char *name)
{
	enum { MAX_STEM_SIZE = 128, HASH_SIZE = 17 };
	size_t size = strlen(name), kept = size > MAX_STEM_SIZE ? MAX_STEM_SIZE - HASH_SIZE : size;
	for (size_t i = 0; i < kept; i++) {
		bool is_safe = isalnum((uint8_t)name[i]) || (i > 0 && strchr("+-.", name[i]));
		sonde_buffer_add_byte(stem, is_safe ? (uint8_t)name[i] : '_');
	}
	if (kept < size)
		sonde_buffer_printf(stem, "-%016" PRIx64, (uint64_t)XXH64(name, size, 0));
}

char *sonde_companion_path(const char *capture)
{
	return sonde_format("%.*s.json.gz", (int)(strlen(capture) - strlen(".sonde")), capture);
}

static void create_numbered(const char *stem, struct sonde_output_file *file)
{
	for (int number = 1;; number++) {
		free(file->path);
		file->path = number == 1 ? sonde_format("%s.sonde", stem)
					 : sonde_format("%s-%d.sonde", stem, number);
		SONDE_AUTO_FREE char *companion = sonde_companion_path(file->path);
		if (lstat(companion, &(struct stat){ 0 }) == 0)
			continue;
		file->fd = create_new(file->path);
		if (file->fd >= 0 || errno != EEXIST)
			return;
	}
}

static void create_with_fresh_name(const char *subject, struct sonde_output_file *file)
{
	SONDE_SCOPED(sonde_buffer) stem = { 0 };
	add_dated_stem(&stem, subject);
	create_numbered(sonde_buffer_text(&stem), file);
}

static void create_named(const char *path, bool replaces, struct sonde_output_file *file)
{
	file->path = sonde_strdup(path);
	if (strcmp(path, "-") == 0) {
		file->is_new = false;
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		return;
	}
	struct stat entry, target;
	if (lstat(path, &entry) != 0 || stat(path, &target) != 0) {
		file->fd = create_new(path);
		return;
	}
	// An empty file, as from mktemp, holds nothing to lose.
	bool may_write = replaces || !S_ISREG(target.st_mode) || target.st_size == 0;
	// Another user's link may lead anywhere, so it is never written through.
	bool is_trusted = entry.st_uid == geteuid() || entry.st_uid == 0;
	if (may_write && is_trusted && !S_ISREG(entry.st_mode)) {
		file->is_new = false;
		file->fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
		return;
	}
	if (replaces || (may_write && S_ISREG(entry.st_mode)))
		unlink(path);
	file->fd = create_new(path);
}

struct sonde_error *sonde_output_file_create(const char *path, const char *subject, bool replaces,
					     struct sonde_output_file *ret)
{
	SONDE_SCOPED(sonde_output_file) file = { .is_new = true };
	if (path)
		create_named(path, replaces, &file);
	else
		create_with_fresh_name(subject, &file);
	if (file.fd < 0 && errno == EEXIST && !replaces)
		return sonde_error_advise(sonde_error_new("%s exists already", file.path),
					  "Choose another name, or add --force to replace it.");
	if (file.fd < 0)
		return sonde_error_advise(sonde_error_os(errno, "cannot create %s", file.path),
					  "Choose another place with -o FILE.");
	*ret = file;
	file.path = NULL;
	return NULL;
}

struct sonde_error *sonde_output_file_create_in(const char *folder, const char *name,
						const char *subject, struct sonde_output_file *ret)
{
	SONDE_SCOPED(sonde_buffer) stem = { 0 };
	sonde_buffer_printf(&stem, "%s%s", folder, sonde_ends_with(folder, "/") ? "" : "/");
	if (name[0])
		add_safe_stem(&stem, name);
	else
		add_dated_stem(&stem, subject);
	*ret = (struct sonde_output_file){ .is_new = true };
	create_numbered(sonde_buffer_text(&stem), ret);
	return ret->fd < 0 ? sonde_error_os(errno, "cannot create %s", ret->path) : NULL;
}

void sonde_output_file_discard(struct sonde_output_file *file)
{
	if (file->is_new)
		unlink(file->path);
}

void sonde_output_file_deinit(struct sonde_output_file *file)
{
	if (file->path)
		sonde_close_guard(&file->fd);
	free(SONDE_MOVE(file->path));
}
