#include "counting/file_totals.h"

/* After a reading that failed, the next has nothing to start from. */
static void read_growth(const struct file_states *states, struct file_state *state,
			enum cgroup_stat stat, uint64_t now)
{
	struct totals_state *totals = &state->totals;
	uint64_t before = totals->total[stat];
	bool found = file_state_read(states, state, stat, &totals->total[stat]);

	if (found && totals->started & STAT_BIT(stat) && totals->total[stat] >= before)
		figure_set(state, stat, totals->total[stat] - before);
	if (found && totals->total[stat] != before)
		totals->stirred_ns = now;
	totals->started = (totals->started & ~STAT_BIT(stat)) | (found ? STAT_BIT(stat) : 0);
}

/* A stall begins only as a task runs or wakes, but goes on while nothing does. */
bool file_totals_are_due(const struct file_states *states, const struct file_state *state)
{
	const struct totals_state *totals = &state->totals;

	return file_state_is_active(states, state) ||
	       (totals->stirred_ns && totals->read_ns < totals->stirred_ns + PRESSURE_STEP_NS);
}

/* Any task's stall is one of each ancestor too. The root's is the host's, which is seldom 0. */
static bool parent_had_none(const struct file_state *state, enum cgroup_stat stat)
{
	return STAT_BIT(stat) & PRESSURE_STATS && state->cgroup->depth > 1 &&
	       state->parent->figures.known & STAT_BIT(stat) && !state->parent->figures.value[stat];
}

void file_totals_follow(const struct file_states *states, struct file_state *state)
{
	bool due = file_totals_are_due(states, state);

	stat_each(stat, states->wanted & FILE_TOTALS) {
		if (due && !parent_had_none(state, stat))
			read_growth(states, state, stat, states->now_ns);
		else if (state->totals.started & STAT_BIT(stat))
			figure_set(state, stat, 0);
	}
	if (states->round && file_state_is_active(states, state))
		state->totals.stirred_ns = states->now_ns;
	state->totals.read_ns = states->now_ns;
}

void file_totals_read(const struct file_states *states, struct file_state *state, uint64_t now,
		      uint64_t elapsed_ns)
{
	struct totals_state *totals = &state->totals;
	bool was_growing = totals->stirred_ns == totals->read_ns;
	uint64_t from = totals->since_ns && !was_growing ? totals->since_ns : totals->read_ns;
	uint64_t span_ns = MAX(now - MIN(from, now), 1);
	bool fits =
		MAX(span_ns, elapsed_ns) - MIN(span_ns, elapsed_ns) <= span_slack_ns(elapsed_ns);

	stat_each(stat, states->wanted & FILE_TOTALS) {
		uint64_t *value = &state->figures.value[stat];

		read_growth(states, state, stat, now);
		if (fits || !*value)
			continue;
		*value = (uint64_t)((double)*value * (double)elapsed_ns / (double)span_ns);
		state->figures.estimated |= STAT_BIT(stat);
	}
	totals->since_ns = 0;
	totals->read_ns = now;
}
