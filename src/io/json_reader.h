// io/json_reader.h: streaming JSON. The caller walks the document, and reads or skips each value:
//   sonde_json_each_key(json, key) {
//           if (sonde_string_is(key, "samples"))
//                   sonde_json_each_item(json)
//                           total += sonde_json_read_int(json, 0);
//           else
//                   sonde_json_skip(json);
//   }
//
// A value of another type than the one asked for is skipped, so null reads as absent. After bad
// syntax or a cut, every call yields nothing and every loop ends: check once, at the end.
// A comma before a closing bracket is accepted, and skipped values are only checked for balance.
#pragma once
#include "base/buffer.h"
#include "base/map.h"
#include "base/number.h"
#include "io/input.h"

enum sonde_json_type {
	/// The reader has stopped.
	SONDE_JSON_NOTHING,
	SONDE_JSON_OBJECT,
	SONDE_JSON_ARRAY,
	SONDE_JSON_STRING,
	SONDE_JSON_NUMBER,
	SONDE_JSON_BOOL,
	SONDE_JSON_NULL,
};

struct sonde_json_reader {
	/// Whether it has stopped, and if so whether that is because the text ended too soon.
	bool has_stopped, is_cut;

	// The rest is private.
	bool is_first;
	const uint8_t *at, *end;
	uint64_t end_offset, stop_offset;
	const char *expected;
	struct sonde_input *input;
	struct sonde_buffer text, *copy;
	const uint8_t *copied_to;
};

struct sonde_json_reader sonde_json_reader_of(struct sonde_input *input);
/// Reads the bytes of a buffer, which must stay as it is. Errors count from `offset`.
struct sonde_json_reader sonde_json_reader_over(struct sonde_buffer *bytes, uint64_t offset);
void sonde_json_reader_deinit(struct sonde_json_reader *json);

/// Of the next byte, or of the place where it stopped.
uint64_t sonde_json_offset(const struct sonde_json_reader *json);
/// Why it stopped, as "byte N: ...", or NULL. A cut is an error here too.
SONDE_MUST_USE struct sonde_error *sonde_json_error(const struct sonde_json_reader *json);
/// After the document: whether only white space is left. It does not stop the reader.
bool sonde_json_is_at_end(struct sonde_json_reader *json);

/// The type of the next value, which is not consumed.
enum sonde_json_type sonde_json_peek(struct sonde_json_reader *json);
/// Skips a value of any size and depth in constant memory.
void sonde_json_skip(struct sonde_json_reader *json);
/// Skips a value and appends its text to `out`, to be read when it is known what it means.
void sonde_json_copy(struct sonde_json_reader *json, struct sonde_buffer *out);

/// For values that repeat, such as frames and stacks: gives what `read` gave for the same text
/// before, and calls it only for new text. `closing` ends the value; one that holds another is not
/// remembered. Text is known by a 64-bit hash. `read` must not return UINT32_MAX.
uint32_t sonde_json_read_once(struct sonde_json_reader *json, struct sonde_map *known, char closing,
			      uint32_t (*read)(void *context, struct sonde_json_reader *json),
			      void *context);

bool sonde_json_enter_object(struct sonde_json_reader *json);
bool sonde_json_enter_array(struct sonde_json_reader *json);
/// False at the end of the object. The key is valid until the next call, and has no NUL after it.
bool sonde_json_next_key(struct sonde_json_reader *json, struct sonde_string *ret);
bool sonde_json_next_item_slowly(struct sonde_json_reader *json);

/// False at the end of the array.
static inline bool sonde_json_next_item(struct sonde_json_reader *json)
{
	// The byte at `end` is 0, so these reads need no other check.
	if (SONDE_LIKELY(json->at[0] == ',' && json->at[1] > ' ' && json->at[1] != ']' &&
			 !json->is_first)) {
		json->at++;
		return true;
	}
	return sonde_json_next_item_slowly(json);
}

#define sonde_json_each_key(json, key) \
	for (struct sonde_string key = { .size = sonde_json_enter_object(json) }; \
	     (key.text || key.size) && sonde_json_next_key(json, &key);)

#define sonde_json_each_item(json) \
	for (bool SONDE_JSON_FLAG(__LINE__) = sonde_json_enter_array(json); \
	     SONDE_JSON_FLAG(__LINE__) && sonde_json_next_item(json);)
#define SONDE_JSON_FLAG(line) SONDE_JSON_PASTE(is_array_, line)
#define SONDE_JSON_PASTE(a, b) a##b

/// Unescaped, and valid as a key is. Another type gives a NULL text.
struct sonde_string sonde_json_read_string(struct sonde_json_reader *json);
/// True for `true` alone.
bool sonde_json_read_bool(struct sonde_json_reader *json);
/// A string that holds only a number counts as one.
bool sonde_json_read_decimal(struct sonde_json_reader *json, struct sonde_decimal *ret);
double sonde_json_read_real(struct sonde_json_reader *json, double fallback);
int64_t sonde_json_read_scaled_slowly(struct sonde_json_reader *json, int decimals,
				      int64_t fallback);

/// The number times ten to the `decimals` (0 to 9), as sonde_decimal_scale() gives it.
static inline int64_t sonde_json_read_scaled(struct sonde_json_reader *json, int decimals,
					     int64_t fallback)
{
	const uint8_t *at = json->at;
	// Up to eight digits are read at once, so that their number need not be predicted.
	uint64_t value = 0, digits = sonde_digits_load(at), others = sonde_digits_others(digits);
	unsigned size = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
	if (SONDE_LIKELY(size > 0)) {
		value = sonde_digits_value(digits << (64 - 8 * size));
		at += size;
	}
	for (unsigned digit; (digit = *at - (unsigned)'0') < 10; at++)
		value = value * 10 + digit;
	bool is_ended = *at == ',' || *at == ']' || *at == '}';
	if (SONDE_UNLIKELY(!is_ended || at == json->at || at - json->at > 18 - decimals))
		return sonde_json_read_scaled_slowly(json, decimals, fallback);
	json->at = at;
	for (int i = 0; i < decimals; i++)
		value *= 10;
	return (int64_t)value;
}

/// Reads up to `room` items of an array that was entered, each as sonde_json_read_scaled() would,
/// and returns how many. Fewer mean that the array has ended, or that the reader has stopped.
size_t sonde_json_read_numbers(struct sonde_json_reader *json, int decimals, int64_t fallback,
			       int64_t *out, size_t room);

static inline int64_t sonde_json_read_int(struct sonde_json_reader *json, int64_t fallback)
{
	return sonde_json_read_scaled(json, 0, fallback);
}
