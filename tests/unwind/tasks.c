#include "unwind/tasks.h"
#include "support/test.h"

#define TASK(pid, tid) ((struct sonde_task_id){ pid, tid })

static struct sonde_binary one = { .kind = SONDE_BINARY_FILE }, two = { .kind = SONDE_BINARY_FILE };

static struct sonde_binary *binary_at(struct sonde_tasks *tasks, int32_t pid, uint64_t avma)
{
	const struct sonde_mapping *mapping =
		sonde_address_space_find(&sonde_tasks_process(tasks, pid)->space, avma);
	return mapping ? mapping->binary : NULL;
}

static const char *name_of(struct sonde_tasks *tasks, struct sonde_task_id task)
{
	uint32_t id = sonde_tasks_thread(tasks, task);
	return sonde_profile_text(tasks->profile, tasks->profile->threads.items[id].name);
}

TEST(mappings_replace_what_they_overlap)
{
	enum { PAGES = 64 };
	uint64_t bias_of_page[PAGES] = { 0 }, seed = 1;
	SONDE_SCOPED(sonde_address_space) space = { 0 };
	for (uint64_t bias = 1; bias < 2000; bias++) {
		uint64_t start = test_random(&seed) % PAGES, size = test_random(&seed) % 12;
		uint64_t end = SONDE_MIN(start + size, PAGES);
		sonde_address_space_map(&space,
					(struct sonde_mapping){ start << 12, end << 12, bias });
		for (uint64_t page = 0; page < PAGES; page++) {
			if (page >= start && page < end)
				bias_of_page[page] = bias;
			const struct sonde_mapping *found = sonde_address_space_find(
				&space, page << 12 | (bias % 2 ? 0xfff : 0));
			assert_int_equal(found ? found->bias : 0, bias_of_page[page]);
		}
	}
}

TEST(a_child_has_a_copy_of_its_parents_code_until_it_execs)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	SONDE_SCOPED(sonde_tasks) tasks = { profile };
	sonde_tasks_exec(&tasks, 1, TASK(10, 10), "shell");
	sonde_tasks_map(&tasks, 10, 0x1000, 0x1000, 0, &one);
	sonde_tasks_fork(&tasks, 2, TASK(10, 10), TASK(11, 11));
	sonde_tasks_fork(&tasks, 2, TASK(10, 10), TASK(11, 11));
	sonde_tasks_map(&tasks, 10, 0x1000, 0x1000, 0, &two);
	assert_int_equal(profile->processes.count, 3);
	assert_ptr_equal(binary_at(&tasks, 11, 0x1800), &one);
	assert_string_equal(name_of(&tasks, TASK(11, 11)), "shell");
	sonde_tasks_exec(&tasks, 3, TASK(11, 11), "make");
	assert_null(binary_at(&tasks, 11, 0x1800));
	assert_ptr_equal(binary_at(&tasks, 10, 0x1800), &two);
	assert_string_equal(name_of(&tasks, TASK(11, 11)), "make");
}

TEST(code_stays_until_the_last_thread_ends_and_ids_may_return)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	SONDE_SCOPED(sonde_tasks) tasks = { profile };
	sonde_tasks_exec(&tasks, 1, TASK(10, 10), "app");
	sonde_tasks_map(&tasks, 10, 0x1000, 0x1000, 0, &one);
	sonde_tasks_fork(&tasks, 2, TASK(10, 10), TASK(10, 11));
	uint32_t first = sonde_tasks_thread(&tasks, TASK(10, 11));
	sonde_tasks_exit(&tasks, 3, TASK(10, 10));
	sonde_tasks_exit(&tasks, 3, TASK(10, 10));
	assert_ptr_equal(binary_at(&tasks, 10, 0x1000), &one);
	sonde_tasks_exit(&tasks, 4, TASK(10, 11));
	assert_null(binary_at(&tasks, 10, 0x1000));
	sonde_tasks_fork(&tasks, 5, TASK(1, 1), TASK(10, 10));
	sonde_tasks_fork(&tasks, 6, TASK(10, 10), TASK(10, 11));
	uint32_t second = sonde_tasks_thread(&tasks, TASK(10, 11));
	assert_int_equal(profile->threads.items[first].end_ns, 4);
	assert_int_equal(profile->threads.items[second].start_ns, 6);
	assert_int_not_equal(profile->threads.items[first].process,
			     profile->threads.items[second].process);
}

TEST(a_second_thread_that_execs_takes_over_the_pid)
{
	SONDE_AUTO(sonde_profile) profile = sonde_profile_create();
	SONDE_SCOPED(sonde_tasks) tasks = { profile };
	sonde_tasks_exec(&tasks, 1, TASK(10, 10), "old");
	sonde_tasks_fork(&tasks, 2, TASK(10, 10), TASK(10, 11));
	sonde_tasks_exit(&tasks, 3, TASK(10, 10));
	sonde_tasks_exec(&tasks, 4, TASK(10, 10), "new");
	sonde_tasks_map(&tasks, 10, 0x1000, 0x1000, 0, &two);
	assert_string_equal(name_of(&tasks, TASK(10, 10)), "new");
	assert_ptr_equal(binary_at(&tasks, 10, 0x1000), &two);
	assert_int_equal(profile->processes.items[1].end_ns, 4);
}

TEST_MAIN(cmocka_unit_test(mappings_replace_what_they_overlap),
	  cmocka_unit_test(a_child_has_a_copy_of_its_parents_code_until_it_execs),
	  cmocka_unit_test(code_stays_until_the_last_thread_ends_and_ids_may_return),
	  cmocka_unit_test(a_second_thread_that_execs_takes_over_the_pid))
