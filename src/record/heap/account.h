// record/heap/account.h: one process's live memory, and what of it was live at the peak.
// All zeros is an empty account.
#pragma once
#include "base/map.h"
#include "base/vector.h"

/// A thread and a stack that allocate.
struct sonde_heap_site {
	uint32_t thread, stack, unwind_error;
	int64_t live;
	/// `live` as it was at the peak with this number. It is noted only when `live` changes.
	int64_t at_peak;
	uint64_t peak_number;
};

struct sonde_heap_block {
	uint64_t address;
	int64_t time_ns;
	/// The bytes that it stands for; for a mapping, its size.
	int64_t weight;
	uint32_t site;
};

struct sonde_heap_blocks {
	struct sonde_heap_block *items;
	size_t count, capacity;
};

struct sonde_heap_account {
	SONDE_VECTOR(struct sonde_heap_site) sites;
	/// Mappings are in the order of their addresses.
	struct sonde_heap_blocks blocks, mappings;
	/// To one more than a position.
	struct sonde_map site_ids, block_ids;
	int64_t live, peak, peak_ns;
	uint64_t peak_number;
};

uint32_t sonde_heap_account_site(struct sonde_heap_account *account, uint32_t thread,
				 uint32_t stack, uint32_t unwind_error);
/// Each replaces what was at its address.
void sonde_heap_account_allocate(struct sonde_heap_account *account, struct sonde_heap_block block);
void sonde_heap_account_map(struct sonde_heap_account *account, struct sonde_heap_block mapping);
/// A release may be reported late, so these leave what is newer than `time_ns`.
void sonde_heap_account_free(struct sonde_heap_account *account, uint64_t address, int64_t time_ns);
/// True if any mapping lay there.
bool sonde_heap_account_unmap(struct sonde_heap_account *account, uint64_t address, uint64_t size,
			      int64_t time_ns);
/// Takes everything for freed.
void sonde_heap_account_clear(struct sonde_heap_account *account);
int64_t sonde_heap_account_at_peak(const struct sonde_heap_account *account,
				   const struct sonde_heap_site *site);
void sonde_heap_account_deinit(struct sonde_heap_account *account);
