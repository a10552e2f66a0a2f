// Writes the sketch on standard input as a capture on standard output, for tests in Python.
#include "formats/format.h"
#include "support/scratch.h"
#include "support/sketch.h"
#include "support/test.h"

int main(void)
{
	SONDE_SCOPED(sonde_buffer) sketch = test_read_file("/dev/stdin");
	SONDE_AUTO(sonde_profile) profile = test_sketch(sonde_buffer_text(&sketch));
	struct sonde_write_options options = { 0 };
	assert_ok(sonde_write_profile(profile, sonde_format_named("sonde"), &options, "-"));
	return 0;
}
