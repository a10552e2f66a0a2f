#include "record/placement.h"
#include <sched.h>

void sonde_leave_sampled_cpus(const struct sonde_buffer *events, size_t offset)
{
	cpu_set_t sampled, allowed, quiet;
	CPU_ZERO(&sampled);
	while (offset < events->size) {
		const struct sonde_sample_event *sample = (const void *)(events->data + offset);
		offset += sample->event.size;
		if (sample->event.kind == SONDE_EVENT_SAMPLE && sample->cpu >= 0)
			CPU_SET(sample->cpu, &sampled);
	}
	int here = sched_getcpu();
	if (here < 0 || !CPU_ISSET(here, &sampled) ||
	    sched_getaffinity(0, sizeof allowed, &allowed) != 0)
		return;
	CPU_XOR(&quiet, &allowed, &sampled);
	CPU_AND(&quiet, &quiet, &allowed);
	if (CPU_COUNT(&quiet) > 0 && sched_setaffinity(0, sizeof quiet, &quiet) == 0)
		sched_setaffinity(0, sizeof allowed, &allowed);
}
