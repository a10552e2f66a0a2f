// record/bpf/engine.h: the perf engine, with a BPF program that copies each sample's whole stack.
#pragma once
#include "record/engine.h"

extern const struct sonde_engine_type sonde_bpf_engine;
