#include "collect/file_state.h"

#define LIMIT_STATS (STAT_BIT(CGROUP_CPU_LIMIT) | STAT_BIT(CGROUP_MEMORY_LIMIT))

struct file_state *file_state_of(struct file_states *states, struct cgroup *cgroup)
{
	struct file_state *state = cgroup->files;

	if (state)
		return state;
	state = cgroup->files = xcalloc(1, sizeof(*state));
	state->cgroup = cgroup_hold(cgroup);
	state->kept.allowance = &states->allowance;
	/* The totals of a cgroup that was made after we started began at 0. */
	state->has_start = cgroup->serial > states->first_serial;
	return state;
}

void file_state_free(struct file_state *state)
{
	if (!state)
		return;
	state->cgroup->files = NULL;
	cgroup_release(state->cgroup);
	kept_files_close(&state->kept);
	free(state->figures);
	free(state);
}

/* Of the files that the cgroup lacked, those that it cannot have, because its parent has none. */
static unsigned int still_lacking(struct file_states *states, const struct file_state *state,
				  unsigned int stats)
{
	struct file_state *parent = state->cgroup->depth > 1 ? state->cgroup->parent->files : NULL;

	stats &= parent ? state->lacking & parent->lacking : 0;
	if (!stats)
		return 0;
	stats &= cgroup_stats_of_controllers();
	file_state_fetch(states, parent, stats);
	return stats & parent->lacking;
}

bool file_state_fetch(struct file_states *states, struct file_state *state, unsigned int stats)
{
	unsigned int missing;

	if (state->fetched_round != states->round) {
		bool recent = states->now_ns < state->limits_ns + states->limits_age_ns;

		/* A file that was missing is looked for as seldom as limits are read. */
		state->fetched &= recent ? LIMIT_STATS | ~state->found : 0;
		state->fetched_round = states->round;
	}
	missing = stats & ~state->fetched & ~states->absent;
	if (missing & LIMIT_STATS)
		state->limits_ns = states->now_ns;
	state->fetched |= missing;
	state->found &= ~missing;
	/* Its path may belong to another cgroup by now. */
	if (missing && !state->cgroup->removed_ns)
		state->found |=
			cgroup_stats_read(states->mount, state->cgroup->path,
					  missing & ~still_lacking(states, state, missing),
					  state->latest, state->listed ? &state->kept : NULL);
	state->lacking = (state->lacking | missing) & ~state->found;
	return state->found & stats & -stats;
}

uint64_t file_state_growth(struct file_state *state, enum cgroup_stat stat)
{
	uint64_t before = state->used[stat];

	state->used[stat] = state->latest[stat];
	return state->latest[stat] - MIN(before, state->latest[stat]);
}

struct file_figure *file_state_figure(struct file_state *state, enum cgroup_stat stat)
{
	if (!state->figures)
		state->figures = xcalloc(CGROUP_STAT_COUNT, sizeof(*state->figures));
	return &state->figures[stat];
}

uint64_t file_state_limit(struct file_states *states, struct cgroup *cgroup, enum cgroup_stat stat)
{
	uint64_t lowest = CGROUP_NO_LIMIT;

	for (; cgroup; cgroup = cgroup->parent) {
		struct file_state *state = file_state_of(states, cgroup);

		if (file_state_fetch(states, state, STAT_BIT(stat)))
			lowest = MIN(lowest, state->latest[stat]);
	}
	return lowest;
}
