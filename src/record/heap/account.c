#include "record/heap/account.h"
#include <string.h>

uint32_t sonde_heap_account_site(struct sonde_heap_account *account, uint32_t thread,
				 uint32_t stack, uint32_t unwind_error)
{
	uint32_t id = sonde_map_intern(&account->site_ids, sonde_map_pair(thread, stack),
				       (uint32_t)account->sites.count + 1);
	if (id > account->sites.count)
		sonde_vector_push(&account->sites,
				  (struct sonde_heap_site){ thread, stack, unwind_error });
	return id - 1;
}

int64_t sonde_heap_account_at_peak(const struct sonde_heap_account *account,
				   const struct sonde_heap_site *site)
{
	return site->peak_number == account->peak_number ? site->at_peak : site->live;
}

static void change(struct sonde_heap_account *account, const struct sonde_heap_block *block,
		   int64_t bytes)
{
	struct sonde_heap_site *site = &account->sites.items[block->site];
	site->at_peak = sonde_heap_account_at_peak(account, site);
	site->peak_number = account->peak_number;
	site->live = sonde_saturating_add(site->live, bytes);
	account->live = sonde_saturating_add(account->live, bytes);
	if (account->live > account->peak) {
		account->peak = account->live;
		account->peak_ns = block->time_ns;
		account->peak_number++;
	}
}

void sonde_heap_account_free(struct sonde_heap_account *account, uint64_t address, int64_t time_ns)
{
	uint32_t id = sonde_map_get(&account->block_ids, address);
	if (id == 0 || account->blocks.items[id - 1].time_ns > time_ns)
		return;
	struct sonde_heap_block *block = &account->blocks.items[id - 1];
	change(account, block, -block->weight);
	*block = account->blocks.items[--account->blocks.count];
	sonde_map_set(&account->block_ids, block->address, id);
	sonde_map_set(&account->block_ids, address, 0);
}

void sonde_heap_account_allocate(struct sonde_heap_account *account, struct sonde_heap_block block)
{
	sonde_heap_account_free(account, block.address, INT64_MAX);
	sonde_vector_push(&account->blocks, block);
	sonde_map_set(&account->block_ids, block.address, (uint32_t)account->blocks.count);
	change(account, &block, block.weight);
}

/// Puts `count` pieces in the place of `old_count`.
static void splice_in(struct sonde_heap_blocks *mappings, size_t at, size_t old_count,
		      const struct sonde_heap_block *pieces, size_t count)
{
	sonde_vector_reserve(mappings, mappings->count + count);
	struct sonde_heap_block *place = mappings->items + at;
	memmove(place + count, place + old_count,
		(mappings->count - at - old_count) * sizeof *place);
	memcpy(place, pieces, count * sizeof *place);
	mappings->count = mappings->count + count - old_count;
}

bool sonde_heap_account_unmap(struct sonde_heap_account *account, uint64_t address, uint64_t size,
			      int64_t time_ns)
{
	struct sonde_heap_blocks *mappings = &account->mappings;
	uint64_t end = address + size;
	bool has_found = false;
	for (size_t i = size ? sonde_vector_count_up_to(mappings, address, end - 1) : 0; i-- > 0;) {
		struct sonde_heap_block old = mappings->items[i], pieces[2];
		uint64_t old_end = old.address + (uint64_t)old.weight;
		if (old_end <= address)
			break;
		has_found = true;
		if (old.time_ns > time_ns)
			continue;
		size_t count = 0;
		if (old.address < address)
			pieces[count++] = (struct sonde_heap_block){
				old.address, old.time_ns, (int64_t)(address - old.address), old.site
			};
		if (old_end > end)
			pieces[count++] =
				(struct sonde_heap_block){ end, old.time_ns,
							   (int64_t)(old_end - end), old.site };
		change(account, &old,
		       -(int64_t)(SONDE_MIN(old_end, end) - SONDE_MAX(old.address, address)));
		splice_in(mappings, i, 1, pieces, count);
	}
	return has_found;
}

void sonde_heap_account_map(struct sonde_heap_account *account, struct sonde_heap_block mapping)
{
	if (mapping.weight == 0)
		return;
	sonde_heap_account_unmap(account, mapping.address, (uint64_t)mapping.weight, INT64_MAX);
	splice_in(&account->mappings,
		  sonde_vector_count_up_to(&account->mappings, address, mapping.address), 0,
		  &mapping, 1);
	change(account, &mapping, mapping.weight);
}

void sonde_heap_account_clear(struct sonde_heap_account *account)
{
	sonde_vector_each(block, &account->blocks)
		change(account, block, -block->weight);
	sonde_vector_each(mapping, &account->mappings)
		change(account, mapping, -mapping->weight);
	account->blocks.count = account->mappings.count = 0;
	sonde_map_deinit(&account->block_ids);
}

void sonde_heap_account_deinit(struct sonde_heap_account *account)
{
	sonde_vector_deinit(&account->sites);
	sonde_vector_deinit(&account->blocks);
	sonde_vector_deinit(&account->mappings);
	sonde_map_deinit(&account->site_ids);
	sonde_map_deinit(&account->block_ids);
}
