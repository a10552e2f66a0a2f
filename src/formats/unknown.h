// formats/unknown.h: what to say about a file that no reader accepts.
#pragma once
#include "base/cursor.h"

/// An error that says what content starting with `head` seems to be, and what can be read.
struct sonde_error *sonde_unknown_format_error(struct sonde_cursor head);
