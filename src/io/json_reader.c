#include "io/json_reader.h"
#include "base/scan.h"
#include "base/text.h"
#include <inttypes.h>

/// Longer numbers are refused, so that a whole one is always in the window.
enum { MAX_NUMBER_SIZE = 1024 };

struct sonde_json_reader sonde_json_reader_of(struct sonde_input *input)
{
	sonde_input_fill(input, 1);
	return (struct sonde_json_reader){
		.at = input->at, .end = input->end, .end_offset = input->end_offset, .input = input
	};
}

struct sonde_json_reader sonde_json_reader_over(struct sonde_buffer *bytes, uint64_t offset)
{
	memset(sonde_buffer_reserve(bytes, SONDE_SCAN_SIZE), 0, SONDE_SCAN_SIZE);
	return (struct sonde_json_reader){ .at = bytes->data,
					   .end = bytes->data + bytes->size,
					   .end_offset = offset + bytes->size };
}

void sonde_json_reader_deinit(struct sonde_json_reader *json)
{
	sonde_buffer_deinit(&json->text);
}

static size_t left(const struct sonde_json_reader *json)
{
	return (size_t)(json->end - json->at);
}

uint64_t sonde_json_offset(const struct sonde_json_reader *json)
{
	return json->has_stopped ? json->stop_offset : json->end_offset - left(json);
}

struct sonde_error *sonde_json_error(const struct sonde_json_reader *json)
{
	if (!json->has_stopped)
		return NULL;
	if (json->is_cut)
		return sonde_error_new("byte %" PRIu64 ": the JSON is cut off", json->stop_offset);
	return sonde_error_new("byte %" PRIu64 ": bad JSON: expected %s", json->stop_offset,
			       json->expected);
}

static void flush_copy(struct sonde_json_reader *json)
{
	if (json->copy)
		sonde_buffer_add(json->copy, json->copied_to, (size_t)(json->at - json->copied_to));
	json->copied_to = json->at;
}

/// As sonde_input_fill().
static bool fill(struct sonde_json_reader *json, size_t size)
{
	struct sonde_input *input = json->input;
	if (left(json) >= size || !input || json->has_stopped)
		return left(json) >= size;
	flush_copy(json);
	input->at = json->at;
	bool is_filled = sonde_input_fill(input, size);
	json->copied_to = json->at = input->at;
	json->end = input->end;
	json->end_offset = input->end_offset;
	return is_filled;
}

/// Always false.
static bool stop(struct sonde_json_reader *json, const char *expected)
{
	static const uint8_t nothing[SONDE_SCAN_SIZE];
	if (json->has_stopped)
		return false;
	flush_copy(json);
	json->stop_offset = sonde_json_offset(json);
	json->is_cut = json->at >= json->end;
	json->expected = expected;
	json->has_stopped = true;
	json->copied_to = json->at = json->end = nothing;
	return false;
}

static bool cut_off(struct sonde_json_reader *json)
{
	json->at = json->end;
	return stop(json, "");
}

static uint8_t skip_space(struct sonde_json_reader *json)
{
	for (;;) {
		sonde_lanes lanes = sonde_lanes_load(json->at);
		unsigned spaces = sonde_lanes_mask((lanes == ' ') | (lanes == '\n') |
						   (lanes == '\r') | (lanes == '\t'));
		json->at += __builtin_ctz(~spaces);
		if (spaces == 0xffff)
			continue;
		if (json->at < json->end)
			return *json->at;
		if (!fill(json, 1))
			return 0;
	}
}

/// The next byte that is not white space, unconsumed; 0 at the end.
static inline uint8_t next_byte(struct sonde_json_reader *json)
{
	return SONDE_LIKELY(*json->at > ' ') ? *json->at : skip_space(json);
}

bool sonde_json_is_at_end(struct sonde_json_reader *json)
{
	return next_byte(json) == 0 && json->at >= json->end;
}

