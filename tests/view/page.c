#include "view/page.h"
#include "support/test.h"
#include "view/figures.h"

static void assert_fitted(const char *text, size_t cells, const char *expected)
{
	SONDE_SCOPED(sonde_page) page = { .has_unicode = true };
	sonde_page_add_fitted(&page, SONDE_INK_PLAIN, text, cells);
	assert_string_equal(sonde_buffer_text(&page.text), expected);
}

TEST(widths_are_in_cells)
{
	assert_int_equal(sonde_text_width("a漢e\xcc\x81"), 4);
	assert_int_equal(sonde_text_width("\33"), strlen("\\x1b"));
}

TEST(template_arguments_give_way_before_the_name)
{
	const char *name = "std::map<int, std::vector<double>>::operator<<";
	assert_fitted(name, 46, name);
	assert_fitted(name, 45, "std::map<int, std::vector<…>>::operator<<");
	assert_fitted(name, 30, "std::map<…>::operator<<");
	assert_fitted("<Vec<Token> as Drop>::drop", 24, "<Vec<…> as Drop>::drop");
	assert_fitted("abcdefghijklmnop", 10, "abc…klmnop");
}

TEST(fitted_text_never_overflows)
{
	const char *const names[] = { "漢字漢字漢字漢字漢字", "a<b<c<d<e>>>>::f", "a<<<>",
				      "\33\xff>>" };
	for (size_t i = 0; i < 2 * SONDE_COUNT(names); i++) {
		for (size_t cells = 0; cells < 24; cells++) {
			SONDE_SCOPED(sonde_page) page = { .has_unicode = i % 2 };
			sonde_page_add_fitted(&page, SONDE_INK_PLAIN, names[i / 2], cells);
			assert_in_range(page.column, 0, cells);
			assert_int_equal(page.column,
					 sonde_text_width(sonde_buffer_text(&page.text)));
		}
	}
}

TEST(wrapped_lines_start_below_the_first)
{
	SONDE_SCOPED(sonde_page) page = { .width = 12 };
	sonde_page_add(&page, SONDE_INK_ALARM, "! ");
	sonde_page_add_wrapped(&page, SONDE_INK_PLAIN, "one two three unbreakable-word a\n\nb");
	assert_string_equal(sonde_buffer_text(&page.text),
			    "! one two\n  three\n  unbreakable-word\n  a\n\n  b");
}

TEST(figures_read_as_people_write_them)
{
	assert_string_equal(sonde_count_figure(999).text, "999");
	assert_string_equal(sonde_count_figure(-123456).text, "-123,456");
	assert_string_equal(sonde_count_figure(INT64_MIN).text, "-9,223,372,036,854,775,808");
	assert_string_equal(sonde_size_figure(1536).text, "1.50 KiB");
	assert_string_equal(sonde_share_figure(1, 10000).text, "<0.1%");
	assert_string_equal(sonde_share_figure(1, 0).text, "0.0%");
}

TEST_MAIN(cmocka_unit_test(widths_are_in_cells),
	  cmocka_unit_test(template_arguments_give_way_before_the_name),
	  cmocka_unit_test(fitted_text_never_overflows),
	  cmocka_unit_test(wrapped_lines_start_below_the_first),
	  cmocka_unit_test(figures_read_as_people_write_them))
