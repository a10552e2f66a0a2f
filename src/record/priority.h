// record/priority.h: keeps the recorder from being starved by what it records.
#pragma once

/// Raises the limits on open files and locked memory as far as allowed, and the priority of this
/// thread and those that it starts.
void sonde_claim_resources(void);
/// Asks that this thread run soon after it wakes, for a short time. It needs no privilege.
void sonde_prefer_low_latency(void);
