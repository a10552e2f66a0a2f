#include "view/summary.h"
#include "support/sketch.h"
#include "support/test.h"

static void assert_summary(const char *sketch, const char *path, const char *expected)
{
	SONDE_AUTO(sonde_profile) profile = test_sketch(sketch);
	SONDE_SCOPED(sonde_tally) tally = { 0 };
	sonde_tally_add(&tally, profile);
	SONDE_SCOPED(sonde_quality) quality = sonde_quality_of(&tally, profile);
	SONDE_SCOPED(sonde_page) page = { 0 };
	sonde_add_recording_summary(&page, &quality, path, 2048);
	assert_contains(sonde_buffer_text(&page.text), expected);
}

TEST(a_sound_recording_ends_with_two_lines)
{
	assert_summary("thread 1 app 1 a\n1000 at 0 a\n1000 at 2000 b\nunseen throttled 4",
		       "my app.sonde",
		       "sonde: 2,000 samples from 1 thread over 2.00 s, saved in my app.sonde "
		       "(2.00 KiB)\nNext: sonde report 'my app.sonde'  # or: sonde view\n");
	assert_summary("1 a", "-a", "Next: sonde report ./-a ");
}

TEST(small_flaws_are_counted_without_alarm)
{
	assert_summary("1000 a\n1 [truncated];a\nlost ring_full 2\nunseen kernel_hidden 20", "a",
		       ")\n20.0 ms of CPU time unseen, 2 samples lost, 1 stack cut short\nNext:");
}

TEST(large_flaws_come_with_causes_and_remedies)
{
	assert_summary("100 a\nunseen kernel_hidden 900", "a",
		       "! 900 ms of CPU time unseen (90.0%)\n"
		       "    time in the kernel, which this user may not sample\n"
		       "    -> record as root");
	assert_summary("90 a\nlost ring_full 10", "a", "! 10 samples lost (10.0%)\n");
	assert_summary("problem x stripped\n5 a\n3 ?@x\n2 ?@y", "a",
		       "! 5 samples unnamed (50.0%)\n"
		       "    3 in x: stripped\n"
		       "    2 in y: no symbol covers the address\n"
		       "    -> install its debug package");
}

TEST(an_empty_recording_says_why)
{
	assert_summary("", "a", "too little CPU time");
}

TEST_MAIN(cmocka_unit_test(a_sound_recording_ends_with_two_lines),
	  cmocka_unit_test(small_flaws_are_counted_without_alarm),
	  cmocka_unit_test(large_flaws_come_with_causes_and_remedies),
	  cmocka_unit_test(an_empty_recording_says_why))
