#include "io/output.h"
#include "io/json_writer.h"
#include "support/scratch.h"
#include "support/test.h"
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_proc_hidden;

/// Stands in for libc's: without /proc, a pending file has to have a name.
int access(const char *path, int mode)
{
	if (is_proc_hidden && strcmp(path, "/proc/self/fd") == 0)
		return -1;
	return faccessat(AT_FDCWD, path, mode, 0);
}

static struct sonde_output *open_with_lines(const char *path, int count)
{
	struct sonde_output *output = NULL;
	assert_ok(sonde_output_open(path, &output));
	for (int i = 1; i <= count; i++)
		sonde_output_printf(output, "%d\n", i);
	return output;
}

TEST(file_is_replaced_only_by_the_commit)
{
	test_run("mkdir whole && echo old > whole/file && chmod 640 whole/file");
	SONDE_AUTO(sonde_output) output = open_with_lines(test_path("whole/file"), 100000);
	test_run("test \"$(cat whole/file)\" = old");
	assert_ok(sonde_output_commit(output));
	test_run("seq 100000 | cmp - whole/file && test \"$(ls -A whole)\" = file");
	test_run("test $(stat -c %%a whole/file) = 640");
}

static void assert_nothing_is_left(void)
{
	test_run("mkdir -p nothing");
	const char *path = test_path("nothing/file");
	sonde_output_destroy(open_with_lines(path, 100000));
	pid_t child = fork();
	if (child == 0) {
		open_with_lines(path, 100000);
		raise(SIGTERM);
		_exit(0);
	}
	int status;
	waitpid(child, &status, 0);
	assert_true(WIFSIGNALED(status));
	test_run("test -z \"$(ls -A nothing)\"");
}

TEST(discarded_and_interrupted_output_leaves_nothing)
{
	assert_nothing_is_left();
	is_proc_hidden = true;
	assert_nothing_is_left();
	SONDE_AUTO(sonde_output) output = open_with_lines(test_path("nothing/file"), 3);
	is_proc_hidden = false;
	test_run("test -f nothing/.sonde-*.tmp");
	assert_ok(sonde_output_commit(output));
	test_run("seq 3 | cmp - nothing/file && test \"$(ls -A nothing)\" = file");
}

TEST(failed_write_keeps_the_old_file)
{
	test_run("mkdir full && echo old > full/file");
	struct rlimit before;
	getrlimit(RLIMIT_FSIZE, &before);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, before.rlim_max });
	struct sonde_output *output = open_with_lines(test_path("full/file"), 100000);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_true(sonde_output_has_failed(output));
	assert_fails(sonde_output_commit(output), "full/file: cannot write: File too large");
	sonde_output_destroy(output);
	test_run("test \"$(cat full/file)\" = old && test \"$(ls -A full)\" = file");
}

TEST(links_and_fifos_stay_what_they_are)
{
	test_run("ln -s target link && mkfifo fifo");
	SONDE_AUTO(sonde_output) linked = open_with_lines(test_path("link"), 3);
	assert_ok(sonde_output_commit(linked));
	SONDE_AUTO_CLOSE int reader = open(test_path("fifo"), O_RDONLY | O_NONBLOCK);
	SONDE_AUTO(sonde_output) piped = open_with_lines(test_path("fifo"), 2);
	assert_ok(sonde_output_commit(piped));
	char text[8] = "";
	assert_int_equal(read(reader, text, sizeof text), 4);
	assert_string_equal(text, "1\n2\n");
	test_run("test -L link && test -p fifo && seq 3 | cmp - target");
}

TEST(impossible_paths_are_refused_at_once)
{
	struct sonde_output *output;
	assert_fails(sonde_output_open(test_path("absent/file"), &output), "No such file");
	assert_fails(sonde_output_open(test_path("."), &output), "Is a directory");
}

TEST(gz_ending_gives_what_gzip_reads)
{
	SONDE_AUTO(sonde_output) output = open_with_lines(test_path("lines.gz"), 200000);
	assert_ok(sonde_output_commit(output));
	test_run("gzip -d lines.gz && seq 200000 | cmp - lines");
}

TEST(integers_match_printf)
{
	SONDE_AUTO(sonde_output) output = sonde_output_to_memory();
	uint64_t power = 1;
	for (int digits = 0; digits < 20; digits++, power *= 10) {
		const uint64_t values[] = { power - 1, power, 0 - power, UINT64_C(1) << 63 };
		for (size_t i = 0; i < SONDE_COUNT(values); i++) {
			char expected[48];
			snprintf(expected, sizeof expected, "%" PRIu64 "%" PRId64, values[i],
				 (int64_t)values[i]);
			output->buffer.size = 0;
			sonde_output_uint(output, values[i]);
			sonde_output_int(output, (int64_t)values[i]);
			assert_string_equal(sonde_buffer_text(&output->buffer), expected);
		}
	}
}

TEST(json_has_its_commas_and_exact_numbers)
{
	SONDE_AUTO(sonde_output) output = sonde_output_to_memory();
	struct sonde_json json = { output };
	sonde_json_begin_object(&json);
	sonde_json_begin_array(sonde_json_key(&json, "a"));
	sonde_json_end_array(&json);
	sonde_json_begin_array(sonde_json_key(&json, "b"));
	const double reals[] = { 0.1, 1.0 / 3, -2, 1.5e300, 1e-7, NAN, INFINITY };
	for (size_t i = 0; i < SONDE_COUNT(reals); i++)
		sonde_json_real(&json, reals[i]);
	sonde_json_decimal(&json, -50, 6);
	sonde_json_decimal(&json, 3000000, 6);
	sonde_json_end_array(&json);
	sonde_json_bool(sonde_json_key(&json, "c"), true);
	sonde_json_end_object(&json);
	assert_string_equal(sonde_buffer_text(&output->buffer),
			    "{\"a\":[],\"b\":[0.1,0.3333333333333333,-2,1.5e+300,1e-07,null,null,"
			    "-0.00005,3],\"c\":true}");
}

TEST(json_strings_are_valid_whatever_they_hold)
{
	static const char text[] = "\"\\\n\0\x1b</\xc3\xa9\xe2\x80\xa8\xff\xed\xa0\xc3";
	SONDE_AUTO(sonde_output) output = sonde_output_to_memory();
	sonde_json_bytes(&(struct sonde_json){ output }, text, sizeof text - 1);
	assert_string_equal(
		sonde_buffer_text(&output->buffer),
		"\"\\\"\\\\\\n\\u0000\\u001b\\u003c/\u00e9\\u2028\ufffd\ufffd\ufffd\ufffd\"");
}

TEST_MAIN(cmocka_unit_test(file_is_replaced_only_by_the_commit),
	  cmocka_unit_test(discarded_and_interrupted_output_leaves_nothing),
	  cmocka_unit_test(failed_write_keeps_the_old_file),
	  cmocka_unit_test(links_and_fifos_stay_what_they_are),
	  cmocka_unit_test(impossible_paths_are_refused_at_once),
	  cmocka_unit_test(gz_ending_gives_what_gzip_reads),
	  cmocka_unit_test(integers_match_printf),
	  cmocka_unit_test(json_has_its_commas_and_exact_numbers),
	  cmocka_unit_test(json_strings_are_valid_whatever_they_hold))
