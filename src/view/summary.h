// view/summary.h: the few lines that end a recording and open a report.
#pragma once
#include "analysis/quality.h"
#include "view/page.h"

/// What was recorded into `path`, what is wrong with it, and the next command to type.
void sonde_add_recording_summary(struct sonde_page *page, const struct sonde_quality *quality,
				 const char *path, uint64_t file_size);

/// Such as "2,013 samples from 4 threads over 2.01 s".
void sonde_add_extent(struct sonde_buffer *out, const struct sonde_quality *quality);
/// One line with the events that were counted, if there are any.
void sonde_add_totals(struct sonde_page *page, const struct sonde_quality *quality);
/// A few lines for each flaw that matters, with causes and remedies, and one line for the rest.
void sonde_add_flaws(struct sonde_page *page, const struct sonde_quality *quality);
/// One line, if so much CPU time went unseen that shares of the samples would mislead.
void sonde_add_unseen_reminder(struct sonde_page *page, const struct sonde_quality *quality);
