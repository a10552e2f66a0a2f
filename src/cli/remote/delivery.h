// cli/remote/delivery.h: what becomes of a capture once it is complete.
#pragma once
#include "base/buffer.h"
#include "base/lists.h"
#include "publish/upload.h"

struct sonde_delivery {
	/// Each is owned.
	struct sonde_words symbol_paths;
	bool uploads;
	struct sonde_upload_options upload;
	struct sonde_notices notices;
};

/// It fails if nothing can be read there.
SONDE_MUST_USE struct sonde_error *sonde_delivery_add_symbols(struct sonde_delivery *delivery,
							      const char *path);
/// Adds to the capture what the symbols can name.
SONDE_MUST_USE struct sonde_error *sonde_delivery_name(const struct sonde_delivery *delivery,
						       const char *capture);
/// Also converts and uploads it, and adds "CAPTURE;FIREFOX_JSON[;URL]" to `reply`. A failed upload
/// is only a notice.
SONDE_MUST_USE struct sonde_error *sonde_deliver(const struct sonde_delivery *delivery,
						 const char *capture, struct sonde_buffer *reply);
void sonde_delivery_deinit(struct sonde_delivery *delivery);
