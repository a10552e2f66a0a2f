// cli/remote/link.h: the lines to and from the application that drives sonde control.
#pragma once
#include "base/buffer.h"
#include "base/error.h"

struct sonde_link {
	int in_fd, out_fd;
	/// These become readable when we should leave: on a signal, or when the application dies.
	int signal_fd, death_fd;
	/// The other end of the socket, or else our parent. 0 if it is outside our pid namespace.
	int32_t application;
	struct sonde_buffer received;
	/// Of the line that was returned last.
	size_t taken_size;
	bool is_skipping, has_ended;
};

/// Uses the descriptor `fd`, or waits for one caller at `socket_path`; without either, standard
/// input and output. It blocks the signals that end a program. The caller deinitialises `*ret` in
/// either case.
SONDE_MUST_USE struct sonde_error *sonde_link_open(int fd, const char *socket_path,
						   struct sonde_link *ret);
/// Lets those signals end us again, once there is no recording to finish.
void sonde_link_release_signals(void);

enum sonde_link_news { SONDE_LINK_LINE, SONDE_LINK_BAD_LINE, SONDE_LINK_OTHER, SONDE_LINK_END };

/// Waits for a line, or for `other_fd`, which may be -1, to be readable. A line comes without its
/// end, and is valid until the next call. A bad one is too long, or holds a NUL.
enum sonde_link_news sonde_link_wait(struct sonde_link *link, int other_fd, char **ret_line);
/// Sends `text` as it is, after `lead`.
void sonde_link_send(struct sonde_link *link, const char *lead, const char *text);
/// Sends any text as one printable line.
void sonde_link_send_error(struct sonde_link *link, const char *text);
/// Each becomes a LOG line, unless the application has stopped reading.
struct sonde_notices sonde_link_notices(struct sonde_link *link);
void sonde_link_deinit(struct sonde_link *link);