enum sonde_json_type sonde_json_peek(struct sonde_json_reader *json)
{
	switch (next_byte(json)) {
	case '{':
		return SONDE_JSON_OBJECT;
	case '[':
		return SONDE_JSON_ARRAY;
	case '"':
		return SONDE_JSON_STRING;
	case '-':
	case '0' ... '9':
		return SONDE_JSON_NUMBER;
	case 't':
	case 'f':
		return SONDE_JSON_BOOL;
	case 'n':
		return SONDE_JSON_NULL;
	default:
		stop(json, "a value");
		return SONDE_JSON_NOTHING;
	}
}

/// The first quote, backslash or 0. There is a 0 at the end of the window.
static inline const uint8_t *find_special(const uint8_t *at)
{
	for (;; at += SONDE_SCAN_SIZE) {
		sonde_lanes lanes = sonde_lanes_load(at);
		unsigned found = sonde_lanes_mask((lanes == '"') | (lanes == '\\') | (lanes == 0));
		if (SONDE_LIKELY(found))
			return at + __builtin_ctz(found);
	}
}

/// -1 unless the bytes are \uXXXX.
static int32_t escaped_unit(const uint8_t *at)
{
	int32_t unit = at[0] == '\\' && at[1] == 'u' ? 0 : -1;
	for (int i = 2; i < 6 && unit >= 0; i++)
		unit = sonde_hex_digit(at[i]) < 0 ? -1 : unit * 16 + sonde_hex_digit(at[i]);
	return unit;
}

static bool read_escape(struct sonde_json_reader *json, struct sonde_buffer *out)
{
	enum { UNIT_SIZE = 6 };
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	fill(json, (size_t)2 * UNIT_SIZE);
	const char *letter = memchr(letters, json->at[1], sizeof letters - 1);
	if (letter) {
		sonde_buffer_add_byte(out, (uint8_t)meanings[letter - letters]);
		json->at += 2;
		return true;
	}
	int32_t character = escaped_unit(json->at);
	if (character < 0)
		return left(json) < UNIT_SIZE && !memchr(json->at, '"', left(json))
			       ? cut_off(json)
			       : stop(json, "an escape such as \\n or \\u00e9");
	json->at += UNIT_SIZE;
	int32_t low = (character & 0xfc00) == 0xd800 ? escaped_unit(json->at) : -1;
	if (low >= 0xdc00 && low <= 0xdfff) {
		character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
		json->at += UNIT_SIZE;
	}
	sonde_utf8_encode(out, (uint32_t)character);
	return true;
}

/// Goes on from inside a string to just past its end, and leaves it in `json->text` if `keeps`.
static bool finish_string(struct sonde_json_reader *json, bool keeps)
{
	for (json->text.size = 0;; json->text.size *= keeps) {
		const uint8_t *special = find_special(json->at);
		if (keeps)
			sonde_buffer_add(&json->text, json->at, (size_t)(special - json->at));
		json->at = special;
		if (*special == '"') {
			json->at++;
			return true;
		}
		if (*special == '\\' ? !read_escape(json, &json->text)
				     : special < json->end || !fill(json, 1))
			return stop(json, "the rest of a string");
	}
}

/// `json->at` is at the opening quote.
static inline struct sonde_string read_string(struct sonde_json_reader *json)
{
	const uint8_t *start = ++json->at, *special = find_special(start);
	if (SONDE_LIKELY(*special == '"')) {
		json->at = special + 1;
		return (struct sonde_string){ (const char *)start, (size_t)(special - start) };
	}
	if (!finish_string(json, true))
		return (struct sonde_string){ 0 };
	return (struct sonde_string){ sonde_buffer_text(&json->text), json->text.size };
}

static inline bool skip_string(struct sonde_json_reader *json)
{
	json->at = find_special(json->at + 1);
	if (SONDE_UNLIKELY(*json->at != '"'))
		return finish_string(json, false);
	json->at++;
	return true;
}

