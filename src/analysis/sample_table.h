// analysis/sample_table.h: a profile as one row for each sample, or for each group of them.
#pragma once
#include "analysis/cells.h"
#include "base/error.h"
#include "base/lists.h"
#include "profile/profile.h"

struct sonde_sample_column {
	const char *name, *meaning;
};

/// Each of a profile's metrics is a column too. One without a name ends the list.
extern const struct sonde_sample_column sonde_sample_columns[];

/// Every sample, in time order. Without `columns`, the usual ones and the metrics that tell rows
/// apart.
SONDE_MUST_USE struct sonde_error *sonde_list_samples(const struct sonde_profile *profile,
						      const struct sonde_words *columns,
						      struct sonde_row_sink *sink);
/// A row for each distinct value of the columns among the samples that have the default metric,
/// with their count, their share of that metric and, unless it is the count, its sum.
/// The heaviest come first.
SONDE_MUST_USE struct sonde_error *sonde_group_samples(const struct sonde_profile *profile,
						       const struct sonde_words *columns,
						       struct sonde_row_sink *sink);

/// Such as "lock=a; size=12 bytes".
void sonde_add_labels(struct sonde_buffer *out, const struct sonde_profile *profile,
		      uint32_t labels);
