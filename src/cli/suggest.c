#include "cli/suggest.h"
#include "base/text.h"

enum { MAX_SIZE = 32 };

/// The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	uint8_t edits[MAX_SIZE + 1][MAX_SIZE + 1] = { 0 };
	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			if (i == 0 || j == 0) {
				edits[i][j] = (uint8_t)(i + j);
				continue;
			}
			int least = SONDE_MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
			least = SONDE_MIN(least, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = SONDE_MIN(least, edits[i - 2][j - 2] + 1);
			edits[i][j] = (uint8_t)least;
		}
	}
	return edits[a_size][b_size];
}

void sonde_suggestion_consider(struct sonde_suggestion *suggestion, const char *name)
{
	size_t typed_size = strlen(suggestion->typed), size = strlen(name);
	if (typed_size < 2 || typed_size > MAX_SIZE || size > MAX_SIZE)
		return;
	size_t distance = edit_distance(suggestion->typed, typed_size, name, size);
	bool is_close =
		distance <= SONDE_MAX(size / 3, 1) || sonde_starts_with(name, suggestion->typed);
	if (is_close && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}
