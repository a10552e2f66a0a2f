// view/explorer/explorer.h: answers the page's queries, which web/queries.js defines.
// web/backend/ does the same inside a single file, and tests hold the two to the same answers.
#pragma once
#include "io/output.h"
#include "view/annotate/annotate.h"

/// For one thread at a time.
struct sonde_explorer;

/// The profile, the title and the folders in which sources may be read must outlive it.
SONDE_MUST_USE struct sonde_error *sonde_explorer_create(const struct sonde_profile *profile,
							 const char *title,
							 const struct sonde_words *source_folders,
							 struct sonde_explorer **ret);
void sonde_explorer_destroy(struct sonde_explorer *explorer);
SONDE_DEFINE_AUTO(sonde_explorer)

/// Both are JSON. On error nothing is written.
SONDE_MUST_USE struct sonde_error *sonde_explorer_answer(struct sonde_explorer *explorer,
							 struct sonde_buffer *query,
							 struct sonde_output *answer);
/// Writes to memory all that web/backend/unpack.js needs to answer in its place.
void sonde_explorer_pack(struct sonde_explorer *explorer, struct sonde_output *output);
