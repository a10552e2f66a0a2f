#include "base/buffer.h"
#include "base/cursor.h"
#include "support/test.h"
#include <errno.h>

TEST(varints_survive_at_every_size)
{
	for (unsigned bits = 0; bits < 64; bits++) {
		uint64_t value = UINT64_MAX >> bits;
		uint8_t bytes[SONDE_VARINT_MAX];
		size_t size = (size_t)(sonde_varint_put(bytes, value) - bytes);
		struct sonde_cursor whole = sonde_cursor_over(bytes, size);
		assert_int_equal(sonde_cursor_varint(&whole), value);
		struct sonde_cursor cut = sonde_cursor_over(bytes, size - 1);
		assert_int_equal(sonde_cursor_varint(&cut), 0);
		assert_true(cut.failed && !whole.failed);
		assert_int_equal(sonde_zigzag(sonde_unzigzag(value)), value);
	}
}

TEST(signed_leb128_is_sign_extended)
{
	struct sonde_cursor in = sonde_cursor_over("\x7e\xff\x00\x80\x7f", 5);
	assert_int_equal(sonde_cursor_sleb(&in), -2);
	assert_int_equal(sonde_cursor_sleb(&in), 127);
	assert_int_equal(sonde_cursor_sleb(&in), -128);
	assert_int_equal(sonde_cursor_sleb(&in), 0);
	assert_true(in.failed);
}

TEST(a_record_cannot_read_into_its_neighbour)
{
	struct sonde_cursor in = sonde_cursor_over("\1\2abc\0z", 7);
	assert_int_equal(sonde_cursor_le16(&in), 0x201);
	struct sonde_cursor record = sonde_cursor_take(&in, 3);
	assert_fails(sonde_error_at(&record, "bad"), "byte 2: bad");
	assert_string_equal(sonde_cursor_cstr(&record), "");
	assert_true(record.failed && !in.failed);
	assert_true(sonde_cursor_take(&in, UINT64_MAX).failed);
	assert_int_equal(sonde_cursor_u8(&in), 0);
}

TEST(printing_grows_the_buffer_at_any_length)
{
	for (int width = 1; width < 300; width++) {
		SONDE_SCOPED(sonde_buffer) text = { 0 };
		sonde_buffer_printf(&text, "%*d", width, 7);
		assert_int_equal(strlen(sonde_buffer_text(&text)), width);
		assert_int_equal(text.data[width - 1], '7');
	}
}

TEST(errors_gather_place_cause_and_remedy)
{
	SONDE_AUTO(sonde_error) error = sonde_error_os(ENOENT, "cannot open");
	sonde_error_advise(sonde_error_prefix(error, "a.sonde"), "Try %s.", "again");
	assert_string_equal(error->message,
			    "a.sonde: cannot open: No such file or directory\nTry again.");
	assert_int_equal(error->code, ENOENT);
	assert_null(sonde_error_prefix(NULL, "a.sonde"));
}

TEST(sums_stop_at_ends_that_can_be_negated)
{
	assert_int_equal(sonde_saturating_add(INT64_MAX, 1), INT64_MAX);
	assert_int_equal(sonde_saturating_add(-INT64_MAX, -5), -INT64_MAX);
	assert_int_equal(sonde_saturating_add(-INT64_MAX, -1), -INT64_MAX);
}

TEST_MAIN(cmocka_unit_test(varints_survive_at_every_size),
	  cmocka_unit_test(signed_leb128_is_sign_extended),
	  cmocka_unit_test(a_record_cannot_read_into_its_neighbour),
	  cmocka_unit_test(printing_grows_the_buffer_at_any_length),
	  cmocka_unit_test(errors_gather_place_cause_and_remedy),
	  cmocka_unit_test(sums_stop_at_ends_that_can_be_negated))
