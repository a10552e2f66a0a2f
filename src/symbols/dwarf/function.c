#include "symbols/dwarf/function.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/lines.h"
#include <dwarf.h>

/// Damaged references may form a circle.
enum { MAX_ORIGINS = 16, MAX_ENCLOSING_SCOPES = 32 };

struct facts {
	/// The last of the origins, which stands in the scope that the function belongs to.
	struct sonde_dwarf_place declaration;
	uint16_t tag;
	const char *name, *linkage_name;
	/// File numbers mean something only in their own unit.
	struct sonde_dwarf_unit *file_unit;
	uint64_t file;
	uint32_t line;
	bool is_external;
};

static void add_facts(struct facts *facts, const struct sonde_dwarf_entry *entry)
{
	facts->declaration = (struct sonde_dwarf_place){ entry->unit, entry->offset };
	facts->tag = entry->tag;
	if (!*facts->name)
		facts->name = sonde_dwarf_text(entry, SONDE_DWARF_NAME);
	if (!*facts->linkage_name)
		facts->linkage_name = sonde_dwarf_text(entry, SONDE_DWARF_LINKAGE_NAME);
	struct sonde_dwarf_value file = sonde_dwarf_get(entry, SONDE_DWARF_DECL_FILE);
	if (!facts->file_unit && file.form) {
		facts->file_unit = entry->unit;
		facts->file = file.number;
	}
	if (facts->line == 0)
		facts->line = (uint32_t)sonde_dwarf_get(entry, SONDE_DWARF_DECL_LINE).number;
	facts->is_external |= sonde_dwarf_get(entry, SONDE_DWARF_IS_EXTERNAL).number != 0;
}

static struct facts gather(struct sonde_dwarf_place place)
{
	struct facts facts = { .name = "", .linkage_name = "" };
	struct sonde_dwarf_walk walk;
	for (int i = 0; i < MAX_ORIGINS && sonde_dwarf_walk_start(&walk, place); i++) {
		add_facts(&facts, &walk.entry);
		place = sonde_dwarf_follow(&walk.entry, SONDE_DWARF_ORIGIN);
	}
	return facts;
}

static bool has_scoped_names(const struct sonde_dwarf_unit *unit)
{
	switch (unit->language) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case DW_LANG_Mips_Assembler:
	case DW_LANG_Go:
		return false;
	default:
		return true;
	}
}

struct ancestors {
	/// Offsets, the unit's root first.
	uint64_t *items;
	size_t count, capacity;
};

/// Entries do not point at their parents, so this comes down from the root.
static void find_ancestors(struct sonde_dwarf_place place, struct ancestors *ret)
{
	ret->count = 0;
	struct sonde_dwarf_walk walk;
	if (!sonde_dwarf_walk_start(&walk,
				    (struct sonde_dwarf_place){ place.unit, place.unit->root }))
		return;
	do {
		ret->count = walk.depth;
		if (walk.entry.offset == place.offset)
			return;
		if (!walk.entry.has_children)
			continue;
		sonde_vector_push(ret, walk.entry.offset);
		struct sonde_dwarf_place next =
			sonde_dwarf_follow(&walk.entry, SONDE_DWARF_SIBLING);
		if (next.unit && next.offset <= place.offset)
			sonde_dwarf_walk_skip_children(&walk);
	} while (walk.entry.offset < place.offset && sonde_dwarf_walk_next(&walk));
	ret->count = 0;
}

static bool is_type(uint16_t tag)
{
	return tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

/// NULL for a scope that is no part of names, such as a block.
static const char *scope_name(const struct facts *scope, const char *member)
{
	if (scope->tag == DW_TAG_namespace || scope->tag == DW_TAG_module)
		return *scope->name ? scope->name : "(anonymous namespace)";
	if (is_type(scope->tag) && !*scope->name)
		return sonde_starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
	return is_type(scope->tag) || scope->tag == DW_TAG_subprogram ? scope->name : NULL;
}

static const char *qualified_name(const struct facts *function, struct sonde_strings *texts)
{
	SONDE_SCOPED(sonde_buffer) name = { 0 };
	SONDE_AUTO_FREE struct ancestors ancestors = { 0 };
	const char *parts[MAX_ENCLOSING_SCOPES + 1] = { function->name };
	size_t count = 1;
	bool is_member = false;
	struct sonde_dwarf_unit *unit = function->declaration.unit;
	find_ancestors(function->declaration, &ancestors);
	for (int i = 0; i < MAX_ENCLOSING_SCOPES && ancestors.count > 1; i++) {
		struct sonde_dwarf_place place = { unit, ancestors.items[--ancestors.count] };
		struct facts scope = gather(place);
		const char *part = scope_name(&scope, parts[count - 1]);
		if (!part)
			continue;
		is_member |= scope.tag != DW_TAG_namespace;
		if (scope.tag == DW_TAG_subprogram && sonde_is_mangled(scope.linkage_name)) {
			sonde_demangle(&name, scope.linkage_name);
			break;
		}
		parts[count++] = part;
		if (scope.declaration.unit != unit || scope.declaration.offset != place.offset) {
			unit = scope.declaration.unit;
			find_ancestors(scope.declaration, &ancestors);
		}
	}
	// An exported function without a linkage name is extern "C", and known by its bare name.
	if (function->is_external && !is_member)
		count = 1;
	while (count-- > 0) {
		sonde_buffer_add_text(&name, name.size > 0 ? "::" : "");
		sonde_buffer_add_text(&name, parts[count]);
	}
	return sonde_strings_keep(texts, name.data, name.size);
}

struct sonde_dwarf_function sonde_dwarf_describe(struct sonde_dwarf_place place,
						 struct sonde_strings *texts)
{
	struct facts facts = gather(place);
	bool needs_scopes =
		*facts.name && !*facts.linkage_name && has_scoped_names(facts.declaration.unit);
	return (struct sonde_dwarf_function){
		.name = needs_scopes ? qualified_name(&facts, texts)
				     : sonde_strings_keep(texts, facts.name, strlen(facts.name)),
		.linkage_name =
			sonde_strings_keep(texts, facts.linkage_name, strlen(facts.linkage_name)),
		.file = facts.file_unit ? sonde_dwarf_file_path(facts.file_unit, facts.file, texts)
					: "",
		.line = facts.line,
		.is_external = facts.is_external,
	};
}
