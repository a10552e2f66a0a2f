// analysis/diff/stable_names.h: names without the parts that change from one build to the next.
#pragma once
#include "base/buffer.h"

/// Drops the suffixes of clones, Rust's hashes, and the numbers of lambdas and closures.
void sonde_add_stable_function_name(struct sonde_buffer *out, const char *name);
/// The base name without versions or hashes: "libssl.so" for "/lib/libssl.so.1.1".
void sonde_add_stable_module_name(struct sonde_buffer *out, const char *path);
/// The base name, or the path within node_modules, without a query or a bundler's hash.
void sonde_add_stable_file_name(struct sonde_buffer *out, const char *path);
