#include "base/scan.h"
#include "formats/names.h"
#include "formats/v8_log/log.h"
#include "profile/builder.h"
#include "profile/causes.h"

/// V8 stops following a stack after this many callers.
enum { MAX_CALLERS = 255 };

struct state {
	const char *name, *category;
};

struct tick {
	uint64_t pc, top_of_stack;
	int64_t time_ns, state;
	bool is_external;
};

/// NULL for the states in which the stack speaks for itself.
static const struct state *state_of(const struct sonde_v8_log *log, int64_t number)
{
	static const struct state collecting = { "(garbage collector)", SONDE_CATEGORY_GC },
				  compiling = { "(compiler)", "Compiler" },
				  idle = { "(idle)", SONDE_CATEGORY_IDLE };
	if (number == 1)
		return &collecting;
	if (number == 2)
		return &compiling;
	// 6.4 put the parser and the bytecode compiler first. Later, waiting on an atomic took 7.
	if (log->major > 6 || (log->major == 6 && log->minor >= 4))
		return number == 3 || number == 4   ? &compiling
		       : number == 7 || number == 8 ? &idle
						    : NULL;
	bool has_idle = log->major > 3 || (log->major == 3 && log->minor > 20);
	return has_idle && number == 5 ? &idle : NULL;
}

static struct tick read_columns(struct sonde_cursor *in)
{
	struct tick tick = { .pc = sonde_v8_address(in), .time_ns = SONDE_NO_TIME };
	if (sonde_v8_is_at_address(in))
		sonde_v8_address(in); // the stack pointer
	// Old logs lack the time, and older ones the flag too.
	int64_t last = 0;
	if (!sonde_v8_is_at_address(in))
		last = sonde_v8_number(in, 3);
	if (!sonde_v8_is_at_address(in)) {
		tick.time_ns = last;
		last = sonde_v8_number(in, 0);
	}
	tick.is_external = last != 0;
	tick.top_of_stack = sonde_v8_address(in);
	tick.state = sonde_v8_number(in, 0);
	return tick;
}

static uint32_t locate(struct sonde_v8_log *log, uint64_t address, bool is_return_address)
{
	const struct sonde_v8_code *code = sonde_v8_code_map_find(&log->codes, address);
	return code ? code->location
		    : sonde_v8_libraries_find(&log->libraries, address, is_return_address);
}

/// Consumes a caller that is spelled "0x..." and lies in V8's code. Else 0, and nothing is
/// consumed.
static inline uint32_t take_usual_caller(struct sonde_v8_log *log, struct sonde_cursor *in)
{
	static const sonde_lanes positions = {
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	};
	if (!sonde_v8_is_at_address(in))
		return 0;
	sonde_lanes text = sonde_lanes_load(in->at + 2);
	size_t size = (size_t)__builtin_ctz(sonde_lanes_mask(text == ',') | 1U << SONDE_SCAN_SIZE);
	size = SONDE_MIN(size, sonde_cursor_left(in) - 2);
	if (size == SONDE_SCAN_SIZE)
		return 0;
	text &= (sonde_lanes)(positions < (uint8_t)size);
	uint64_t digits[2];
	memcpy(digits, &text, sizeof digits);
	struct sonde_v8_seen_address *seen =
		&log->seen[sonde_hash_u64(digits[0] + digits[1] * 0x9e3779b97f4a7c15) >>
			   (64 - SONDE_V8_SEEN_BITS)];
	if (SONDE_UNLIKELY(seen->digits[0] != digits[0] || seen->digits[1] != digits[1] ||
			   seen->removals != (uint32_t)log->codes.removals)) {
		struct sonde_cursor field = *in;
		const struct sonde_v8_code *code =
			sonde_v8_code_map_find(&log->codes, sonde_v8_address(&field));
		if (field.failed || !code)
			return 0;
		*seen = (struct sonde_v8_seen_address){ { digits[0], digits[1] },
							(uint32_t)log->codes.removals,
							code->location };
	}
	if (SONDE_LIKELY(seen->location))
		in->at += SONDE_MIN(size + 3, sonde_cursor_left(in));
	return seen->location;
}

