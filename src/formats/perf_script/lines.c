#include "formats/perf_script/lines.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "profile/profile.h"

enum { MAX_HEADER_WORDS = 24, MAX_DIGITS = 18 };

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static struct sonde_string between(const char *start, const char *end)
{
	return sonde_trimmed(start, (size_t)(end - start));
}

static const char *end_of(struct sonde_string text)
{
	return text.text + text.size;
}

static struct sonde_string take_word(struct sonde_string *text)
{
	const char *start = text->text, *end = end_of(*text), *at = start;
	while (at < end && !sonde_is_blank(*at))
		at++;
	*text = between(at, end);
	return (struct sonde_string){ start, (size_t)(at - start) };
}

/// Digits, or the -1 of a task that has ended.
static bool parse_number(struct sonde_string word, int64_t *ret)
{
	bool is_none = sonde_string_is(word, "-1");
	if (word.size == 0 || word.size > MAX_DIGITS)
		return false;
	int64_t value = 0;
	for (size_t i = 0; i < word.size && !is_none; i++) {
		if (!is_digit(word.text[i]))
			return false;
		value = value * 10 + (word.text[i] - '0');
	}
	*ret = is_none ? SONDE_NO_NUMBER : value;
	return true;
}

static bool parse_task(struct sonde_string word, struct sonde_script_header *header)
{
	const char *slash = memchr(word.text, '/', word.size);
	if (!slash)
		return parse_number(word, &header->tid);
	int64_t pid;
	if (!parse_number(between(word.text, slash), &pid) ||
	    !parse_number(between(slash + 1, end_of(word)), &header->tid))
		return false;
	header->pid = pid;
	return true;
}

static bool parse_cpu(struct sonde_string word, int64_t *ret)
{
	return word.size > 2 && word.text[0] == '[' && end_of(word)[-1] == ']' &&
	       parse_number(between(word.text + 1, end_of(word) - 1), ret);
}

/// Old versions of simpleperf, which put a tab after the time, do not pad its microseconds.
static bool parse_time(struct sonde_string word, bool precedes_tab, int64_t *ret)
{
	if (!is_digit(word.text[0]) || end_of(word)[-1] != ':')
		return false;
	const char *point = memchr(word.text, '.', word.size);
	if (!point)
		return false;
	struct sonde_string decimals = between(point + 1, end_of(word) - 1);
	int64_t seconds, fraction;
	if (decimals.size > 9 || (decimals.size < 6 && !precedes_tab) ||
	    !parse_number(decimals, &fraction) ||
	    !parse_number(between(word.text, point), &seconds) ||
	    seconds >= INT64_MAX / SONDE_SECOND)
		return false;
	for (size_t i = SONDE_MAX(decimals.size, 6); i < 9; i++)
		fraction *= 10;
	*ret = seconds * SONDE_SECOND + fraction;
	return true;
}

static bool is_event(struct sonde_string word)
{
	return word.size > 1 && end_of(word)[-1] == ':' && word.text[0] != '[';
}

/// The letters of `perf script -F +misc`.
static bool is_mode(struct sonde_string word)
{
	return word.size == 1 && strchr("KUHGg", word.text[0]);
}

/// The command may hold anything, so the columns after it are taken from the right.
static void parse_left(const struct sonde_string *words, size_t count,
		       struct sonde_script_header *header)
{
	count -= count > 2 && is_mode(words[count - 1]);
	count -= count > 0 && parse_cpu(words[count - 1], &header->cpu);
	count -= count > 0 && parse_task(words[count - 1], header);
	header->command = between(words[0].text, count ? end_of(words[count - 1]) : words[0].text);
}

static void parse_after_time(struct sonde_string rest, struct sonde_script_header *header)
{
	header->rest = rest;
	struct sonde_string word = take_word(&rest);
	int64_t period;
	if (parse_number(word, &period)) {
		struct sonde_string after = rest;
		struct sonde_script_frame unused;
		word = take_word(&rest);
		// Without an event, the number may be a frame's address.
		if (word.size > 0 && !is_event(word) && !sonde_script_parse_frame(after, &unused))
			return;
		header->period = SONDE_MAX(period, 0);
		header->rest = after;
	}
	if (is_event(word)) {
		header->event = between(word.text, end_of(word) - 1);
		header->rest = rest;
	}
}

