// view/annotate/program.h: the local file that a profile's module was mapped from.
#pragma once
#include "symbols/go_table.h"
#include "symbols/plt.h"
#include "symbols/symbolizer.h"
#include "unwind/cfi.h"
#include "view/annotate/annotate.h"

struct sonde_program {
	struct sonde_elf *elf;
	struct sonde_symbolizer *symbolizer;
	struct sonde_cfi *eh_frame;
	struct sonde_go_table *go_table;
	/// Unix time.
	int64_t modified_ns;
	bool has_build_id, is_addressed_by_file_offset;
	/// From a slot of the global offset table to one more than its position in `imports`.
	struct sonde_map slots;
	SONDE_VECTOR(struct sonde_plt_target) imports;
	bool has_read_slots;
};

/// Opens only a file that is certain to be the one that ran. The error is a sentence, and is the
/// same whether there is no file at the module's path or a different one.
SONDE_MUST_USE struct sonde_error *sonde_program_open(const struct sonde_profile *profile,
						      uint32_t module,
						      const struct sonde_source_policy *policy,
						      struct sonde_program **ret);
void sonde_program_destroy(struct sonde_program *program);
SONDE_DEFINE_AUTO(sonde_program)

/// The link-time address for that of a location.
uint64_t sonde_program_svma(const struct sonde_program *program, uint64_t address);
/// The bounds of the symbol or unwind entry around `svma`. Empty if there is none.
struct sonde_extent sonde_program_extent(struct sonde_program *program, uint64_t svma);
/// Adds the function that a slot of the global offset table points at, if that is known.
void sonde_program_add_import_name(struct sonde_program *program, uint64_t slot_svma,
				   struct sonde_buffer *out);
/// Adds the symbol's name with the suffix of a compiler's clone, such as "parse.cold".
void sonde_add_symbol_name(struct sonde_buffer *out, const struct sonde_symbol *symbol);

/// When the recording started, or SONDE_NO_TIME.
static inline int64_t sonde_recording_unix_ns(const struct sonde_profile *profile)
{
	if (profile->start_ns == SONDE_NO_TIME || profile->unix_offset_ns == SONDE_NO_TIME)
		return SONDE_NO_TIME;
	return sonde_saturating_add(profile->start_ns, profile->unix_offset_ns);
}
