// view/naming_report.h: what naming a profile achieved, which files are missing, and how to get
// them.
#pragma once
#include "io/output.h"
#include "symbols/naming.h"
#include "view/page.h"

struct sonde_naming_report {
	const struct sonde_naming *naming;
	/// The path of the named profile.
	const char *output;
	bool has_asked_servers;
};

void sonde_naming_report_text(const struct sonde_naming_report *report, struct sonde_page *page);
void sonde_naming_report_json(const struct sonde_naming_report *report,
			      struct sonde_output *output);
