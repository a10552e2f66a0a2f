// publish/receipts.h: what is needed to delete an upload, in a file for each that only its owner
// may read, below $XDG_STATE_HOME/sonde/uploads.
#pragma once
#include "base/error.h"
#include "base/vector.h"

struct sonde_receipt {
	char *server, *link, *key;
	int64_t unix_ns;
};

struct sonde_receipts {
	struct sonde_receipt *items;
	size_t count, capacity;
};

/// Makes the folder, and fails if no receipt could be written there.
SONDE_MUST_USE struct sonde_error *sonde_receipts_prepare(void);
/// `token` has passed sonde_is_profile_token().
SONDE_MUST_USE struct sonde_error *sonde_receipt_save(const char *token,
						      const struct sonde_receipt *receipt);
/// The caller deinitialises `*receipt`, which starts as all zeros, in either case.
SONDE_MUST_USE struct sonde_error *sonde_receipt_load(const char *token,
						      struct sonde_receipt *receipt);
void sonde_receipt_remove(const char *token);
void sonde_receipt_deinit(struct sonde_receipt *receipt);

/// Those that can be read, the oldest first.
struct sonde_receipts sonde_receipts_list(void);
void sonde_receipts_deinit(struct sonde_receipts *receipts);
