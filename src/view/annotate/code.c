// Samples by instruction, in each symbol that holds a copy of the function.
#include "view/annotate/disassemble.h"
#include "view/annotate/job.h"

/// Small functions of C++ and Rust are inlined into thousands of others.
enum { MOST_COPIES_DECODED = 50 };

/// A site that has an address.
struct stop {
	uint32_t site, module, generation;
	/// The outermost function at the address, if the bounds of its symbol are unknown.
	uint32_t host;
	struct sonde_extent extent;
	uint64_t address;
};

struct copy {
	/// By address.
	const struct stop *stops;
	size_t stop_count;
	struct sonde_cost cost;
};

static int compare_copies_of_stops(const struct stop *left, const struct stop *right)
{
	int order = SONDE_COMPARE(left->module, right->module)
			    ?: SONDE_COMPARE(left->generation, right->generation);
	order = order ?: SONDE_COMPARE(left->extent.start, right->extent.start);
	order = order ?: SONDE_COMPARE(left->extent.end, right->extent.end);
	return order ?: SONDE_COMPARE(left->host, right->host);
}

static int compare_stops(const void *a, const void *b)
{
	const struct stop *left = a, *right = b;
	return compare_copies_of_stops(left, right)
		       ?: SONDE_COMPARE(left->address, right->address)
				  ?: SONDE_COMPARE(left->site, right->site);
}

static int compare_copies(const void *a, const void *b)
{
	const struct copy *left = a, *right = b;
	return sonde_compare_costs(left->cost, right->cost)
		       ?: SONDE_COMPARE(left->stops, right->stops);
}

static uint32_t outermost_function(const struct sonde_profile *profile, uint32_t frame)
{
	while (profile->frames.items[frame].inlined_into)
		frame = profile->frames.items[frame].inlined_into;
	return profile->frames.items[frame].function;
}

static struct stop stop_of(struct sonde_annotation_job *job, uint32_t site_id)
{
	struct sonde_function_site site = job->sites.sites.items[site_id];
	struct sonde_location location = job->profile->locations.items[site.location];
	struct stop stop = { site_id, location.module, location.generation,
			     .address = location.address };
	struct sonde_program *program = sonde_job_program(job, stop.module, &(const char *){ 0 });
	if (program) {
		stop.address = sonde_program_svma(program, stop.address);
		stop.extent = sonde_program_extent(program, stop.address);
	}
	if (stop.extent.start == stop.extent.end)
		stop.host = outermost_function(job->profile, site.frame);
	return stop;
}

/// An instruction without a text, as the profile alone describes it.
static struct sonde_instruction sampled_instruction(const struct sonde_annotation_job *job,
						    const struct stop *stop)
{
	const struct sonde_profile *profile = job->profile;
	struct sonde_function_site site = job->sites.sites.items[stop->site];
	const struct sonde_frame *frame = &profile->frames.items[site.frame];
	bool is_innermost = profile->names.items[site.location] == site.frame;
	uint32_t inlined =
		is_innermost ? 0 : sonde_profile_function_at(profile, site.location)->name;
	return (struct sonde_instruction){ .address = stop->address,
					   .line = frame->line,
					   .file = sonde_profile_text(profile, frame->file),
					   .inlined = sonde_profile_text(profile, inlined) };
}

/// The innermost frame of the annotated function, or NULL.
static const struct sonde_symbol *own_frame(const struct sonde_annotation_job *job,
					    struct sonde_symbol_chain chain)
{
	const struct sonde_function *function =
		&job->profile->functions.items[job->result->function];
	const char *name = sonde_profile_text(job->profile, function->name);
	for (size_t i = chain.count; i-- > 0;)
		if (strcmp(chain.items[i].name, name) == 0 &&
		    (!function->line || function->line == chain.items[i].declared_line))
			return &chain.items[i];
	return NULL;
}

/// Gives the instructions their lines. Of a symbol that the function is only inlined into, those
/// stay that are the function's or have samples.
static void keep_own_instructions(struct sonde_annotation_job *job, struct sonde_program *program,
				  const struct copy *copy, struct sonde_code *code)
{
	struct sonde_symbol_chain chain =
		sonde_symbolizer_resolve(program->symbolizer, copy->stops->address);
	bool is_host = chain.count < 2 ||
		       own_frame(job, (struct sonde_symbol_chain){ chain.items, 1 }) != NULL;
	if (chain.count > 0) {
		SONDE_SCOPED(sonde_buffer) name = { 0 };
		sonde_add_symbol_name(&name, &chain.items[0]);
		code->symbol = sonde_arena_copy(&job->result->texts, name.data, name.size);
	}
	const struct stop *stop = copy->stops, *end = stop + copy->stop_count;
	size_t kept_count = 0;
	sonde_vector_each(instruction, &code->instructions) {
		while (stop < end && stop->address < instruction->address)
			stop++;
		bool is_sampled =
			stop < end && stop->address - instruction->address < instruction->size;
		struct sonde_instruction kept = { .file = "", .inlined = "" };
		chain = sonde_symbolizer_resolve(program->symbolizer, instruction->address);
		const struct sonde_symbol *own = own_frame(job, chain);
		if (is_sampled)
			kept = sampled_instruction(job, stop);
		else if (!own && !is_host)
			continue;
		if (own && !kept.line) {
			const struct sonde_symbol *innermost = &chain.items[chain.count - 1];
			kept.file = sonde_job_text(job, "%s", own->file);
			kept.line = own->line;
			kept.inlined =
				own == innermost ? "" : sonde_job_text(job, "%s", innermost->name);
		}
		kept.address = instruction->address;
		kept.size = instruction->size;
		kept.text = instruction->text;
		code->instructions.items[kept_count++] = kept;
	}
	code->instructions.count = kept_count;
}