/// Callers in no known code are left out, as V8's own tools leave them out. True if the stack is
/// cut.
static bool add_callers(struct sonde_v8_log *log, struct sonde_cursor *in, uint64_t address)
{
	// The last caller, if it was not converted to a number.
	const uint8_t *unconverted = NULL;
	size_t count = 0;
	for (; in->at < in->end; count++) {
		const uint8_t *start = in->at;
		uint32_t location = take_usual_caller(log, in);
		if (SONDE_LIKELY(location)) {
			unconverted = start;
			sonde_vector_push(&log->locations, location);
			continue;
		}
		if (sonde_cursor_accept(in, "overflow"))
			return true;
		if (*start == '+' || *start == '-') {
			if (unconverted) {
				struct sonde_cursor field = sonde_cursor_over(
					unconverted, (size_t)(start - unconverted));
				address = sonde_v8_address(&field);
			}
			in->at++;
			sonde_cursor_accept(in, "0x");
			address += *start == '+' ? sonde_v8_hex(in) : -sonde_v8_hex(in);
		} else {
			address = sonde_v8_address(in);
		}
		unconverted = NULL;
		location = in->failed ? 0 : locate(log, address, true);
		if (location)
			sonde_vector_push(&log->locations, location);
	}
	return count >= MAX_CALLERS;
}

static uint32_t unknown_location(struct sonde_profile *profile)
{
	struct sonde_function function = { .name = sonde_profile_string(profile, "[unknown]") };
	struct sonde_frame frame = { .function = sonde_import_function(profile, function) };
	return sonde_profile_named_location(profile, sonde_profile_frame(profile, frame), 0);
}

static uint32_t add_leaf(struct sonde_v8_log *log, uint32_t stack, const struct tick *tick)
{
	struct sonde_profile *profile = log->profile;
	// In a callback into the host, V8 gives the callback's entry in place of the top of the
	// stack.
	uint32_t leaf = locate(log, tick->is_external ? tick->top_of_stack : tick->pc, false);
	const struct state *state = state_of(log, tick->state);
	if (!state)
		return sonde_profile_stack(profile, stack, leaf ?: unknown_location(profile));
	stack = sonde_profile_stack(
		profile, stack,
		sonde_profile_pseudo_location(profile, state->name, state->category));
	if (leaf == 0)
		return stack;
	return sonde_leaf_categories_apply(&log->leaves, sonde_profile_stack(profile, stack, leaf),
					   sonde_profile_string(profile, state->category));
}

void sonde_v8_add_tick(struct sonde_v8_log *log, struct sonde_cursor *in)
{
	struct sonde_profile *profile = log->profile;
	struct tick tick = read_columns(in);
	log->locations.count = 0;
	// A function without a frame has its caller on top of the stack. Often that word is junk.
	const struct sonde_v8_code *top =
		tick.is_external || !tick.top_of_stack
			? NULL
			: sonde_v8_code_map_find(&log->codes, tick.top_of_stack);
	if (top && top->is_javascript)
		sonde_vector_push(&log->locations, top->location);
	bool is_cut = add_callers(log, in, tick.pc);
	if (in->failed)
		return;
	uint32_t stack = 0;
	if (is_cut)
		stack = sonde_profile_stack(
			profile, 0,
			sonde_profile_pseudo_location(profile, SONDE_TRUNCATED_NAME, NULL));
	for (size_t i = log->locations.count; i-- > 0;)
		stack = sonde_profile_stack(profile, stack, log->locations.items[i]);
	log->sample.stack = add_leaf(log, stack, &tick);
	log->sample.unwind_error =
		is_cut ? sonde_profile_string(profile, SONDE_CAUSE_DEPTH_LIMIT) : 0;
	log->sample.time_ns = tick.time_ns;
	sonde_profile_add_sample(profile, &log->sample);
}
