#include "record/output_file.h"
#include "base/text.h"
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int create_new(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static void create_with_fresh_name(const char *subject, struct sonde_output_file *file)
{
	enum { MAX_STEM_SIZE = 40 };
	SONDE_SCOPED(sonde_buffer) stem = { 0 };
	for (const char *at = sonde_base_name(subject); *at && stem.size < MAX_STEM_SIZE; at++)
		if (isalnum((uint8_t)*at) || (stem.size > 0 && strchr("+-._", *at)))
			sonde_buffer_add_byte(&stem, (uint8_t)*at);
	char stamp[32];
	struct tm local;
	strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S",
		 localtime_r(&(time_t){ time(NULL) }, &local));
	sonde_buffer_printf(&stem, "%s-%s", stem.size ? "" : "profile", stamp);
	file->path = sonde_format("%s.sonde", sonde_buffer_text(&stem));
	for (int number = 2; (file->fd = create_new(file->path)) < 0 && errno == EEXIST; number++) {
		free(file->path);
		file->path = sonde_format("%s-%d.sonde", sonde_buffer_text(&stem), number);
	}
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