/// Most numbers are short, have no sign or exponent, and lie well inside the window.
static inline bool read_plain_number(struct sonde_json_reader *json, struct sonde_decimal *ret)
{
	const uint8_t *at = json->at;
	uint64_t digits = 0;
	int exponent = 0;
	for (unsigned digit; (digit = *at - (unsigned)'0') < 10; at++)
		digits = digits * 10 + digit;
	if (*at == '.' && at > json->at)
		for (unsigned digit; (digit = *++at - (unsigned)'0') < 10; exponent--)
			digits = digits * 10 + digit;
	if ((*at != ',' && *at != '}' && *at != ']') || at == json->at || at - json->at > 18)
		return false;
	*ret = (struct sonde_decimal){ digits, exponent };
	json->at = at;
	return true;
}

static bool read_number(struct sonde_json_reader *json, struct sonde_decimal *ret)
{
	fill(json, MAX_NUMBER_SIZE);
	struct sonde_cursor in =
		sonde_cursor_over(json->at, SONDE_MIN(left(json), MAX_NUMBER_SIZE));
	bool is_number = sonde_decimal_read(&in, ret);
	// A number that the end of the text follows may have lost digits.
	if (json->input && in.at + strspn((const char *)in.at, "-+eE") >= json->end)
		return cut_off(json);
	if (!is_number || (size_t)(in.at - json->at) == MAX_NUMBER_SIZE)
		return stop(json, "a number");
	json->at = in.at;
	return true;
}

static void skip_word(struct sonde_json_reader *json)
{
	const char *word = *json->at == 't' ? "true" : *json->at == 'f' ? "false" : "null";
	size_t size = strlen(word);
	bool is_whole = fill(json, size);
	if (memcmp(json->at, word, SONDE_MIN(size, left(json))) != 0)
		stop(json, "a value");
	else if (!is_whole)
		cut_off(json);
	else
		json->at += size;
}

static void skip_container(struct sonde_json_reader *json)
{
	for (uint64_t depth = 0;;) {
		// Setting bit 5 turns square brackets into braces.
		sonde_lanes lanes = sonde_lanes_load(json->at), folded = lanes | 0x20;
		unsigned found = sonde_lanes_mask((folded == '{') | (folded == '}') |
						  (lanes == '"') | (lanes == 0));
		json->at += found ? __builtin_ctz(found) : SONDE_SCAN_SIZE;
		if (!found)
			continue;
		if (*json->at == '"') {
			if (!skip_string(json))
				return;
		} else if (*json->at != 0) {
			depth += (*json->at++ | 0x20) == '{' ? 1 : UINT64_MAX;
			if (depth == 0)
				return;
		} else if (json->at < json->end || !fill(json, 1)) {
			stop(json, "a closing bracket");
			return;
		}
	}
}

void sonde_json_skip(struct sonde_json_reader *json)
{
	enum sonde_json_type type = sonde_json_peek(json);
	if (type == SONDE_JSON_STRING)
		skip_string(json);
	else if (type == SONDE_JSON_NUMBER)
		sonde_json_read_int(json, 0);
	else if (type == SONDE_JSON_OBJECT || type == SONDE_JSON_ARRAY)
		skip_container(json);
	else if (type != SONDE_JSON_NOTHING)
		skip_word(json);
}

void sonde_json_copy(struct sonde_json_reader *json, struct sonde_buffer *out)
{
	next_byte(json);
	json->copy = out;
	json->copied_to = json->at;
	sonde_json_skip(json);
	flush_copy(json);
	json->copy = NULL;
}

