// support/random_profile.h: seeded profiles that use every part of the model, with hostile names.
#pragma once
#include "profile/profile.h"

/// Adds about `size` samples and some rows to every table, and changes rows that may change, as a
/// recorder does between two flushes. The same seeds and sizes give the same profile.
void test_grow_profile(struct sonde_profile *profile, uint64_t *seed, size_t size);
/// A finished profile, which the caller owns.
struct sonde_profile *test_random_profile(uint64_t seed, size_t size);
/// The stack of a text such as "main;parse;+read", root first, where "+" marks an inlined call.
uint32_t test_stack(struct sonde_profile *profile, const char *frames);
/// Adds a sample without a time that counts `count` times.
void test_add_sample(struct sonde_profile *profile, uint32_t thread, const char *frames,
		     int64_t count);
