// record/heap/books.h: turns heap events into metrics and counters. Allocations are stored as they
// come; a process's leaks and its peak when it ends.
#pragma once
#include "record/heap/feed.h"

struct sonde_heap_books;

/// Gives the profile its metrics. The tasks must outlive the books.
struct sonde_heap_books *sonde_heap_books_create(struct sonde_tasks *tasks);
void sonde_heap_books_destroy(struct sonde_heap_books *books);
SONDE_DEFINE_AUTO(sonde_heap_books)

/// The stack to unwind for an event, or NULL.
const struct sonde_sample_event *sonde_heap_books_stack_of(const struct sonde_heap_books *books,
							   const struct sonde_heap_event *event);
void sonde_heap_drop_sampler_frames(struct sonde_walked_frames *frames);
/// `unwound` has that stack and no metrics.
void sonde_heap_books_add(struct sonde_heap_books *books, const struct sonde_heap_event *event,
			  struct sonde_sample *unwound);
/// For every event, after the tasks have had it.
void sonde_heap_books_follow(struct sonde_heap_books *books, const struct sonde_event *event);
/// Makes `allocated` the default metric if the profile `lacks_samples` of other kinds.
void sonde_heap_books_close(struct sonde_heap_books *books, int64_t end_ns, bool lacks_samples);
