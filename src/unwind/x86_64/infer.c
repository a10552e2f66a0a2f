// Code without unwind tables says itself where its return address is. A frame pointer is trusted
// only if the code shows that it was set up: the register may otherwise still hold an outer
// frame's, and following it would drop callers without a trace.
#include "base/map.h"
#include "base/vector.h"
#include "unwind/x86_64/machine.h"

enum { MAX_INSTRUCTIONS = 6000, MAX_PROLOGUE_DISTANCE = 32 * 1024, MAX_ENTRY_SIZE = 128 };

struct path {
	struct x86_machine machine;
	/// The stack pointer at the latest call.
	struct x86_value sp_at_call;
	enum x86_flow previous;
};

/// Explores the code that can run from one address. What follows a call comes last, since a
/// call that never returns may be followed by some other function.
struct search {
	const struct sonde_elf *elf;
	SONDE_VECTOR(struct path) direct, after_calls;
	size_t next_after_call;
	struct sonde_map visited;
	struct path path;
	bool has_path, may_pass_calls;
};

static void search_deinit(struct search *search)
{
	sonde_vector_deinit(&search->direct);
	sonde_vector_deinit(&search->after_calls);
	sonde_map_deinit(&search->visited);
}

static bool next_path(struct search *search)
{
	if (search->direct.count > 0)
		search->path = search->direct.items[--search->direct.count];
	else if (search->may_pass_calls && search->next_after_call < search->after_calls.count)
		search->path = search->after_calls.items[search->next_after_call++];
	else
		return false;
	return search->has_path = true;
}

/// Moves to the next instruction that has not been run yet. False when there is none.
static bool search_advance(struct search *search)
{
	while (search->visited.count < MAX_INSTRUCTIONS &&
	       (search->has_path || next_path(search))) {
		uint32_t order = (uint32_t)search->visited.count + 1;
		size_t before = search->visited.count;
		sonde_map_intern(&search->visited, search->path.machine.svma, order);
		if (search->visited.count > before)
			return true;
		search->has_path = false;
	}
	return false;
}

/// A function aligns the stack pointer for all its calls, and is 8 bytes off when it returns. A
/// path that shows otherwise ran past a call that never returns, into the next function.
static bool is_aligned_as_at_call(const struct path *path, struct x86_value sp, int remainder)
{
	struct x86_value call = path->sp_at_call;
	return call.kind != X86_SUM || sp.kind != X86_SUM || call.base != sp.base ||
	       (((int64_t)sp.offset - call.offset) & 15) == remainder;
}

/// Whether the function at `svma` is seen to return without calling another. Compilers do not align
/// the stack for such calls.
static bool is_returning_leaf(const struct sonde_elf *elf, uint64_t svma)
{
	enum { MAX_STEPS = 200, MAX_BRANCHES = 8 };
	uint64_t branches[MAX_BRANCHES];
	size_t branch_count = 0;
	struct x86_machine machine = sonde_x86_machine_at(svma);
	for (int steps = 0; steps < MAX_STEPS && svma != 0; steps++) {
		uint64_t target = 0;
		enum x86_flow flow = sonde_x86_machine_step(&machine, elf, &target);
		if (flow == X86_FLOW_RETURN)
			return true;
		if (flow == X86_FLOW_BRANCH && branch_count < MAX_BRANCHES)
			branches[branch_count++] = target;
		else if (flow == X86_FLOW_JUMP && target > machine.svma)
			machine.svma = target;
		else if (flow == X86_FLOW_CALL || flow >= X86_FLOW_JUMP)
			machine.svma = svma = branch_count > 0 ? branches[--branch_count] : 0;
	}
	return false;
}