static bool parse_without_time(const struct sonde_string *words, size_t count, const char *end,
			       struct sonde_script_header *header)
{
	for (size_t i = 2; i < count; i++) {
		if (!is_event(words[i]))
			continue;
		struct sonde_script_header found = *header;
		bool has_period = i > 2 && parse_number(words[i - 1], &found.period);
		if (has_period)
			parse_left(words, i - 1, &found);
		if (found.tid == SONDE_NO_NUMBER) {
			found = *header;
			parse_left(words, i, &found);
		}
		if (found.tid == SONDE_NO_NUMBER)
			continue;
		found.period = SONDE_MAX(found.period, 0);
		found.event = between(words[i].text, end_of(words[i]) - 1);
		found.rest = between(end_of(words[i]), end);
		*header = found;
		return true;
	}
	return false;
}

bool sonde_script_parse_header(struct sonde_string line, struct sonde_script_header *ret)
{
	*ret = (struct sonde_script_header){ .event = { "", 0 },
					     .pid = SONDE_NO_NUMBER,
					     .tid = SONDE_NO_NUMBER,
					     .cpu = SONDE_NO_NUMBER,
					     .time_ns = SONDE_NO_TIME };
	struct sonde_string words[MAX_HEADER_WORDS], rest = sonde_trimmed(line.text, line.size);
	size_t count = 0;
	for (; rest.size > 0 && count < MAX_HEADER_WORDS; count++) {
		words[count] = take_word(&rest);
		bool precedes_tab = rest.size > 0 && *end_of(words[count]) == '\t';
		if (parse_time(words[count], precedes_tab, &ret->time_ns)) {
			parse_left(words, count, ret);
			parse_after_time(rest, ret);
			return true;
		}
	}
	return parse_without_time(words, count, end_of(line), ret);
}

/// Takes "(...)" off the end, if a blank or nothing precedes it. Brackets may nest.
static bool take_module(struct sonde_string *text, struct sonde_string *ret)
{
	if (text->size == 0 || end_of(*text)[-1] != ')')
		return false;
	ptrdiff_t depth = 0;
	for (size_t i = text->size; i-- > 0;) {
		depth += (text->text[i] == ')') - (text->text[i] == '(');
		if (depth > 0)
			continue;
		if (i > 0 && !sonde_is_blank(text->text[i - 1]))
			return false;
		*ret = between(text->text + i + 1, end_of(*text) - 1);
		*text = between(text->text, text->text + i);
		return true;
	}
	return false;
}

static struct sonde_string without_offset(struct sonde_string symbol)
{
	size_t size = symbol.size;
	while (size > 0 && sonde_hex_digit((uint8_t)symbol.text[size - 1]) >= 0)
		size--;
	if (size > 3 && size < symbol.size && memcmp(symbol.text + size - 3, "+0x", 3) == 0)
		symbol.size = size - 3;
	return symbol;
}

bool sonde_script_parse_frame(struct sonde_string line, struct sonde_script_frame *ret)
{
	struct sonde_string rest = sonde_trimmed(line.text, line.size), address = take_word(&rest);
	struct sonde_cursor digits = sonde_cursor_over(address.text, address.size);
	*ret = (struct sonde_script_frame){ .module = { "", 0 } };
	if (!sonde_hex_read(&digits, &ret->address) || sonde_cursor_left(&digits) > 0)
		return false;
	ret->has_module_column = take_module(&rest, &ret->module);
	ret->symbol = without_offset(rest);
	ret->is_inlined = sonde_string_is(ret->module, "inlined");
	if (ret->is_inlined || sonde_string_is(ret->module, "[unknown]") ||
	    sonde_string_is(ret->module, "unknown"))
		ret->module.size = 0;
	if (sonde_string_is(ret->symbol, "[unknown]"))
		ret->symbol.size = 0;
	return true;
}

struct sonde_script_source sonde_script_parse_source(struct sonde_string line)
{
	struct sonde_script_source source = { .file = { "", 0 } };
	struct sonde_string text = sonde_trimmed(line.text, line.size), note;
	if (take_module(&text, &note))
		source.is_inlined = sonde_string_is(note, "inlined");
	const char *colon = memrchr(text.text, ':', text.size);
	int64_t number;
	if (colon && parse_number(between(colon + 1, end_of(text)), &number) && number > 0 &&
	    number <= UINT32_MAX) {
		source.file = between(text.text, colon);
		source.line = (uint32_t)number;
	}
	return source;
}
