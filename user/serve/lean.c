#include "serve/lean.h"

#include <math.h>

#include "base/clock.h"

/* A span counts as at least that long, or frequent scrapes would make every blip notable. */
#define NOTABLE_SHARE 0.01
#define SHORTEST_SPAN_SECONDS 10.0
#define KEEP_SECONDS 900.0

struct lean_reason {
	uint64_t seen; /* its total after the previous span */
	double seconds_left;
};

bool lean_keeps_column(const struct column *column)
{
	if (column->kind == COLUMN_CGROUP_FILE)
		return column->stat == CGROUP_MEMORY_WORKING_SET;
	return column->role == ROLE_CLOCK || column->role == ROLE_CYCLES ||
	       column->role == ROLE_INSTRUCTIONS;
}

bool lean_hides_cgroup(const struct labels *labels)
{
	static const char *const kinds[] = {
		"slice", "pause", "monitor", "mount", "socket", "swap"
	};
	const char *kind = labels->value[LABEL_KIND];

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (labels_equal(kind, kinds[i]))
			return true;
	return labels_equal(kind, "cgroup") &&
	       (labels->value[LABEL_CONTAINER] || labels->value[LABEL_POD] ||
		labels->value[LABEL_UNIT]);
}

static uint64_t total_of(const struct wait_totals *totals, enum reason reason)
{
	if (!(REASON_BIT(reason) & REASONS_CPU_WAIT))
		return totals->others[reason];
	return totals->cpu.by_reason[reason] + (reason == REASON_CPU_RAN ? totals->cpu.own : 0);
}

void lean_trim(struct wait_totals *totals, double seconds)
{
	double notable_ns = NOTABLE_SHARE * fmax(seconds, SHORTEST_SPAN_SECONDS) * NS_PER_SEC;

	if (!totals->lean)
		totals->lean = xcalloc(REASON_COUNT, sizeof(*totals->lean));
	reason_each(reason, REASONS_ALL) {
		struct lean_reason *state = &totals->lean[reason];

		if (reason_info(reason)->is_count)
			continue;
		state->seconds_left -= seconds;
		if ((double)(total_of(totals, reason) - state->seen) >= notable_ns)
			state->seconds_left = KEEP_SECONDS;
		if (state->seconds_left <= 0)
			wait_totals_forget(totals, reason);
		state->seen = total_of(totals, reason);
	}
}
