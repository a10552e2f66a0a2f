#include "io/input.h"
#include "support/scratch.h"
#include "support/test.h"
#include <unistd.h>
#include <zstd.h>

static struct sonde_input *open_file(const char *name)
{
	struct sonde_input *input = NULL;
	assert_ok(sonde_input_open(test_path(name), &input));
	return input;
}

static void assert_padded(const struct sonde_input *input)
{
	assert_memory_equal(input->end, (uint8_t[SONDE_INPUT_PADDING]){ 0 }, SONDE_INPUT_PADDING);
}

static struct sonde_buffer drain(struct sonde_input *input)
{
	struct sonde_buffer content = { 0 };
	while (sonde_input_fill(input, 1)) {
		assert_int_equal(sonde_input_offset(input), content.size);
		assert_padded(input);
		sonde_buffer_add(&content, input->at, sonde_input_left(input));
		sonde_input_consume(input, sonde_input_left(input));
	}
	return content;
}

static void assert_reads_as(const char *name, const struct sonde_buffer *expected)
{
	SONDE_AUTO(sonde_input) input = open_file(name);
	SONDE_SCOPED(sonde_buffer) content = drain(input);
	assert_int_equal(content.size, expected->size);
	assert_true(memcmp(content.data, expected->data, content.size) == 0);
	assert_null(sonde_input_damage(input));
	assert_ok(sonde_input_take_error(input));

	SONDE_AUTO(sonde_input) again = open_file(name);
	assert_true(sonde_input_skip(again, 5));
	struct sonde_cursor whole = sonde_input_whole(again);
	assert_int_equal(sonde_cursor_offset(&whole), 5);
	assert_int_equal(sonde_cursor_left(&whole), expected->size - 5);
	assert_true(memcmp(whole.at, expected->data + 5, expected->size - 5) == 0);
	assert_padded(again);
}

static void add_zstd(struct sonde_buffer *out, const void *bytes, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	out->size += ZSTD_compress(sonde_buffer_reserve(out, room), room, bytes, size, 1);
}

/// Makes "plain", "plain.gz" and "plain.zst", and returns the content.
static struct sonde_buffer make_text(void)
{
	test_run("seq -f 'caf\xc3\xa9 \xf0\x9f\x94\xa5 %%g' 150000 > plain && gzip -1fk plain");
	struct sonde_buffer text = test_read_file(test_path("plain"));
	SONDE_SCOPED(sonde_buffer) packed = { 0 };
	add_zstd(&packed, text.data, 1000);
	add_zstd(&packed, text.data + 1000, text.size - 1000);
	test_write_file("plain.zst", packed.data, packed.size);
	return text;
}

TEST(every_way_of_saving_gives_the_same_content)
{
	static const char *const commands[] = {
		"cat plain",
		"cat plain.zst",
		"gzip -1 < plain.zst",
		"head -c 1000 plain | gzip; tail -c +1001 plain | gzip -1; head -c 100 /dev/zero",
		"printf '\\357\\273\\277'; cat plain",
		"printf '\\377\\376'; iconv -f utf-8 -t utf-16le plain",
		"printf '\\376\\377'; iconv -f utf-8 -t utf-16be plain",
		"iconv -f utf-8 -t utf-16be plain",
		"iconv -f utf-8 -t utf-16le plain | gzip -1",
	};
	SONDE_SCOPED(sonde_buffer) text = make_text();
	for (size_t i = 0; i < SONDE_COUNT(commands); i++) {
		test_run("(%s) > variant", commands[i]);
		assert_reads_as("variant", &text);
	}
}

TEST(cut_stream_gives_what_precedes_the_cut)
{
	SONDE_SCOPED(sonde_buffer) text = make_text();
	for (int i = 0; i < 2; i++) {
		SONDE_SCOPED(sonde_buffer)
		packed = test_read_file(test_path(i ? "plain.gz" : "plain.zst"));
		SONDE_AUTO(sonde_input)
		input = sonde_input_from_memory(packed.data, packed.size - 20);
		SONDE_SCOPED(sonde_buffer) content = drain(input);
		assert_in_range(content.size, text.size - ZSTD_BLOCKSIZE_MAX, text.size - 1);
		assert_true(memcmp(content.data, text.data, content.size) == 0);
		assert_contains(sonde_input_damage(input), "stream is cut off at byte");
		assert_ok(sonde_input_take_error(input));
	}
}

TEST(wrong_checksum_and_trailing_bytes_are_noticed)
{
	test_run("(echo text | gzip | head -c -8; echo checksum) > bad");
	test_run("(echo text | gzip; echo more) > longer");
	SONDE_AUTO(sonde_input) bad = open_file("bad");
	assert_false(sonde_input_skip(bad, 6));
	assert_contains(sonde_input_damage(bad), "is damaged");
	SONDE_AUTO(sonde_input) longer = open_file("longer");
	assert_false(sonde_input_skip(longer, 6));
	assert_contains(sonde_input_damage(longer), "followed by something else");
}

