#include "io/json_reader.h"
#include "support/scratch.h"
#include "support/test.h"
#include <inttypes.h>

/// Walks a value with every call of the reader, and spells out what it finds.
static void spell(struct sonde_json_reader *json, struct sonde_buffer *out)
{
	enum sonde_json_type type = sonde_json_peek(json);
	if (type == SONDE_JSON_OBJECT) {
		sonde_json_each_key(json, key) {
			sonde_buffer_printf(out, "%.*s=", (int)key.size, key.text);
			if (sonde_string_is(key, "skip"))
				sonde_json_skip(json);
			else if (sonde_string_is(key, "copy"))
				sonde_json_copy(json, out);
			else
				spell(json, out);
		}
	} else if (type == SONDE_JSON_ARRAY) {
		sonde_json_each_item(json)
			spell(json, out);
	} else if (type == SONDE_JSON_STRING) {
		struct sonde_string text = sonde_json_read_string(json);
		sonde_buffer_add(out, text.text, text.size);
	} else if (type == SONDE_JSON_NUMBER) {
		int64_t number = sonde_json_read_scaled(json, 3, 0);
		if (!json->has_stopped)
			sonde_buffer_printf(out, "%" PRId64, number);
	} else {
		sonde_buffer_add_text(out, sonde_json_read_bool(json) ? "yes" : "no");
	}
	sonde_buffer_add_byte(out, ';');
}

static struct sonde_error *spell_file(const char *text, size_t size, struct sonde_buffer *out)
{
	SONDE_AUTO(sonde_input) input = NULL;
	assert_ok(sonde_input_open(test_write_file("document", text, size), &input));
	SONDE_SCOPED(sonde_json_reader) json = sonde_json_reader_of(input);
	spell(&json, out);
	assert_true(sonde_json_is_at_end(&json));
	return sonde_json_error(&json);
}

static const char document[] =
	"{\"a\":[1,-2.5,1e2,1700000000000000.125,1e999,0.0005, [ ],{},],\r\n\t\"b\" : true,\"\":null,"
	"\"skip\":{\"x\":[\"]\\\"}\",{\"y\":false}]},\"copy\": [1, \"\\u005d\"],"
	"\"k\\u00e9y\":\"tab\\t\\ud83d\\ude00\\ud83d!\\/\",\"skip\":-1.5E+3}";
static const char spelling[] =
	"a=1000;-2500;100000;1700000000000000125;9223372036854775807;1;;;;b=yes;=no;skip="
	"copy=[1, \"\\u005d\"]kéy=tab\t😀\xef\xbf\xbd!/;skip=;";

TEST(values_are_read_exactly)
{
	SONDE_SCOPED(sonde_buffer) out = { 0 };
	assert_ok(spell_file(document, strlen(document), &out));
	assert_string_equal(sonde_buffer_text(&out), spelling);
}

TEST(values_may_cross_the_edge_of_the_window)
{
	enum { COPIES = 60000 };
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	SONDE_SCOPED(sonde_buffer) expected = { 0 };
	SONDE_SCOPED(sonde_buffer) out = { 0 };
	uint64_t seed = 1;
	for (int i = 0; i < COPIES; i++) {
		sonde_buffer_printf(&text, "%c%*s%s", i ? ',' : '[', (int)(test_random(&seed) % 20),
				    "", document);
		sonde_buffer_add_text(&expected, spelling);
	}
	sonde_buffer_add_byte(&text, ']');
	sonde_buffer_add_byte(&expected, ';');
	assert_ok(spell_file((const char *)text.data, text.size, &out));
	assert_true(strcmp(sonde_buffer_text(&out), sonde_buffer_text(&expected)) == 0);
}

TEST(every_prefix_is_reported_as_cut)
{
	for (size_t size = 0; size < strlen(document); size++) {
		SONDE_SCOPED(sonde_buffer) out = { 0 };
		assert_fails(spell_file(document, size, &out), "cut off");
	}
}

TEST(bad_syntax_is_reported_with_its_place)
{
	static const char *const cases[][2] = {
		{ "[1 2]", "byte 3: bad JSON: expected ',' or ']'" },
		{ "[1,,2]", "byte 3: bad JSON: expected a value" },
		{ "{a:1}", "byte 1: bad JSON: expected a key" },
		{ "{\"a\" 1}", "byte 5: bad JSON: expected ':'" },
		{ "[\"\\q\"]", "byte 2: bad JSON: expected an escape" },
		{ "[nul]", "byte 1: bad JSON: expected a value" },
		{ "[-]", "byte 1: bad JSON: expected a number" },
	};
	for (size_t i = 0; i < SONDE_COUNT(cases); i++) {
		SONDE_SCOPED(sonde_buffer) out = { 0 };
		assert_fails(spell_file(cases[i][0], strlen(cases[i][0]), &out), cases[i][1]);
	}
}

