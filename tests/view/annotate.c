#include "view/annotate/annotate.h"
#include "analysis/breakdown.h"
#include "profile/builder.h"
#include "profile/call_tree.h"
#include "support/random_profile.h"
#include "support/scratch.h"
#include "support/test.h"
#include <unistd.h>

struct outcome {
	enum sonde_source_status status;
	char text[64], problem[512];
};

/// What comes of a profile that says that line 2 of `path` ran.
static struct outcome annotate_path(const char *path, struct sonde_source_policy policy)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	struct sonde_frame frame = {
		sonde_profile_function(
			profile, (struct sonde_function){ sonde_profile_string(profile, "f") }),
		.file = sonde_profile_string(profile, path),
		.line = 2,
	};
	sonde_profile_stack(
		profile, 0,
		sonde_profile_named_location(profile, sonde_profile_frame(profile, frame), 0));
	assert_ok(sonde_profile_finish(profile));
	SONDE_AUTO(sonde_annotator) annotator = sonde_annotator_create(profile);
	SONDE_SCOPED(sonde_annotation)
	annotation = sonde_annotate(annotator, (int64_t[]){ 0, 7 }, frame.function, &policy);
	assert_int_equal(annotation.files.count, 1);
	const struct sonde_source_file *file = annotation.files.items;
	struct outcome outcome = { file->status };
	strncat(outcome.problem, file->problem ?: "", sizeof outcome.problem - 1);
	sonde_vector_each(line, &file->lines) {
		assert_int_equal(line->cost.self, line->line == 2 ? 7 : 0);
		assert_true(file->status == SONDE_SOURCE_SHOWN || !line->text);
		if (line->line == 2 && line->text)
			strncat(outcome.text, line->text, sizeof outcome.text - 1);
	}
	return outcome;
}

static struct outcome in_project(const char *path)
{
	const char *folder = test_path("project");
	return annotate_path(path, (struct sonde_source_policy){ { &folder, 1 } });
}

static struct outcome when_allowed(const char *path, const char *allowed)
{
	return annotate_path(path,
			     (struct sonde_source_policy){ .allowed_paths = { &allowed, 1 } });
}

static int make_files(void **state SONDE_UNUSED)
{
	test_run(
		"mkdir -p project/lib private project-2 && for f in project/a.c project/lib/a.c "
		"'project/b c.js' private/key project-2/key; do printf '1\\r\\n%%s\\r\\n' \"$f\" >\"$f\"; done");
	test_run(
		"cd project && ln -s ../private/key link && ln -s ../private/none dangling && "
		"ln -s ../private folder && ln -s a.c inner && ln -s /dev/zero zero && mkfifo fifo && "
		"echo 1 >short.c && printf '1\\n\\0\\n' >data && truncate -s 1G huge");
	return chdir(test_path("project"));
}

TEST(files_in_a_folder_are_found_by_their_longest_ending)
{
	assert_string_equal(in_project(test_path("project/a.c")).text, "project/a.c");
	assert_string_equal(in_project(test_path("project/a.c")).problem, "");
	assert_string_equal(in_project(test_path("project/inner")).text, "project/a.c");
	assert_string_equal(in_project("/build/7/lib/a.c").text, "project/lib/a.c");
	assert_string_equal(in_project("C:\\work\\lib\\a.c").text, "project/lib/a.c");
	assert_string_equal(in_project("../../other/a.c").text, "project/a.c");
	assert_string_equal(in_project("file:///srv/b%20c.js").text, "project/b c.js");
	assert_contains(in_project("/build/a.c").problem, "Shown from");
	assert_int_equal(in_project(test_path("project/gone.c")).status, SONDE_SOURCE_MISSING);
}

