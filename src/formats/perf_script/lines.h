// formats/perf_script/lines.h: takes single lines apart. Results point into the line.
#pragma once
#include "base/strings.h"

/// COMM [PID/]TID [[CPU]] [TIME:] [PERIOD] [EVENT:] REST, with a time or an event at least.
struct sonde_script_header {
	struct sonde_string command, event, rest;
	/// SONDE_NO_NUMBER or SONDE_NO_TIME if absent.
	int64_t pid, tid, cpu, time_ns;
	/// 0 if absent.
	int64_t period;
};

/// ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE)]. What perf calls [unknown] is empty.
struct sonde_script_frame {
	uint64_t address;
	struct sonde_string symbol, module;
	bool is_inlined, has_module_column;
};

/// FILE:LINE [(inlined)], under a frame. `file` is empty if perf did not know it.
struct sonde_script_source {
	struct sonde_string file;
	uint32_t line;
	bool is_inlined;
};

bool sonde_script_parse_header(struct sonde_string line, struct sonde_script_header *ret);
bool sonde_script_parse_frame(struct sonde_string line, struct sonde_script_frame *ret);
struct sonde_script_source sonde_script_parse_source(struct sonde_string line);
