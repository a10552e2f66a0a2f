// view/annotate/annotate.h: a function's samples by source line and by instruction. It cannot
// fail: what is missing comes with a sentence that says why.
#pragma once
#include "base/arena.h"
#include "base/lists.h"
#include "io/json_writer.h"
#include "profile/profile.h"

/// Which source files may be read. A profile can name any path, so all zeros allows none.
struct sonde_source_policy {
	/// Files whose real paths lie below these. Sources and binaries that were built elsewhere
	/// are sought here too, by the longest ending of their paths.
	struct sonde_words folders;
	/// Paths that the user has agreed to, as an annotation spells them. They may hold no link.
	struct sonde_words allowed_paths;
	/// Also what a local binary with the profile's build id names as the source of this code.
	/// Only for output that stays on the user's terminal.
	bool trusts_binaries;
};

/// Fails if one of the folders is none.
SONDE_MUST_USE struct sonde_error *
sonde_source_policy_check(const struct sonde_source_policy *policy);

/// As for functions: `total` includes callees, inlined or not, and counts a sample once.
struct sonde_cost {
	int64_t self, total;
};

struct sonde_source_line {
	uint32_t line;
	/// NULL if unknown.
	const char *text;
	struct sonde_cost cost;
};

enum sonde_source_status { SONDE_SOURCE_SHOWN, SONDE_SOURCE_NOT_ALLOWED, SONDE_SOURCE_MISSING };

struct sonde_source_file {
	/// As the profile has it. "" stands for samples whose file is unknown.
	const char *path;
	enum sonde_source_status status;
	/// Sentences, or NULL.
	const char *problem;
	struct sonde_cost cost;
	/// In order: those with samples and, if the file is shown, the rest of the function.
	SONDE_VECTOR(struct sonde_source_line) lines;
};

struct sonde_instruction {
	uint64_t address;
	/// In bytes; 0 if `text` is NULL.
	uint32_t size;
	/// The annotated function's own position; 0 and "" if unknown.
	uint32_t line;
	const char *file, *text;
	/// The innermost function that is inlined into it here, or "".
	const char *inlined;
	struct sonde_cost cost;
};

/// The function's instructions within one symbol.
struct sonde_code {
	const char *module, *symbol;
	/// Why only the sampled addresses are listed, without texts. NULL if all is there.
	const char *problem;
	struct sonde_cost cost;
	SONDE_VECTOR(struct sonde_instruction) instructions;
};

/// Its texts last as long as both it and the annotator.
struct sonde_annotation {
	uint32_t function;
	struct sonde_cost cost;
	/// Both have the heaviest first.
	SONDE_VECTOR(struct sonde_source_file) files;
	SONDE_VECTOR(struct sonde_code) code;
	/// Why `code` is empty, or NULL.
	const char *code_problem;
	struct sonde_arena texts;
};

/// Keeps binaries and their debug information open between calls. For one thread at a time.
struct sonde_annotator;

/// It is cheap, and opens nothing yet. The profile must outlive it.
struct sonde_annotator *sonde_annotator_create(const struct sonde_profile *profile);
void sonde_annotator_destroy(struct sonde_annotator *annotator);
SONDE_DEFINE_AUTO(sonde_annotator)

/// `weights` has an item for each stack. `function` is a key of sonde_function_keys(); any other
/// number gives an empty annotation.
struct sonde_annotation sonde_annotate(struct sonde_annotator *annotator, const int64_t *weights,
				       uint32_t function, const struct sonde_source_policy *policy);
void sonde_annotation_deinit(struct sonde_annotation *annotation);

/// Adds to an open object the fields of `Annotation` in web/queries.js, except `ignoresSelection`.
void sonde_write_annotation_fields(struct sonde_json *json,
				   const struct sonde_annotation *annotation);
