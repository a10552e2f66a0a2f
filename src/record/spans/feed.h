// record/spans/feed.h: the spans, marks, counters and thread names of programs that use libsonde.
#pragma once
#include "record/feed.h"

extern const struct sonde_feed_type sonde_span_feed;
