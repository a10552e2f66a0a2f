// analysis/chosen_spans.h: the spans that a user has picked by name, and the time that they cover.
#pragma once
#include "base/error.h"
#include "base/lists.h"
#include "profile/copy.h"

enum sonde_span_threads {
	/// All if any span is a benchmark's iteration, since that may hand its work to others.
	SONDE_SPAN_THREADS_AUTO,
	/// A span covers only the thread that made it.
	SONDE_SPAN_THREADS_OWN,
	SONDE_SPAN_THREADS_ALL,
};

struct sonde_span_choice {
	struct sonde_words patterns;
	/// An enum sonde_span_threads.
	int threads;
};

struct sonde_chosen_spans {
	int64_t count, total_ns;
	/// A span that is no iteration counts as one.
	int64_t operations;
	bool has_iterations, covers_all_threads;
	/// One for each thread and process. If they cover all threads, each is a view of `all`.
	struct sonde_periods *of_thread, *of_process;
	struct sonde_periods all;
	size_t thread_count, process_count;
};

/// Takes the spans of the threads in `among` that lie wholly in its window. A pattern that matches
/// no span of the profile is an error. The caller deinitialises `*ret` in either case.
SONDE_MUST_USE struct sonde_error *sonde_choose_spans(const struct sonde_profile *profile,
						      const struct sonde_span_choice *choice,
						      const struct sonde_selection *among,
						      struct sonde_chosen_spans *ret);
void sonde_chosen_spans_deinit(struct sonde_chosen_spans *spans);
