#include "base/text.h"
#include "io/mapped_file.h"
#include "support/scratch.h"
#include "support/test.h"
#include "symbols/subject.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 1500, LARGE_FILE_SIZE = 256 * 1024 };

/// Spoils a few bytes of one section, or of the headers at either end of the file.
static void spoil(struct sonde_buffer *image, const struct sonde_elf *whole, uint64_t *seed)
{
	size_t count = 0;
	while (sonde_elf_section_at(whole, count))
		count++;
	const struct sonde_elf_raw_section *section =
		sonde_elf_section_at(whole, test_random(seed) % count);
	size_t start = test_random(seed) % 2 ? 0 : image->size - 2048, size = start ? 2048 : 512;
	if (sonde_cursor_left(&section->bytes) > 0 &&
	    (section->svma == 0 || test_random(seed) % 2)) {
		start = sonde_cursor_offset(&section->bytes);
		size = SONDE_MIN(section->size, 2048);
	}
	for (uint64_t left = 1 + test_random(seed) % 8; left > 0; left--) {
		uint64_t value = test_random(seed);
		size_t at = test_random(seed) % size, run = value % 4 ? 1 : SONDE_MIN(size - at, 8);
		memset(image->data + start + at, value % 3 ? (uint8_t)(value >> 8) : 0xff, run);
	}
	if (test_random(seed) % 50 == 0)
		image->size = test_random(seed) % image->size;
}

static void survive_damage(const char *build)
{
	test_run("%s -O2 -g -ffunction-sections -Wl,--gc-sections -o victim", build);
	SONDE_SCOPED(test_subject) whole = test_subject_open("victim");
	struct sonde_cursor file = sonde_elf_all_bytes(whole.elf);
	size_t noticed = 0;
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		struct sonde_buffer image = { 0 };
		sonde_buffer_add(&image, file.at, sonde_cursor_left(&file));
		spoil(&image, whole.elf, &seed);
		struct sonde_elf *elf = NULL;
		SONDE_AUTO(sonde_error) error = sonde_elf_from_image(&image, 0, &elf);
		if (error)
			continue;
		SONDE_SCOPED(test_subject) subject = test_subject_of(elf, whole.path);
		for (uint64_t svma = whole.start; svma < whole.end; svma += 3)
			test_subject_describe(&subject, svma);
		const char *problem = sonde_symbolizer_problem(subject.symbolizer);
		noticed += problem && strstr(problem, "damaged");
	}
	assert_in_range(noticed, 1, ROUNDS / 2);
}

TEST(damaged_gcc_output_is_survived)
{
	test_subject_needs("gcc g++");
	survive_damage("gcc " TEST_C_PROGRAM);
	survive_damage("gcc -gz -gdwarf-4 " TEST_C_PROGRAM);
	survive_damage("g++ -gdwarf-4 " TEST_PROGRAMS "/scopes.cpp");
}

TEST(damaged_clang_output_is_survived)
{
	test_subject_needs("clang clang++");
	survive_damage("clang -gdwarf-5 " TEST_C_PROGRAM);
	survive_damage("clang++ -gdwarf-5 " TEST_PROGRAMS "/scopes.cpp");
}

static struct sonde_error *open_bytes(const char *bytes, size_t size)
{
	SONDE_AUTO_CLOSE int fd = open(test_write_file("bytes", bytes, size), O_RDONLY);
	SONDE_AUTO(sonde_elf) elf = NULL;
	return sonde_elf_open(fd, &elf);
}

TEST(other_files_are_refused_with_the_cause)
{
	assert_fails(open_bytes("", 0), "not an ELF file");
	assert_fails(open_bytes("\177ELF\2\1", 6), "cut off");
	assert_fails(open_bytes((char[64]){ "\177ELF\2\2" }, 64), "little-endian");
}

static struct sonde_mapped_file *map_large_file(const char *name)
{
	test_run("yes | head -c %d >%s", LARGE_FILE_SIZE, name);
	SONDE_AUTO_CLOSE int fd = open(test_path(name), O_RDONLY);
	struct sonde_mapped_file *file = NULL;
	assert_ok(sonde_mapped_file_open(fd, &file));
	return file;
}

TEST(file_that_shrinks_reads_as_zeros)
{
	SONDE_AUTO(sonde_mapped_file) file = map_large_file("shrinking");
	const volatile uint8_t *bytes = sonde_mapped_file_bytes(file).at;
	assert_false(sonde_mapped_file_has_changed(file));
	assert_int_equal(truncate(test_path("shrinking"), 2), 0);
	assert_true(sonde_mapped_file_has_changed(file));
	assert_int_equal(bytes[LARGE_FILE_SIZE - 1], 0);
	assert_int_equal(bytes[0], 'y');
}

TEST(replaced_file_has_not_changed)
{
	SONDE_AUTO(sonde_mapped_file) file = map_large_file("replaced");
	test_run("echo new >new && mv new replaced");
	assert_false(sonde_mapped_file_has_changed(file));
	assert_int_equal(*sonde_mapped_file_bytes(file).at, 'y');
}

TEST(other_bus_errors_still_end_the_program)
{
	pid_t child = fork();
	if (child == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		signal(SIGBUS, SIG_DFL);
		map_large_file("guarded");
		int fd = open(test_write_file("empty", "", 0), O_RDONLY);
		_exit(*(volatile char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0));
	}
	int status;
	waitpid(child, &status, 0);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

TEST(changes_are_seen_when_descriptors_are_scarce)
{
	struct rlimit usual;
	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, usual.rlim_max });
	const char *path = test_write_file("popular", "old", 3);
	struct sonde_mapped_file *files[100];
	for (size_t i = 0; i < SONDE_COUNT(files); i++) {
		SONDE_AUTO_CLOSE int fd = open(path, O_RDONLY);
		assert_ok(sonde_mapped_file_open(fd, &files[i]));
		assert_false(sonde_mapped_file_has_changed(files[i]));
	}
	setrlimit(RLIMIT_NOFILE, &usual);
	test_run("echo more >>popular");
	for (size_t i = 0; i < SONDE_COUNT(files); i++) {
		assert_true(sonde_mapped_file_has_changed(files[i]));
		sonde_mapped_file_destroy(files[i]);
	}
}

TEST_MAIN(cmocka_unit_test(damaged_gcc_output_is_survived),
	  cmocka_unit_test(damaged_clang_output_is_survived),
	  cmocka_unit_test(other_files_are_refused_with_the_cause),
	  cmocka_unit_test(file_that_shrinks_reads_as_zeros),
	  cmocka_unit_test(replaced_file_has_not_changed),
	  cmocka_unit_test(other_bus_errors_still_end_the_program),
	  cmocka_unit_test(changes_are_seen_when_descriptors_are_scarce))
