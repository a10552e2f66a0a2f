#include "view/summary.h"
#include "base/clock.h"
#include "base/text.h"
#include "view/figures.h"

enum {
	CAUSES_SHOWN = 3,
	/// A cause below this share of its flaw is not worth a line.
	MINOR_CAUSE_PERCENT = 10,
	ALARMING_PERCENT = 20,
};

static const struct {
	const char *word, *one, *many;
	/// Below this share, a flaw is only counted.
	double notable_percent;
} kinds[SONDE_FLAW_KIND_COUNT] = {
	[SONDE_FLAW_UNSEEN] = { "unseen", NULL, NULL, 5 },
	[SONDE_FLAW_LOST] = { "lost", "sample", "samples", 1 },
	[SONDE_FLAW_TRUNCATED] = { "cut short", "stack", "stacks", 1 },
	[SONDE_FLAW_UNNAMED] = { "unnamed", "sample", "samples", 1 },
	[SONDE_FLAW_LOST_RECORDS] = { "lost", "record", "records", 0 },
};

static double percent_of(const struct sonde_quality *quality, enum sonde_flaw_kind kind)
{
	return sonde_percent(quality->flaws[kind].amount, sonde_quality_whole(quality, kind));
}

static bool is_of_whole_recording(const struct sonde_quality *quality, enum sonde_flaw_kind kind)
{
	return quality->is_filtered && kind != SONDE_FLAW_TRUNCATED && kind != SONDE_FLAW_UNNAMED;
}

static bool is_notable(const struct sonde_quality *quality, enum sonde_flaw_kind kind)
{
	return sonde_quality_has_flaw(quality, kind) &&
	       percent_of(quality, kind) >= kinds[kind].notable_percent;
}

static bool is_alarming(const struct sonde_quality *quality, enum sonde_flaw_kind kind)
{
	return is_notable(quality, kind) && !is_of_whole_recording(quality, kind) &&
	       kind != SONDE_FLAW_LOST_RECORDS && percent_of(quality, kind) >= ALARMING_PERCENT;
}

static struct sonde_figure amount_figure(enum sonde_flaw_kind kind, int64_t amount)
{
	return sonde_value_figure(amount, kind == SONDE_FLAW_UNSEEN ? SONDE_UNIT_NANOSECONDS
								    : SONDE_UNIT_COUNT);
}

/// Such as "12 stacks cut short".
static void add_flaw_phrase(struct sonde_buffer *out, enum sonde_flaw_kind kind, int64_t amount)
{
	const char *noun = amount == 1 ? kinds[kind].one : kinds[kind].many;
	sonde_buffer_printf(out, "%s %s %s", amount_figure(kind, amount).text,
			    noun ?: "of CPU time", kinds[kind].word);
}

static void add_line(struct sonde_page *page, const char *lead, enum sonde_ink ink,
		     const char *text)
{
	sonde_page_add(page, ink, lead);
	sonde_page_add_wrapped(page, ink, text);
	sonde_page_end_line(page);
}

static bool is_shown(const struct sonde_flaw *flaw, size_t position)
{
	if (position >= SONDE_MIN(flaw->causes.count, CAUSES_SHOWN))
		return false;
	return position == 0 || sonde_percent(flaw->causes.items[position].amount, flaw->amount) >=
					MINOR_CAUSE_PERCENT;
}

static void add_causes(struct sonde_page *page, const struct sonde_flaw *flaw,
		       enum sonde_flaw_kind kind)
{
	for (size_t i = 0; is_shown(flaw, i); i++) {
		const struct sonde_flaw_cause *cause = &flaw->causes.items[i];
		if (!cause->meaning[0])
			continue;
		SONDE_SCOPED(sonde_buffer) line = { 0 };
		if (flaw->causes.count > 1)
			sonde_buffer_printf(&line, "%s%s", amount_figure(kind, cause->amount).text,
					    cause->module[0] ? " " : ": ");
		if (cause->module[0]) {
			sonde_buffer_add_text(&line, "in ");
			sonde_add_printable(&line, cause->module, strlen(cause->module));
			sonde_buffer_add_text(&line, ": ");
		}
		sonde_add_printable(&line, cause->meaning, strlen(cause->meaning));
		add_line(page, "    ", SONDE_INK_PLAIN, sonde_buffer_text(&line));
		bool next_shares_remedy = is_shown(flaw, i + 1) && cause[1].remedy == cause->remedy;
		if (cause->remedy && !next_shares_remedy)
			add_line(page, sonde_page_glyph(page, "    → ", "    -> "),
				 SONDE_INK_ACCENT, cause->remedy);
	}
}

static void add_notable_flaw(struct sonde_page *page, const struct sonde_quality *quality,
			     enum sonde_flaw_kind kind)
{
	const struct sonde_flaw *flaw = &quality->flaws[kind];
	SONDE_SCOPED(sonde_buffer) line = { 0 };
	add_flaw_phrase(&line, kind, flaw->amount);
	if (is_of_whole_recording(quality, kind))
		sonde_buffer_add_text(&line, " in the whole recording");
	else if (kind != SONDE_FLAW_LOST_RECORDS)
		sonde_buffer_printf(
			&line, " (%s)",
			sonde_share_figure(flaw->amount, sonde_quality_whole(quality, kind)).text);
	add_line(page, "! ", is_alarming(quality, kind) ? SONDE_INK_ALARM : SONDE_INK_WARNING,
		 sonde_buffer_text(&line));
	add_causes(page, flaw, kind);
}

