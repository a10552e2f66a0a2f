#include "symbols/symbol_table.h"

static const char internal_prefix[] = "__GI_";

void sonde_symbol_table_add(struct sonde_symbol_table *table, uint64_t start, uint64_t size,
			    struct sonde_table_symbol symbol)
{
	sonde_ranges_add(&table->ranges, start, start + SONDE_MAX(size, 1),
			 (uint32_t)table->symbols.count);
	sonde_vector_push(&table->symbols, symbol);
}

/// glibc calls its own functions through aliases with a prefix.
static struct sonde_string without_internal_prefix(struct sonde_string name)
{
	size_t size = sizeof internal_prefix - 1;
	if (name.size > size && memcmp(name.text, internal_prefix, size) == 0)
		return (struct sonde_string){ name.text + size, name.size - size };
	return name;
}

static struct sonde_string name_of(const struct sonde_table_symbol *symbol)
{
	size_t size = strnlen(symbol->text, symbol->max_size);
	const char *version = memchr(symbol->text, '@', size);
	return without_internal_prefix((struct sonde_string){
		symbol->text, version ? (size_t)(version - symbol->text) : size });
}

struct candidate {
	struct sonde_string name;
	size_t underscores;
	uint8_t standing;
};

static struct candidate candidate_at(const struct sonde_symbol_table *table, uint32_t position)
{
	const struct sonde_table_symbol *symbol = &table->symbols.items[position];
	struct candidate candidate = { name_of(symbol), 0, symbol->standing };
	const char *end = candidate.name.text + candidate.name.size;
	while (candidate.underscores < candidate.name.size &&
	       candidate.name.text[candidate.underscores] == '_')
		candidate.underscores++;
	// The default version is written with "@@".
	if (end + 1 < symbol->text + symbol->max_size && end[0] == '@' && end[1] != '@')
		candidate.standing = SONDE_MIN(candidate.standing, SONDE_SYMBOL_OLD_VERSION);
	return candidate;
}

static bool is_better(struct candidate a, struct candidate b)
{
	if (a.name.size == 0 || b.name.size == 0)
		return a.name.size > 0;
	if (a.standing != b.standing)
		return a.standing > b.standing;
	if (a.underscores != b.underscores)
		return a.underscores < b.underscores;
	if (a.name.size != b.name.size)
		return a.name.size < b.name.size;
	return memcmp(a.name.text, b.name.text, a.name.size) < 0;
}

/// Compilers and linkers also merge unrelated functions whose code is equal. Only the names that
/// C reserves for libraries are taken to be second names of one function.
static bool is_internal_alias(struct sonde_string name)
{
	return name.size > 2 && name.text[0] == '_' &&
	       (name.text[1] == '_' || memcmp(name.text, "_IO", 3) == 0);
}

static uint32_t choose_among(struct sonde_symbol_table *table, const struct sonde_range *aliases,
			     size_t count)
{
	uint32_t best = aliases[0].value;
	for (size_t i = 1; i < count; i++) {
		if (is_better(candidate_at(table, aliases[i].value), candidate_at(table, best)))
			best = aliases[i].value;
	}
	if (table->symbols.items[best].standing == SONDE_SYMBOL_LOCAL)
		return best;
	for (size_t i = 0; i < count; i++) {
		struct sonde_string name = name_of(&table->symbols.items[aliases[i].value]);
		if (is_internal_alias(name))
			sonde_map_set(&table->aliases, sonde_hash_bytes(name.text, name.size),
				      best + 1);
	}
	return best;
}

void sonde_symbol_table_finish(struct sonde_symbol_table *table)
{
	struct sonde_ranges *ranges = &table->ranges;
	sonde_ranges_sort(ranges);
	size_t kept = 0;
	for (size_t first = 0, next; first < ranges->count; first = next) {
		struct sonde_range range = ranges->items[first];
		for (next = first + 1; next < ranges->count; next++) {
			if (ranges->items[next].start != range.start ||
			    ranges->items[next].end != range.end)
				break;
		}
		bool is_label = range.end - range.start == 1 && kept > 0 &&
				ranges->items[kept - 1].end >= range.end;
		if (is_label)
			continue;
		if (next - first > 1)
			range.value = choose_among(table, &ranges->items[first], next - first);
		ranges->items[kept++] = range;
	}
	ranges->count = kept;
	sonde_ranges_sort(ranges);
}

struct sonde_string sonde_symbol_table_find(const struct sonde_symbol_table *table,
					    uint64_t address)
{
	const struct sonde_range *range = sonde_ranges_find(&table->ranges, address);
	return range ? name_of(&table->symbols.items[range->value])
		     : (struct sonde_string){ "", 0 };
}

struct sonde_string sonde_symbol_table_prefer(const struct sonde_symbol_table *table,
					      struct sonde_string name)
{
	name = without_internal_prefix(name);
	uint32_t best = sonde_map_get(&table->aliases, sonde_hash_bytes(name.text, name.size));
	return best ? name_of(&table->symbols.items[best - 1]) : name;
}

void sonde_symbol_table_deinit(struct sonde_symbol_table *table)
{
	sonde_ranges_deinit(&table->ranges);
	sonde_vector_deinit(&table->symbols);
	sonde_map_deinit(&table->aliases);
}