static struct sonde_buffer pack_zeros(size_t mebibytes)
{
	SONDE_AUTO_FREE void *zeros = sonde_alloc(1 << 20, 1);
	SONDE_SCOPED(sonde_buffer) member = { 0 };
	add_zstd(&member, zeros, 1 << 20);
	struct sonde_buffer packed = { 0 };
	for (size_t i = 0; i < mebibytes; i++)
		sonde_buffer_add(&packed, member.data, member.size);
	return packed;
}

TEST(bomb_is_refused_in_flat_memory)
{
	SONDE_SCOPED(sonde_buffer) packed = pack_zeros(4096);
	SONDE_AUTO(sonde_input) input = sonde_input_from_memory(packed.data, packed.size);
	assert_false(sonde_input_skip(input, SONDE_INPUT_ALLOWANCE + (2 << 20)));
	assert_fails(sonde_input_take_error(input), "more than 256 MiB and 500 times its size");
	assert_in_range(input->capacity, 1, 1 << 20);
}

TEST(large_whole_view_is_not_kept_on_the_heap)
{
	SONDE_SCOPED(sonde_buffer) packed = pack_zeros(80);
	add_zstd(&packed, "end", 3);
	SONDE_AUTO(sonde_input) input = sonde_input_from_memory(packed.data, packed.size);
	struct sonde_cursor whole = sonde_input_whole(input);
	assert_int_equal(sonde_cursor_left(&whole), (80 << 20) + 3);
	assert_string_equal((const char *)whole.end - 3, "end");
	assert_non_null(input->mapping);
	assert_in_range(input->capacity, 0, 1 << 20);
}

TEST(lines_may_have_any_length_and_ending)
{
	test_run(
		"(printf 'a\\r\\n\\n'; head -c 700000 /dev/zero | tr '\\0' x; printf '\\nend') > lines");
	SONDE_AUTO(sonde_input) input = open_file("lines");
	const size_t sizes[] = { 1, 0, 700000, 3 };
	struct sonde_line line;
	for (size_t i = 0; i < SONDE_COUNT(sizes); i++) {
		assert_true(sonde_input_line(input, &line));
		assert_int_equal(line.size, sizes[i]);
		assert_int_equal(line.has_newline, i < 3);
	}
	assert_memory_equal(line.text, "end", 3);
	assert_false(sonde_input_line(input, &line));
}

TEST(binary_content_is_not_taken_for_utf16)
{
	static const char bytes[] = "A\0B\0\1\0C\0D\0E\0";
	SONDE_AUTO(sonde_input) input = sonde_input_from_memory(bytes, sizeof bytes);
	assert_true(sonde_input_fill(input, sizeof bytes));
	assert_memory_equal(input->at, bytes, sizeof bytes);
}

TEST(pipe_that_stays_open_does_not_hold_up_closing)
{
	test_run("seq 1000 | gzip > short.gz");
	SONDE_SCOPED(sonde_buffer) packed = test_read_file(test_path("short.gz"));
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], packed.data, packed.size), packed.size);
	dup2(ends[0], STDIN_FILENO);
	struct sonde_input *input = NULL;
	assert_ok(sonde_input_open("-", &input));
	assert_true(sonde_input_fill(input, 4));
	assert_memory_equal(input->at, "1\n2\n", 4);
	sonde_input_destroy(input);
	close(ends[0]);
	close(ends[1]);
}

static void note_progress(void *left, uint64_t done, uint64_t total)
{
	*(uint64_t *)left = total - done;
}

TEST(progress_reaches_the_stored_size)
{
	test_run("seq 200000 | gzip -1 > long.gz");
	SONDE_AUTO(sonde_input) input = open_file("long.gz");
	uint64_t left = 1;
	input->progress = (struct sonde_progress){ note_progress, &left };
	sonde_input_skip(input, UINT64_MAX);
	assert_int_equal(left, 0);
}

TEST_MAIN(cmocka_unit_test(every_way_of_saving_gives_the_same_content),
	  cmocka_unit_test(cut_stream_gives_what_precedes_the_cut),
	  cmocka_unit_test(wrong_checksum_and_trailing_bytes_are_noticed),
	  cmocka_unit_test(bomb_is_refused_in_flat_memory),
	  cmocka_unit_test(large_whole_view_is_not_kept_on_the_heap),
	  cmocka_unit_test(lines_may_have_any_length_and_ending),
	  cmocka_unit_test(binary_content_is_not_taken_for_utf16),
	  cmocka_unit_test(pipe_that_stays_open_does_not_hold_up_closing),
	  cmocka_unit_test(progress_reaches_the_stored_size))