TEST(other_types_read_as_absent_and_depth_costs_nothing)
{
	enum { DEPTH = 1000000 };
	SONDE_SCOPED(sonde_buffer) text = { 0 };
	sonde_buffer_add_text(&text, "[\"12\",\"12 apples\",null,0.1,");
	for (int i = 0; i < 2 * DEPTH; i++)
		sonde_buffer_add_byte(&text, i < DEPTH ? '[' : ']');
	sonde_buffer_add_text(&text, ",7]");
	SONDE_SCOPED(sonde_json_reader) json = sonde_json_reader_over(&text, 0);
	static const double expected[] = { 12, -1, -1, 0.1, -1, 7 };
	size_t count = 0;
	sonde_json_each_item(&json)
		assert_true(sonde_json_read_real(&json, -1) == expected[count++]);
	assert_int_equal(count, SONDE_COUNT(expected));
	assert_ok(sonde_json_error(&json));
}

/// Mostly short numbers with `point_share` sixteenths of fractions, and now and then anything else.
static void add_items(struct sonde_buffer *text, size_t count, uint64_t point_share, uint64_t *seed)
{
	static const char *const odd[] = { "-12",	    "null", "1e3",	    "\"7,8\"",
					   "[1,2,3,4,5,6]", "12.",  "123456789012", "99999999",
					   "0.0000005",	    "\n 5", "5 ",	    "1.5E2",
					   "-0.25",	    "{}" };
	for (size_t i = 0; i < count; i++) {
		uint64_t dice = test_random(seed), number = test_random(seed);
		sonde_buffer_add_text(text, i == 0 ? "" : dice % 5 ? "," : ", ");
		if ((dice >> 8) % 50 == 0)
			sonde_buffer_add_text(text, odd[number % SONDE_COUNT(odd)]);
		else if ((dice >> 16) % 16 < point_share)
			sonde_buffer_printf(text, "%d.%03d", (int)(number % 200),
					    (int)(number >> 54) % 1000);
		else
			sonde_buffer_printf(text, "%d", (int)(number >> 41 >> (dice >> 24) % 23));
	}
}

static void assert_read_as_singly(struct sonde_buffer *text, int decimals, size_t room)
{
	SONDE_SCOPED(sonde_json_reader) many = sonde_json_reader_over(text, 0);
	SONDE_SCOPED(sonde_json_reader) one = sonde_json_reader_over(text, 0);
	SONDE_AUTO_FREE int64_t *numbers = sonde_alloc(room, sizeof *numbers);
	assert_true(sonde_json_enter_array(&many) && sonde_json_enter_array(&one));
	for (size_t count = room; count == room;) {
		count = sonde_json_read_numbers(&many, decimals, -1, numbers, room);
		for (size_t i = 0; i < count; i++) {
			assert_true(sonde_json_next_item(&one));
			assert_int_equal(numbers[i], sonde_json_read_scaled(&one, decimals, -1));
			assert_false(one.has_stopped);
		}
	}
	if (sonde_json_next_item(&one)) {
		sonde_json_read_scaled(&one, decimals, -1);
		assert_true(one.has_stopped);
	}
	assert_int_equal(many.has_stopped, one.has_stopped);
	assert_int_equal(many.is_cut, one.is_cut);
	assert_int_equal(sonde_json_offset(&many), sonde_json_offset(&one));
}

TEST(many_numbers_read_as_each_would_even_if_damaged)
{
	static const char damage[] = ",. ]-x/:\x80\xff";
	for (uint64_t round = 0, seed = 1; round < 3000; round++) {
		SONDE_SCOPED(sonde_buffer) text = { 0 };
		sonde_buffer_add_byte(&text, '[');
		add_items(&text, test_random(&seed) % 400, round % 17, &seed);
		sonde_buffer_add_text(&text, "],");
		add_items(&text, 30, 0, &seed);
		size_t place = 1 + test_random(&seed) % (text.size - 1);
		if (round % 4 == 0)
			text.size = place;
		else if (round % 4 != 1)
			text.data[place] = (uint8_t)damage[test_random(&seed) % sizeof damage];
		assert_read_as_singly(&text, (int)(test_random(&seed) % 10),
				      1 + test_random(&seed) % 300);
	}
}

TEST_MAIN(cmocka_unit_test(values_are_read_exactly),
	  cmocka_unit_test(values_may_cross_the_edge_of_the_window),
	  cmocka_unit_test(many_numbers_read_as_each_would_even_if_damaged),
	  cmocka_unit_test(every_prefix_is_reported_as_cut),
	  cmocka_unit_test(bad_syntax_is_reported_with_its_place),
	  cmocka_unit_test(other_types_read_as_absent_and_depth_costs_nothing))