/// Runs that instruction. The path stays readable until the next advance.
static enum x86_flow search_step(struct search *search)
{
	struct path *path = &search->path;
	uint64_t target = 0;
	enum x86_flow flow = sonde_x86_machine_step(&path->machine, search->elf, &target);
	bool leaves_function = path->previous == X86_FLOW_CALL &&
			       (flow == X86_FLOW_PADDING || flow == X86_FLOW_LANDING);
	if (leaves_function || (flow == X86_FLOW_HALT && path->previous != X86_FLOW_SYSTEM_CALL))
		flow = X86_FLOW_END;
	if (flow == X86_FLOW_CALL && is_returning_leaf(search->elf, target))
		flow = X86_FLOW_NEXT;
	path->previous = flow;
	if (flow == X86_FLOW_BRANCH) {
		sonde_vector_push(&search->direct, *path);
		sonde_vector_last(&search->direct).machine.svma = target;
	} else if (flow == X86_FLOW_JUMP) {
		path->machine.svma = target;
	} else if (flow == X86_FLOW_CALL) {
		struct x86_value sp = path->machine.registers[X86_RSP];
		bool is_same_function = is_aligned_as_at_call(path, sp, 0);
		path->sp_at_call = sp;
		if (is_same_function)
			sonde_vector_push(&search->after_calls, *path);
		search->has_path = false;
	} else if (flow >= X86_FLOW_RETURN) {
		search->has_path = false;
	}
	return flow;
}

/// The rule that a path gives when it ends in a return.
static bool rule_at_return(const struct path *path, struct sonde_rule *ret)
{
	struct x86_value sp = path->machine.registers[X86_RSP];
	if (sp.kind != X86_SUM || !is_aligned_as_at_call(path, sp, 8) ||
	    (sp.base == X86_RSP && sp.offset < 0))
		return false;
	int64_t cfa_offset = (int64_t)sp.offset + 8;
	*ret = (struct sonde_rule){ .flags = SONDE_RULE_INFERRED, .return_register = X86_RIP };
	sonde_rule_set_cfa(ret, sp.base, cfa_offset);
	sonde_rule_add(ret, X86_RIP, SONDE_VALUE_AT_CFA, -8);
	for (uint32_t left = X86_CALLEE_SAVED; left; left &= left - 1) {
		unsigned target = (unsigned)__builtin_ctz(left);
		struct x86_value value = path->machine.registers[target];
		if (value.kind == X86_LOADED && value.base == sp.base)
			sonde_rule_add(ret, target, SONDE_VALUE_AT_CFA, value.offset - cfa_offset);
		else if (value.kind != X86_SUM || value.base != target || value.offset != 0)
			sonde_rule_add(ret, target, SONDE_VALUE_UNDEFINED, 0);
	}
	return true;
}

static bool find_return(struct search *search, struct sonde_rule *ret)
{
	while (search_advance(search)) {
		enum x86_flow flow = search_step(search);
		if ((flow == X86_FLOW_RETURN || flow == X86_FLOW_TAIL_CALL) &&
		    rule_at_return(&search->path, ret))
			return true;
		// The code that starts a thread ends it with a system call, and has no caller.
		if (flow == X86_FLOW_HALT && search->path.sp_at_call.kind != X86_UNKNOWN &&
		    search->visited.count <= 8) {
			*ret = (struct sonde_rule){ .flags = SONDE_RULE_OUTERMOST };
			return true;
		}
	}
	return false;
}

static struct search search_from(const struct sonde_elf *elf, uint64_t svma, bool may_pass_calls)
{
	return (struct search){ .elf = elf,
				.path.machine = sonde_x86_machine_at(svma),
				.has_path = true,
				.may_pass_calls = may_pass_calls };
}

/// Whether the search comes to `svma`. Its path then stands there.
static bool reaches(struct search *search, uint64_t svma)
{
	while (search_advance(search))
		if (search->path.machine.svma == svma ||
		    (search_step(search) == X86_FLOW_CALL && search->path.machine.svma == svma))
			return true;
	return false;
}

/// The few instructions where a process starts often have no table, the loader's among them.
static bool is_entry_code(const struct sonde_elf *elf, uint64_t svma)
{
	uint64_t entry = sonde_elf_info(elf)->entry_svma;
	if (entry == 0 || svma - entry >= MAX_ENTRY_SIZE)
		return false;
	SONDE_SCOPED(search) onward = search_from(elf, entry, true);
	SONDE_SCOPED(search) back = search_from(elf, entry, false);
	struct sonde_rule rule;
	// Old linkers make a library's first function its entry point. That one returns.
	return reaches(&onward, svma) && !find_return(&back, &rule);
}

