#include "view/annotate/annotate.h"
#include <inttypes.h>

static void put_cost(struct sonde_json *json, struct sonde_cost cost)
{
	sonde_json_int(sonde_json_key(json, "self"), cost.self);
	sonde_json_int(sonde_json_key(json, "total"), cost.total);
}

static void put_file(struct sonde_json *json, const struct sonde_source_file *file)
{
	static const char *const statuses[] = { [SONDE_SOURCE_SHOWN] = "shown",
						[SONDE_SOURCE_NOT_ALLOWED] = "not_allowed",
						[SONDE_SOURCE_MISSING] = "missing" };
	sonde_json_begin_object(json);
	sonde_json_string(sonde_json_key(json, "path"), file->path);
	sonde_json_string(sonde_json_key(json, "status"), statuses[file->status]);
	sonde_json_string(sonde_json_key(json, "problem"), file->problem);
	put_cost(json, file->cost);
	sonde_json_begin_array(sonde_json_key(json, "lines"));
	sonde_vector_each(line, &file->lines) {
		sonde_json_begin_object(json);
		sonde_json_int(sonde_json_key(json, "line"), line->line);
		sonde_json_string(sonde_json_key(json, "text"), line->text);
		put_cost(json, line->cost);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	sonde_json_end_object(json);
}

static void put_code(struct sonde_json *json, const struct sonde_code *code)
{
	sonde_json_begin_object(json);
	sonde_json_string(sonde_json_key(json, "module"), code->module);
	sonde_json_string(sonde_json_key(json, "symbol"), code->symbol);
	sonde_json_string(sonde_json_key(json, "problem"), code->problem);
	put_cost(json, code->cost);
	sonde_json_begin_array(sonde_json_key(json, "instructions"));
	sonde_vector_each(instruction, &code->instructions) {
		sonde_json_begin_object(json);
		sonde_output_printf(sonde_json_value(sonde_json_key(json, "address")),
				    "\"0x%" PRIx64 "\"", instruction->address);
		sonde_json_string(sonde_json_key(json, "text"), instruction->text);
		sonde_json_string(sonde_json_key(json, "file"), instruction->file);
		sonde_json_int(sonde_json_key(json, "line"), instruction->line);
		sonde_json_string(sonde_json_key(json, "inlined"), instruction->inlined);
		put_cost(json, instruction->cost);
		sonde_json_end_object(json);
	}
	sonde_json_end_array(json);
	sonde_json_end_object(json);
}

void sonde_write_annotation_fields(struct sonde_json *json,
				   const struct sonde_annotation *annotation)
{
	put_cost(json, annotation->cost);
	sonde_json_begin_array(sonde_json_key(json, "files"));
	sonde_vector_each(file, &annotation->files)
		put_file(json, file);
	sonde_json_end_array(json);
	sonde_json_begin_array(sonde_json_key(json, "code"));
	sonde_vector_each(code, &annotation->code)
		put_code(json, code);
	sonde_json_end_array(json);
	sonde_json_string(sonde_json_key(json, "code_problem"), annotation->code_problem);
}
