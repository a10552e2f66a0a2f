#include "formats/losses.h"
#include "base/clock.h"
#include "profile/causes.h"
#include <inttypes.h>

char *sonde_describe_loss(const struct sonde_profile *profile, const struct sonde_loss *loss)
{
	const char *meaning = sonde_cause_of(sonde_profile_text(profile, loss->cause)).meaning;
	if (loss->kind == SONDE_LOSS_UNSEEN_NS)
		return sonde_format("%s of CPU time unseen: %s",
				    sonde_duration_text(loss->amount).text, meaning);
	return sonde_format("%" PRId64 " %s%s lost: %s", loss->amount,
			    loss->kind == SONDE_LOSS_SAMPLES ? "sample" : "record",
			    loss->amount == 1 ? "" : "s", meaning);
}