uint32_t sonde_json_read_once(struct sonde_json_reader *json, struct sonde_map *known, char closing,
			      uint32_t (*read)(void *context, struct sonde_json_reader *json),
			      void *context)
{
	enum { MAX_SIZE = 16 * 1024 };
	next_byte(json);
	const uint8_t *last = memchr(json->at, closing, SONDE_MIN(left(json), MAX_SIZE));
	if (!last)
		return read(context, json);
	size_t size = (size_t)(last - json->at) + 1;
	uint64_t hash = sonde_hash_bytes(json->at, size),
		 end_offset = sonde_json_offset(json) + size;
	uint32_t value = sonde_map_get(known, hash);
	if (value != 0) {
		json->at += size;
		return value - 1;
	}
	value = read(context, json);
	if (!json->has_stopped && sonde_json_offset(json) == end_offset)
		sonde_map_set(known, hash, value + 1);
	return value;
}

static inline bool enter(struct sonde_json_reader *json, uint8_t opening)
{
	if (SONDE_UNLIKELY(next_byte(json) != opening)) {
		sonde_json_skip(json);
		return false;
	}
	json->at++;
	json->is_first = true;
	return true;
}

bool sonde_json_enter_object(struct sonde_json_reader *json)
{
	return enter(json, '{');
}

bool sonde_json_enter_array(struct sonde_json_reader *json)
{
	return enter(json, '[');
}

/// Moves to the start of the next member, or past `closing`.
static inline bool next_member(struct sonde_json_reader *json, uint8_t closing)
{
	uint8_t byte = next_byte(json);
	if (byte == ',' && !json->is_first) {
		json->at++;
		byte = next_byte(json);
	} else if (byte != closing && !json->is_first) {
		return stop(json, closing == '}' ? "',' or '}'" : "',' or ']'");
	}
	json->is_first = false;
	json->at += byte == closing;
	return byte != closing && (byte != 0 || stop(json, "a value"));
}

bool sonde_json_next_item_slowly(struct sonde_json_reader *json)
{
	return next_member(json, ']');
}

bool sonde_json_next_key(struct sonde_json_reader *json, struct sonde_string *ret)
{
	if (!next_member(json, '}'))
		return false;
	if (*json->at != '"')
		return stop(json, "a key in double quotes");
	*ret = read_string(json);
	if (SONDE_UNLIKELY(*json->at != ':')) {
		// Looking further may move the window.
		if (ret->text && ret->text != (const char *)json->text.data) {
			json->text.size = 0;
			sonde_buffer_add(&json->text, ret->text, ret->size);
			ret->text = sonde_buffer_text(&json->text);
		}
		if (next_byte(json) != ':')
			return stop(json, "':'");
	}
	json->at += 1 + (json->at[1] == ' ');
	return true;
}

struct sonde_string sonde_json_read_string(struct sonde_json_reader *json)
{
	if (SONDE_LIKELY(next_byte(json) == '"'))
		return read_string(json);
	sonde_json_skip(json);
	return (struct sonde_string){ 0 };
}

bool sonde_json_read_bool(struct sonde_json_reader *json)
{
	bool is_true = next_byte(json) == 't';
	sonde_json_skip(json);
	return is_true && !json->has_stopped;
}

bool sonde_json_read_decimal(struct sonde_json_reader *json, struct sonde_decimal *ret)
{
	if (SONDE_LIKELY(read_plain_number(json, ret)))
		return true;
	if (sonde_json_peek(json) == SONDE_JSON_NUMBER)
		return read_number(json, ret);
	struct sonde_string text = sonde_json_read_string(json);
	struct sonde_cursor in = sonde_cursor_over(text.text, text.size);
	return sonde_decimal_read(&in, ret) && sonde_cursor_left(&in) == 0;
}

double sonde_json_read_real(struct sonde_json_reader *json, double fallback)
{
	struct sonde_decimal number;
	return sonde_json_read_decimal(json, &number) ? sonde_decimal_to_real(number) : fallback;
}

int64_t sonde_json_read_scaled_slowly(struct sonde_json_reader *json, int decimals,
				      int64_t fallback)
{
	struct sonde_decimal number;
	return sonde_json_read_decimal(json, &number) ? sonde_decimal_scale(number, decimals)
						      : fallback;
}
