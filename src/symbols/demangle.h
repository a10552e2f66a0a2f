// symbols/demangle.h: from a linker's symbol to the name that people know.
#pragma once
#include "base/buffer.h"

/// Whether the symbol looks like one of C++, Rust or D.
bool sonde_is_mangled(const char *symbol);
/// The symbol's length without the suffixes of a compiler's clones, such as ".isra.0.cold".
size_t sonde_size_without_clone_suffix(const char *symbol);
/// The size of a demangled C++ name without its closing "(int, char) const".
size_t sonde_size_without_parameters(const char *name);
/// Adds the name of the symbol's function: C++ without parameters or return type, Rust without
/// hashes, and clones as their original. What cannot be demangled is added as it is.
void sonde_demangle(struct sonde_buffer *out, const char *symbol);
