// symbols/source_path.h: one spelling for each source file, however a compiler reached it.
#pragma once

/// Joins the parts from the last absolute one on, and resolves "." and "..". Any part may be "".
/// The caller frees the result.
char *sonde_source_path(const char *working_folder, const char *folder, const char *name);