TEST(files_outside_look_the_same_whether_or_not_they_exist)
{
	static const char *const paths[] = {
		"private/key",	       "private/none",		 "project-2/key",
		"project/link",	       "project/dangling",	 "project/folder/key",
		"project/folder/none", "project/../private/key", "project/../private/none",
		"project/zero",	       "project/fifo",		 "project/lib",
	};
	struct outcome usual = in_project("/no/such/file");
	assert_int_equal(usual.status, SONDE_SOURCE_NOT_ALLOWED);
	for (size_t i = 0; i < SONDE_COUNT(paths); i++) {
		struct outcome outcome = in_project(test_path(paths[i]));
		assert_memory_equal(&outcome, &usual, sizeof usual);
	}
	assert_int_equal(in_project("../private/key").status, SONDE_SOURCE_NOT_ALLOWED);
	struct sonde_source_policy terminal = { .trusts_binaries = true };
	assert_int_equal(annotate_path("a.c", terminal).status, SONDE_SOURCE_NOT_ALLOWED);
}

TEST(an_allowed_path_opens_that_file_and_no_other)
{
	SONDE_AUTO_FREE char *key = realpath(test_path("private/key"), NULL);
	assert_string_equal(when_allowed(key, key).text, "private/key");
	assert_string_equal(when_allowed("./a.c", "./a.c").text, "project/a.c");
	assert_int_equal(when_allowed(key, "a.c").status, SONDE_SOURCE_NOT_ALLOWED);
	assert_int_equal(when_allowed("link", "link").status, SONDE_SOURCE_NOT_ALLOWED);
	assert_int_equal(when_allowed("folder/key", "folder/key").status, SONDE_SOURCE_NOT_ALLOWED);
	static const char *const unreadable[] = { "gone.c", "fifo", "/dev/zero",
						  "lib",    "huge", "data" };
	for (size_t i = 0; i < SONDE_COUNT(unreadable); i++)
		assert_int_equal(when_allowed(unreadable[i], unreadable[i]).status,
				 SONDE_SOURCE_MISSING);
	assert_contains(when_allowed("short.c", "short.c").problem, "ends at line 1 but line 2");
}

static struct sonde_cost cost_of_line(const struct sonde_annotation *annotation, const char *path,
				      uint32_t number)
{
	sonde_vector_each(file, &annotation->files)
		sonde_vector_each(line, &file->lines)
			if (line->line == number && strcmp(file->path, path) == 0)
				return line->cost;
	return (struct sonde_cost){ 0 };
}

TEST(sums_are_those_of_the_report)
{
	size_t compared_count = 0;
	for (uint64_t seed = 1; seed <= 20; seed++) {
		SONDE_AUTO(sonde_profile) profile = test_random_profile(seed, 60);
		SONDE_SCOPED(sonde_weights) weights = sonde_weights_of(profile);
		SONDE_AUTO_FREE uint32_t *keys = sonde_function_keys(profile);
		SONDE_AUTO(sonde_annotator) annotator = sonde_annotator_create(profile);
		for (enum sonde_grouping by = SONDE_BY_FUNCTION; by <= SONDE_BY_LINE; by++) {
			SONDE_SCOPED(sonde_rows) rows = sonde_rows_by(profile, &weights, by);
			sonde_vector_each(row, &rows) {
				const struct sonde_frame *frame = &profile->frames.items[row->id];
				if (!row->id ||
				    (by == SONDE_BY_LINE && (!frame->file || !frame->line)))
					continue;
				SONDE_SCOPED(sonde_annotation)
				annotation =
					sonde_annotate(annotator, weights.of_stack, keys[row->id],
						       &(struct sonde_source_policy){ 0 });
				struct sonde_cost cost =
					by == SONDE_BY_FUNCTION
						? annotation.cost
						: cost_of_line(
							  &annotation,
							  sonde_profile_text(profile, frame->file),
							  frame->line);
				assert_int_equal(cost.self, row->self);
				assert_int_equal(cost.total, row->total);
				compared_count++;
			}
		}
	}
	assert_true(compared_count > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_in_a_folder_are_found_by_their_longest_ending),
		cmocka_unit_test(files_outside_look_the_same_whether_or_not_they_exist),
		cmocka_unit_test(an_allowed_path_opens_that_file_and_no_other),
		cmocka_unit_test(sums_are_those_of_the_report),
	};
	return cmocka_run_group_tests(tests, make_files, NULL);
}