void sonde_add_totals(struct sonde_page *page, const struct sonde_quality *quality)
{
	SONDE_SCOPED(sonde_buffer) line = { 0 };
	sonde_vector_each(named, &quality->totals) {
		sonde_buffer_printf(&line, "%s%s ", line.size ? ", " : "",
				    sonde_count_figure(named->total.count).text);
		sonde_add_printable(&line, named->name, strlen(named->name));
		if (named->total.coverage < SONDE_WHOLE_COVERAGE)
			sonde_buffer_printf(
				&line, " (scaled from %s of the time)",
				sonde_share_figure(named->total.coverage, SONDE_WHOLE_COVERAGE)
					.text);
	}
	if (line.size > 0)
		add_line(page, quality->is_filtered ? "Counted before filtering: " : "Counted: ",
			 SONDE_INK_PLAIN, sonde_buffer_text(&line));
}

void sonde_add_flaws(struct sonde_page *page, const struct sonde_quality *quality)
{
	SONDE_SCOPED(sonde_buffer) minor = { 0 };
	for (enum sonde_flaw_kind kind = 0; kind < SONDE_FLAW_KIND_COUNT; kind++) {
		if (!sonde_quality_has_flaw(quality, kind) || is_notable(quality, kind))
			continue;
		sonde_buffer_add_text(&minor, minor.size ? ", " : "");
		add_flaw_phrase(&minor, kind, quality->flaws[kind].amount);
	}
	if (minor.size > 0)
		add_line(page, "", SONDE_INK_FAINT, sonde_buffer_text(&minor));
	for (enum sonde_flaw_kind kind = 0; kind < SONDE_FLAW_KIND_COUNT; kind++)
		if (is_notable(quality, kind))
			add_notable_flaw(page, quality, kind);
}

void sonde_add_unseen_reminder(struct sonde_page *page, const struct sonde_quality *quality)
{
	if (!is_alarming(quality, SONDE_FLAW_UNSEEN))
		return;
	const struct sonde_flaw *flaw = &quality->flaws[SONDE_FLAW_UNSEEN];
	const char *meaning = flaw->causes.items[0].meaning;
	SONDE_SCOPED(sonde_buffer) line = { 0 };
	sonde_buffer_printf(
		&line, "These shares leave out %s of the CPU time%s",
		sonde_share_figure(flaw->amount, sonde_quality_whole(quality, SONDE_FLAW_UNSEEN))
			.text,
		meaning[0] ? ": " : "");
	sonde_add_printable(&line, meaning, strlen(meaning));
	sonde_page_end_line(page);
	add_line(page, "! ", SONDE_INK_ALARM, sonde_buffer_text(&line));
}

void sonde_add_extent(struct sonde_buffer *out, const struct sonde_quality *quality)
{
	sonde_buffer_add_text(out, sonde_noun_figure(quality->samples, "sample", "samples").text);
	if (quality->idle_samples > 0)
		sonde_buffer_printf(out, " (%s busy, %s idle)",
				    sonde_count_figure(sonde_saturating_add(quality->samples,
									    -quality->idle_samples))
					    .text,
				    sonde_count_figure(quality->idle_samples).text);
	if (quality->threads > 0)
		sonde_buffer_printf(out, " from %s",
				    sonde_noun_figure(quality->threads, "thread", "threads").text);
	if (quality->processes > 1)
		sonde_buffer_printf(out, " in %s processes",
				    sonde_count_figure(quality->processes).text);
	if (quality->duration_ns > 0)
		sonde_buffer_printf(out, " over %s",
				    sonde_duration_text(quality->duration_ns).text);
}

static void add_next_command(struct sonde_page *page, const char *path, const char *metric)
{
	SONDE_SCOPED(sonde_buffer) command = { 0 };
	sonde_buffer_printf(&command, "sonde report %s", path[0] == '-' ? "./" : "");
	sonde_add_shell_word(&command, path);
	if (metric)
		sonde_buffer_printf(&command, " --metric %s", metric);
	sonde_page_add(page, SONDE_INK_PLAIN, "Next: ");
	sonde_page_add(page, SONDE_INK_STRONG, sonde_buffer_text(&command));
	sonde_page_add(page, SONDE_INK_FAINT, "  # or: sonde view");
	sonde_page_end_line(page);
}

void sonde_add_recording_summary(struct sonde_page *page, const struct sonde_quality *quality,
				 const char *path, uint64_t file_size)
{
	SONDE_SCOPED(sonde_buffer) line = { 0 };
	sonde_add_extent(&line, quality);
	sonde_page_add(page, SONDE_INK_STRONG, "sonde:");
	sonde_page_printf(page, SONDE_INK_PLAIN, " %s, saved in %s (%s)", sonde_buffer_text(&line),
			  path, sonde_size_figure((int64_t)file_size).text);
	sonde_page_end_line(page);
	sonde_add_totals(page, quality);
	sonde_add_flaws(page, quality);
	if (quality->samples > 0 || quality->featured_metric)
		add_next_command(page, path, quality->featured_metric);
	else if (quality->interval_ns == 0)
		add_line(
			page, "", SONDE_INK_WARNING,
			"The event was too rare to be sampled: lower its period, as in -e NAME/period=1/.");
	else if (!is_notable(quality, SONDE_FLAW_UNSEEN) && !is_notable(quality, SONDE_FLAW_LOST))
		add_line(page, "", SONDE_INK_WARNING,
			 "The target used too little CPU time to be sampled: record for longer, "
			 "or raise -F.");
}