static struct sonde_code code_of(struct sonde_annotation_job *job, const struct copy *copy)
{
	const struct sonde_profile *profile = job->profile;
	const struct stop *first = copy->stops;
	uint32_t host = outermost_function(profile, job->sites.sites.items[first->site].frame);
	struct sonde_code code = {
		.module = sonde_profile_module_name(profile, first->module),
		.symbol = sonde_profile_text(profile, profile->functions.items[host].name),
		.cost = copy->cost,
	};
	struct sonde_program *program = sonde_job_program(job, first->module, &code.problem);
	if (program)
		code.problem = sonde_disassembly_problem(program, first->extent);
	if (!code.problem && job->result->code.count >= MOST_COPIES_DECODED)
		code.problem = sonde_job_text(job, "Only the %d heaviest copies are disassembled.",
					      MOST_COPIES_DECODED);
	if (!code.problem) {
		sonde_disassemble(program, first->extent, &job->result->texts, &code);
		keep_own_instructions(job, program, copy, &code);
		return code;
	}
	for (const struct stop *stop = first; stop < first + copy->stop_count; stop++)
		if (stop == first || stop->address != stop[-1].address)
			sonde_vector_push(&code.instructions, sampled_instruction(job, stop));
	return code;
}

/// A caller's address lies within its call, so it counts for the instruction that holds it.
static void weigh_instructions(struct sonde_annotation_job *job, const struct copy *copies)
{
	SONDE_AUTO_FREE uint32_t *groups = sonde_alloc(job->sites.sites.count, sizeof *groups);
	size_t count = 0;
	sonde_vector_each(code, &job->result->code) {
		for (size_t i = 0; i < copies->stop_count; i++)
			groups[copies->stops[i].site] =
				(uint32_t)(count +
					   sonde_vector_count_up_to(&code->instructions, address,
								    copies->stops[i].address));
		count += code->instructions.count;
		copies++;
	}
	SONDE_AUTO_FREE struct sonde_cost *costs = sonde_sites_sum(&job->sites, groups, count + 1);
	size_t group = 0;
	sonde_vector_each(code, &job->result->code)
		sonde_vector_each(instruction, &code->instructions)
			instruction->cost = costs[++group];
}

void sonde_annotate_code(struct sonde_annotation_job *job)
{
	const struct sonde_profile *profile = job->profile;
	SONDE_AUTO_VECTOR(struct stop) stops = { 0 };
	for (uint32_t site = 0; site < job->sites.sites.count; site++)
		if (profile->locations.items[job->sites.sites.items[site].location].address)
			sonde_vector_push(&stops, stop_of(job, site));
	if (stops.count == 0) {
		bool is_state = profile->functions.items[job->result->function].flags &
				SONDE_FUNCTION_PSEUDO;
		job->result->code_problem =
			is_state ? "This is a state, not code."
				 : "The profile has no machine addresses for this function.";
		return;
	}
	sonde_vector_sort(&stops, compare_stops);
	SONDE_AUTO_VECTOR(struct copy) copies = { 0 };
	SONDE_AUTO_FREE uint32_t *groups = sonde_alloc(job->sites.sites.count, sizeof *groups);
	sonde_vector_each(stop, &stops) {
		if (copies.count == 0 || compare_copies_of_stops(stop - 1, stop) != 0)
			sonde_vector_push(&copies, (struct copy){ stop });
		sonde_vector_last(&copies).stop_count++;
		groups[stop->site] = (uint32_t)copies.count;
	}
	SONDE_AUTO_FREE struct sonde_cost *costs =
		sonde_sites_sum(&job->sites, groups, copies.count + 1);
	for (size_t i = 0; i < copies.count; i++)
		copies.items[i].cost = costs[i + 1];
	sonde_vector_sort(&copies, compare_copies);
	sonde_vector_each(copy, &copies)
		sonde_vector_push(&job->result->code, code_of(job, copy));
	weigh_instructions(job, copies.items);
}
