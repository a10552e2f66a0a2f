#include "base/map.h"
#include "base/spool.h"
#include "base/strings.h"
#include "support/scratch.h"
#include "support/test.h"
#include <stdio.h>

TEST(map_agrees_with_an_array_through_sets_and_removals)
{
	// Few keys keep the table small, so that runs often wrap around its end.
	for (uint64_t key_count = 5; key_count <= 500; key_count *= 10) {
		SONDE_SCOPED(sonde_map) map = { 0 };
		uint32_t expected[500] = { 0 };
		for (uint64_t step = 0, seed = 1; step < 4000; step++) {
			uint64_t changed = test_random(&seed) % key_count;
			expected[changed] = (uint32_t)(test_random(&seed) % 3);
			sonde_map_set(&map, changed << 40, expected[changed]);
			size_t count = 0;
			for (uint64_t key = 0; key < key_count; key++) {
				assert_int_equal(sonde_map_get(&map, key << 40), expected[key]);
				count += expected[key] != 0;
			}
			assert_int_equal(map.count, count);
		}
	}
}

TEST(map_interning_keeps_the_first_value)
{
	SONDE_SCOPED(sonde_map) map = { 0 };
	assert_int_equal(sonde_map_intern(&map, UINT64_MAX, 7), 7);
	assert_int_equal(sonde_map_intern(&map, UINT64_MAX, 8), 7);
}

TEST(strings_get_dense_ids_and_never_move)
{
	SONDE_SCOPED(sonde_strings) pool = { 0 };
	assert_int_equal(sonde_strings_intern(&pool, "", 0), 0);
	assert_int_equal(sonde_strings_intern(&pool, "a\0b", 3), 1);
	assert_int_equal(sonde_strings_intern(&pool, "a", 1), 2);
	const char *early = sonde_strings_get(&pool, 2).text;
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 20000; i++) {
			char text[16];
			size_t size = (size_t)snprintf(text, sizeof text, "%d", i);
			assert_int_equal(sonde_strings_intern(&pool, text, size), i + 3);
		}
	}
	assert_ptr_equal(sonde_strings_get(&pool, 2).text, early);
	assert_string_equal(sonde_strings_get(&pool, 20002).text, "19999");
}

TEST(arena_memory_is_zeroed_aligned_and_apart)
{
	SONDE_SCOPED(sonde_arena) arena = { 0 };
	for (size_t size = 1; size < 400000; size += size / 8 + 1) {
		uint8_t *memory = sonde_arena_alloc(&arena, size);
		assert_int_equal((uintptr_t)memory % 8, 0);
		assert_null(memchr(memory, 0xff, size));
		memset(memory, 0xff, size);
	}
}

TEST(sorted_vectors_count_items_up_to_a_key)
{
	struct item {
		int key;
	} items[] = { { 2 }, { 4 }, { 4 }, { 9 } };
	SONDE_VECTOR(struct item) sorted = { items, SONDE_COUNT(items) };
	assert_int_equal(sonde_vector_count_up_to(&sorted, key, 1), 0);
	assert_int_equal(sonde_vector_count_up_to(&sorted, key, 4), 3);
	assert_int_equal(sonde_vector_count_up_to(&sorted, key, 9), 4);
}

enum { RECORD_COUNT = 100000 };

static void fill_and_read_back(struct sonde_spool_store *store)
{
	struct sonde_spool spools[2] = { 0 };
	for (uint64_t i = 0; i < 2 * RECORD_COUNT; i++) {
		sonde_buffer_add_varint(&spools[i % 2].tail, i * i);
		sonde_spool_end_record(&spools[i % 2], store);
	}
	assert_true(store->resident <= store->budget);
	for (uint64_t which = 0; which < 2; which++) {
		SONDE_SCOPED(sonde_spool_reader) reader = { &spools[which], store };
		uint64_t i = which;
		for (; sonde_spool_reader_has_record(&reader); i += 2)
			assert_int_equal(sonde_varint_get_trusted(&reader.at), i * i);
		assert_int_equal(i, 2 * RECORD_COUNT + which);
		assert_false(sonde_spool_reader_has_record(&reader));
		sonde_spool_clear(&spools[which], store);
	}
	assert_int_equal(store->resident, 0);
}

TEST(spools_within_their_budget_use_no_file)
{
	SONDE_SCOPED(sonde_spool_store) store = { .budget = 8 << 20 };
	fill_and_read_back(&store);
	assert_false(store.has_file);
}

TEST(spools_beyond_their_budget_spill_to_a_nameless_file)
{
	test_run("mkdir spill");
	setenv("TMPDIR", test_path("spill"), 1);
	SONDE_SCOPED(sonde_spool_store) store = { .budget = 3 * SONDE_SPOOL_BLOCK_SIZE };
	fill_and_read_back(&store);
	assert_true(store.file_size > store.budget);
	test_run("rmdir spill");
}

TEST_MAIN(cmocka_unit_test(map_agrees_with_an_array_through_sets_and_removals),
	  cmocka_unit_test(map_interning_keeps_the_first_value),
	  cmocka_unit_test(strings_get_dense_ids_and_never_move),
	  cmocka_unit_test(arena_memory_is_zeroed_aligned_and_apart),
	  cmocka_unit_test(sorted_vectors_count_items_up_to_a_key),
	  cmocka_unit_test(spools_within_their_budget_use_no_file),
	  cmocka_unit_test(spools_beyond_their_budget_spill_to_a_nameless_file))
