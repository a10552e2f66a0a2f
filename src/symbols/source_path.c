#include "symbols/source_path.h"
#include "base/buffer.h"
#include <unistd.h>

static void add_part(struct sonde_buffer *path, const char *part)
{
	if (part[0] == '/')
		path->size = 0;
	else if (path->size > 0 && part[0])
		sonde_buffer_add_byte(path, '/');
	sonde_buffer_add_text(path, part);
}

static char *without_dots(const char *path)
{
	struct sonde_buffer out = { 0 };
	sonde_buffer_add(&out, "/", path[0] == '/');
	// The root, and leading steps upwards, cannot be taken back.
	size_t root_size = out.size, fixed_size = out.size;
	for (size_t size; *(path += strspn(path, "/")); path += size) {
		size = strcspn(path, "/");
		bool is_up = size == 2 && path[0] == '.' && path[1] == '.';
		if (is_up && out.size > fixed_size) {
			while (out.size > fixed_size && out.data[--out.size] != '/')
				;
		} else if (is_up ? root_size == 0 : size != 1 || path[0] != '.') {
			sonde_buffer_add(&out, "/", out.size > root_size);
			sonde_buffer_add(&out, path, size);
			fixed_size = is_up ? out.size : fixed_size;
		}
	}
	return sonde_buffer_text(&out);
}

char *sonde_source_path(const char *working_folder, const char *folder, const char *name)
{
	SONDE_SCOPED(sonde_buffer) joined = { 0 };
	add_part(&joined, working_folder);
	add_part(&joined, folder);
	add_part(&joined, name);
	const char *whole = sonde_buffer_text(&joined);
	SONDE_AUTO_FREE char *plain = without_dots(whole);
	// After a symbolic link, such as /lib, ".." leads elsewhere than it seems to.
	bool is_doubtful = whole[0] == '/' && strstr(whole, "/../") && access(plain, F_OK) != 0;
	char *real = is_doubtful ? realpath(whole, NULL) : NULL;
	return real ? real : SONDE_MOVE(plain);
}
