#include "count/plausible.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

#define EVIDENCE_NS (200 * NS_PER_MS)

/* Per nanosecond of a busy CPU, with a wide margin on both sides. */
#define FEWEST 0.001
#define MOST_CYCLES 12.0
#define MOST_INSTRUCTIONS 120.0

void plausibility_check(struct plausibility *state, const struct column *column)
{
	uint64_t ns = state->busy.enabled - state->busy.blind, value = state->busy.value;
	double most = column->role == ROLE_CYCLES ? MOST_CYCLES : MOST_INSTRUCTIONS;

	if (state->warned || state->busy.running < EVIDENCE_NS ||
	    (column->role != ROLE_CYCLES && column->role != ROLE_INSTRUCTIONS))
		return;
	state->busy = (struct count){ 0 };
	if ((double)value >= FEWEST * (double)ns && (double)value <= most * (double)ns)
		return;
	state->warned = true;
	log_warn("%s is implausible: %" PRIu64 " in %.2f s of CPU time; do not trust this PMU, "
		 "or metrics such as ipc",
		 column->name, value, (double)ns / NS_PER_SEC);
}