/// Whether the code from `push rbp` at `start` reaches `svma` with rbp pointing at what it pushed.
static bool reaches_with_frame(const struct sonde_elf *elf, uint64_t start, uint64_t svma)
{
	SONDE_SCOPED(search) search = search_from(elf, start, true);
	struct x86_value frame = { X86_SUM, X86_RSP, -8 };
	return reaches(&search, svma) &&
	       x86_value_equals(search.path.machine.registers[X86_RBP], frame);
}

static bool has_frame_pointer(const struct sonde_elf *elf, uint64_t svma)
{
	static const char prologue[] = "\x55\x48\x89\xe5"; // push rbp; mov rbp, rsp
	for (uint64_t distance = 4; distance <= MAX_PROLOGUE_DISTANCE; distance++) {
		struct sonde_cursor code = sonde_elf_bytes_at(elf, svma - distance);
		if (code.failed)
			break;
		if (*code.at == 0x55 && sonde_cursor_accept(&code, prologue))
			return reaches_with_frame(elf, svma - distance, svma);
	}
	return false;
}

static bool returns_from_leaf(const struct sonde_elf *elf, uint64_t return_svma)
{
	enum { DIRECT_CALL_SIZE = 5 };
	struct x86_machine machine = sonde_x86_machine_at(return_svma - DIRECT_CALL_SIZE);
	uint64_t target = 0;
	return sonde_x86_machine_step(&machine, elf, &target) == X86_FLOW_CALL &&
	       machine.svma == return_svma && is_returning_leaf(elf, target);
}

bool sonde_x86_64_infer_rule(const struct sonde_elf *elf, uint64_t svma, bool is_return_address,
			     struct sonde_rule *ret)
{
	if (is_entry_code(elf, svma)) {
		*ret = (struct sonde_rule){ .flags = SONDE_RULE_OUTERMOST };
		return true;
	}
	SONDE_SCOPED(search) search = search_from(elf, svma, false);
	if (is_return_address && !returns_from_leaf(elf, svma)) {
		search.path.previous = X86_FLOW_CALL;
		search.path.sp_at_call = search.path.machine.registers[X86_RSP];
	} else if (find_return(&search, ret)) {
		return true;
	}
	if (has_frame_pointer(elf, svma)) {
		sonde_arch_frame_pointer_rule(&sonde_arch_x86_64, ret);
		return true;
	}
	search.may_pass_calls = true;
	return find_return(&search, ret);
}

/// Whether any instruction that can run moves the stack pointer by an amount that the code does not
/// show: alloca, alignment, or a loop that probes a large frame page by page.
static bool has_varying_frame(const struct sonde_elf *elf, uint64_t function_svma)
{
	enum { PROBE_SIZE = 4096 };
	SONDE_SCOPED(search) search = search_from(elf, function_svma, true);
	while (search_advance(&search)) {
		struct x86_value before = search.path.machine.registers[X86_RSP];
		enum x86_flow flow = search_step(&search);
		struct x86_value after = search.path.machine.registers[X86_RSP];
		if (after.kind != X86_SUM || after.base != X86_RSP ||
		    before.offset - after.offset == PROBE_SIZE)
			return true;
		// Beyond a tail call lies another function.
		search.has_path &= flow != X86_FLOW_JUMP || after.offset != 0;
	}
	return search.visited.count >= MAX_INSTRUCTIONS;
}

int32_t sonde_x86_64_find_frame_pointer(const struct sonde_elf *elf, uint64_t function_svma,
					uint64_t svma)
{
	SONDE_SCOPED(search) search = search_from(elf, function_svma, true);
	if (!reaches(&search, svma) || has_varying_frame(elf, function_svma))
		return -1;
	struct x86_value sp = search.path.machine.registers[X86_RSP],
			 frame = { X86_SUM, X86_RSP, -8 };
	return x86_value_equals(search.path.machine.registers[X86_RBP], frame)
		       ? frame.offset - sp.offset
		       : -1;
}
