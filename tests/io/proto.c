#include "io/proto.h"
#include "support/test.h"

TEST(nested_messages_get_the_shortest_length)
{
	const size_t sizes[] = { 0, 127, 128, 16383, 16384 };
	SONDE_AUTO_FREE uint8_t *body = sonde_alloc(16384, 1);
	for (size_t i = 0; i < 16384; i++)
		body[i] = (uint8_t)i;
	for (size_t i = 0; i < SONDE_COUNT(sizes); i++) {
		SONDE_SCOPED(sonde_buffer) nested = { 0 }, direct = { 0 };
		size_t start = sonde_proto_begin(&nested, 300);
		sonde_buffer_add(&nested, body, sizes[i]);
		sonde_proto_end(&nested, start);
		sonde_proto_add_bytes(&direct, 300, body, sizes[i]);
		assert_int_equal(nested.size, direct.size);
		assert_memory_equal(nested.data, direct.data, direct.size);
	}
}

TEST(fields_have_the_bytes_of_the_wire_format)
{
	static const char expected[] = "\x08\x96\x01\x12\x04x\xef\xbf\xbd\x19\1\2\0\0\0\0\0\0";
	SONDE_SCOPED(sonde_buffer) out = { 0 };
	sonde_proto_add_varint(&out, 1, 150);
	sonde_proto_add_nonzero(&out, 9, 0);
	sonde_proto_add_string(&out, 2, "x\xff", 2);
	sonde_proto_add_fixed64(&out, 3, 0x201);
	assert_int_equal(out.size, sizeof expected - 1);
	assert_memory_equal(out.data, expected, out.size);
}

TEST(repeated_integers_read_alike_packed_or_not)
{
	// The second length is padded, as Perfetto writes it.
	static const char bytes[] = "\x08\x01\x0a\x82\x80\x80\x00\x02\x03\x08\x04";
	struct sonde_cursor in = sonde_cursor_over(bytes, sizeof bytes - 1);
	uint64_t count = 0;
	for (struct sonde_proto_field field; sonde_proto_next(&in, &field);)
		for (uint64_t item; sonde_proto_next_varint(&field, &item);)
			assert_int_equal(item, ++count);
	assert_int_equal(count, 4);
	assert_false(in.failed);
}

TEST(malformed_fields_fail_the_cursor)
{
	static const char *const messages[] = { "\x08",	     "\x08\x80", "\x0a\x05xy", "\x0b",
						"\x02\x01x", "\x09xyz",	 "\x0dxy" };
	for (size_t i = 0; i < SONDE_COUNT(messages); i++) {
		struct sonde_cursor in = sonde_cursor_over(messages[i], strlen(messages[i]));
		struct sonde_proto_field field;
		assert_false(sonde_proto_next(&in, &field));
		assert_true(in.failed);
	}
}

TEST_MAIN(cmocka_unit_test(nested_messages_get_the_shortest_length),
	  cmocka_unit_test(fields_have_the_bytes_of_the_wire_format),
	  cmocka_unit_test(repeated_integers_read_alike_packed_or_not),
	  cmocka_unit_test(malformed_fields_fail_the_cursor))
