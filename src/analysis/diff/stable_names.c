#include "analysis/diff/stable_names.h"
#include "base/text.h"
#include <ctype.h>

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdef";

enum { RUST_HASH_SIZE = 16, LEAST_HASH_SIZE = 8 };

static bool is_word_character(char character)
{
	return isalnum((uint8_t)character) || character == '_';
}

/// The size of a clone's suffix such as ".isra.0" or ".cold" at the start of the text, or 0.
static size_t clone_suffix_size(const char *text)
{
	static const char *const kinds[] = { ".cold",	     ".part",	    ".isra",  ".constprop",
					     ".lto_priv",    ".llvm",	    ".clone", ".__uniq",
					     ".specialized", ".localalias", ".__part" };
	for (size_t i = 0; i < SONDE_COUNT(kinds) && text[0] == '.'; i++) {
		size_t size = strlen(kinds[i]);
		if (!sonde_starts_with(text, kinds[i]))
			continue;
		if (text[size] == '.' && isdigit((uint8_t)text[size + 1]))
			size += 1 + strspn(text + size + 1, digits);
		else if (strcmp(kinds[i], ".cold") != 0 && strcmp(kinds[i], ".localalias") != 0)
			continue;
		if (!is_word_character(text[size]))
			return size;
	}
	return 0;
}

/// The size of a run of `characters`, at least `least` long, between two marks. Else 0.
static size_t enclosed_size(const char *text, const char *opening, const char *characters,
			    size_t least, const char *closing)
{
	if (!sonde_starts_with(text, opening))
		return 0;
	size_t start = strlen(opening), end = start + strspn(text + start, characters);
	if (end - start < least || !sonde_starts_with(text + end, closing))
		return 0;
	return closing[0] || !is_word_character(text[end]) ? end + strlen(closing) : 0;
}

/// The size of what a rebuild may change at the start of the text, or 0. `*ret` takes its place.
static size_t changing_size(const char *text, const char **ret)
{
	static const struct {
		const char *opening, *characters;
		size_t least;
		const char *closing, *replacement;
	} parts[] = {
		{ "::h", hex_digits, RUST_HASH_SIZE, "", "" },
		// A Rust crate's, in the newer mangling.
		{ "[", hex_digits, RUST_HASH_SIZE - 4, "]", "" },
		// GCC's {lambda(int)#2} and Rust's {closure#2}.
		{ "#", digits, 1, "}", "}" },
		// As Rust's debug information names them.
		{ "{impl#", digits, 1, "}", "{impl}" },
		// Clang's lambdas.
		{ "$_", digits, 1, "", "$_" },
		{ "'lambda", digits, 1, "'", "'lambda'" },
		// Go's closures.
		{ ".func", "0123456789.", 1, "", ".func" },
		{ ".gowrap", digits, 1, "", ".gowrap" },
		{ ".deferwrap", digits, 1, "", ".deferwrap" },
		// Java's lambda classes.
		{ "$$Lambda$", digits, 1, "", "$$Lambda" },
		{ "/0x", hex_digits, LEAST_HASH_SIZE, "", "" },
		{ ".0x", hex_digits, LEAST_HASH_SIZE, "", "" },
	};
	*ret = "";
	if (is_word_character(text[0]))
		return 0;
	for (size_t i = 0; i < SONDE_COUNT(parts); i++) {
		size_t size = enclosed_size(text, parts[i].opening, parts[i].characters,
					    parts[i].least, parts[i].closing);
		if (size > 0) {
			*ret = parts[i].replacement;
			return size;
		}
	}
	if (!sonde_starts_with(text, " [clone ."))
		return clone_suffix_size(text);
	return strchr(text, ']') ? (size_t)(strchr(text, ']') + 1 - text) : 0;
}

void sonde_add_stable_function_name(struct sonde_buffer *out, const char *name)
{
	// Java's "lambda$main$3".
	const char *java_lambda = strstr(name, "lambda$");
	for (const char *at = name; *at;) {
		const char *replacement = "";
		size_t size = at > name ? changing_size(at, &replacement) : 0;
		if (size == 0 && java_lambda && at > java_lambda)
			size = enclosed_size(at, "$", digits, 1, "");
		sonde_buffer_add_text(out, replacement);
		if (size == 0)
			sonde_buffer_add_byte(out, (uint8_t)*at);
		at += size ?: 1;
	}
}

/// The size of a part such as "-2.31", ".6" or "-3f9a01bc" at the start of the text, or 0.
static size_t version_size(const char *text)
{
	if (text[0] != '-' && text[0] != '.')
		return 0;
	size_t size = strspn(text + 1, hex_digits);
	bool is_version = size > 0 && strspn(text + 1, digits) == size;
	bool ends_part = !text[1 + size] || strchr("-.", text[1 + size]);
	return ends_part && (is_version || size >= LEAST_HASH_SIZE) ? 1 + size : 0;
}

static void add_without_versions(struct sonde_buffer *out, const char *name, size_t size)
{
	SONDE_AUTO_FREE char *copy = sonde_format("%.*s", (int)size, name);
	for (const char *at = copy; *at;) {
		size_t skipped = at > copy ? version_size(at) : 0;
		if (skipped == 0)
			sonde_buffer_add_byte(out, (uint8_t)*at);
		at += skipped ?: 1;
	}
}

void sonde_add_stable_module_name(struct sonde_buffer *out, const char *path)
{
	static const char deleted[] = " (deleted)";
	const char *name = sonde_base_name(path);
	add_without_versions(out, name,
			     strlen(name) - (sonde_ends_with(name, deleted) ? strlen(deleted) : 0));
}

void sonde_add_stable_file_name(struct sonde_buffer *out, const char *path)
{
	static const char packages[] = "node_modules/";
	SONDE_AUTO_FREE char *bare = sonde_format("%.*s", (int)strcspn(path, "?"), path);
	const char *name = sonde_base_name(bare);
	for (const char *at = bare; (at = strstr(at, packages));)
		name = at += strlen(packages);
	add_without_versions(out, name, strlen(name));
}
