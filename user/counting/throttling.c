#include "counting/throttling.h"

#include "counting/controller_states.h"

/* A total that has an open throttle in it can be a little ahead of the next. */
static uint64_t advance(__u64 *used, uint64_t now)
{
	uint64_t growth = now - MIN(*used, now);

	*used += growth;
	return growth;
}

void throttling_sample(const struct file_states *states, struct file_state *state)
{
	struct controller_state *cpu = &state->controllers[READ_CPU];
	typeof(state->throttling.now) *now = &state->throttling.now;

	if (state->parent)
		now->above |=
			state->parent->throttling.now.above || state->parent->throttling.now.own_ns;
	now->partial |= controller_state_lost(states, state, READ_CPU);
	if (!cpu->has)
		return;
	now->partial |= !controller_state_start(states, state, READ_CPU);
	now->known = true;
	now->has_local = cpu->reading.flags & READING_HAS_LOCAL;
	now->estimated |= (cpu->reading.flags | cpu->used.flags) & READING_UNSETTLED;
	now->own_ns += advance(&cpu->used.cpu.own_ns, cpu->reading.cpu.own_ns);
	now->local_ns += advance(&cpu->used.cpu.local_ns, cpu->reading.cpu.local_ns);
	if (!cpu->is_old)
		now->own_periods += (uint32_t)(cpu->reading.cpu.periods - cpu->used.cpu.periods);
	cpu->used.cpu.periods = cpu->reading.cpu.periods;
	cpu->used.flags = cpu->is_old ? 0 : cpu->reading.flags;
}

/*
 * A throttled task is on no run queue, but its cgroup's pressure goes on rising. Without a reading
 * from the tally before, a rise may be from an earlier time.
 */
static bool pressure_rises(const struct file_states *states, struct file_state *state)
{
	struct throttling_state *throttling = &state->throttling;
	bool follows = state->newborn ||
		       (throttling->probed_ns && throttling->probed_round + 1 == states->round);
	bool rose;
	uint64_t before = throttling->pressure_ns;

	throttling->probed_round = states->round;
	if (follows && states->now_ns < throttling->probed_ns + PRESSURE_STEP_NS)
		return throttling->waiting;
	throttling->probed_ns = states->now_ns;
	if (!file_state_read(states, state, CGROUP_CPU_PRESSURE, &throttling->pressure_ns)) {
		throttling->now.may_wait = !state->cgroup->removed_ns;
		return throttling->waiting = false;
	}
	rose = throttling->pressure_ns > before;
	throttling->now.may_wait = rose && !follows;
	return throttling->waiting = rose && follows;
}

static bool was_throttled(const struct file_states *states, struct file_state *state)
{
	const typeof(state->throttling.now) *now = &state->throttling.now;

	if (now->has_local)
		return now->local_ns;
	return (now->above && pressure_rises(states, state)) || now->own_ns;
}

/*
 * Without a local time, an active cgroup is taken to have been throttled whenever its parent was.
 * Under v2 that includes a cgroup without the cpu controller: it runs under its ancestors'.
 */
static void inherit(const struct file_states *states, struct file_state *state)
{
	typeof(state->throttling.now) *now = &state->throttling.now;
	const struct file_state *parent = state->parent;
	const typeof(*now) *above = parent ? &parent->throttling.now : NULL;

	now->known |= state->cgroup->removed_ns && state->controllers[READ_CPU].ended;
	now->known |= !states->mount->v1_paths[CONTROLLER_CPU] && !now->partial;
	if (above)
		now->above_periods = above->above_periods + above->own_periods;
	if (now->has_local)
		return;
	now->local_ns = now->own_ns;
	if (!above)
		return;
	if (!file_state_is_active(states, state)) {
		now->doubt_ns = now->may_wait ? MAX(above->local_ns, above->doubt_ns) : 0;
		return;
	}
	/* The two limits may have been used up at once or in turn, and the parent's by a sibling.
	 */
	now->local_ns = MAX(now->own_ns, above->local_ns);
	now->doubt_ns = MIN(now->own_ns, above->local_ns) +
			MAX(parent->active_children > 1 ? above->local_ns : 0, above->doubt_ns);
	now->estimated |= above->estimated;
	now->partial |= above->partial;
}

/*
 * Its own figure and its children's overlap in two ways: a child's includes the limits above it,
 * and two limits can be used up at once. Each of the two sums is free of one overlap.
 */
static struct throttled combine(const struct file_state *state)
{
	const typeof(state->throttling.now) *now = &state->throttling.now;
	const struct throttled *children = &now->children;
	uint64_t all =
		MIN(now->local_ns + children->below_ns, MAX(now->local_ns, children->all_ns));

	return (struct throttled){
		.all_ns = all,
		.below_ns = MIN(all, now->own_ns + children->below_ns),
		.periods = now->own_periods + children->periods,
		.doubt_ns = now->doubt_ns + children->doubt_ns,
		.known = now->known || children->known,
		.estimated = now->estimated || children->estimated,
		.partial = now->partial || children->partial,
	};
}

static void tell_parent(struct file_state *parent, const struct throttled *throttled)
{
	struct throttled *sum = &parent->throttling.now.children;

	sum->all_ns += throttled->all_ns;
	sum->below_ns += throttled->below_ns;
	sum->periods += throttled->periods;
	/* Doubt about the limits above is gone at the cgroup that has them. */
	sum->doubt_ns += MIN(throttled->doubt_ns, throttled->below_ns);
	sum->known |= throttled->known;
	sum->estimated |= throttled->estimated;
	sum->partial |= throttled->partial;
}

static void set_figures(struct file_state *state, const struct throttled *throttled)
{
	const typeof(state->throttling.now) *now = &state->throttling.now;
	struct figures *figures = &state->figures;

	figures->partial |= throttled->partial ? THROTTLING_STATS : 0;
	state->has_own |= throttled->doubt_ns || throttled->partial;
	if (!throttled->known)
		return;
	figure_set(state, CGROUP_THROTTLED_TIME, throttled->all_ns);
	figure_set(state, CGROUP_THROTTLED_PERIODS,
		   MAX(throttled->periods, now->local_ns > now->own_ns ? now->above_periods : 0));
	figures->doubt[CGROUP_THROTTLED_TIME] = throttled->doubt_ns;
	figures->doubt[CGROUP_THROTTLED_PERIODS] = now->doubt_ns ? now->above_periods : 0;
	figures->estimated |= throttled->estimated ? STAT_BIT(CGROUP_THROTTLED_TIME) : 0;
}

void throttling_finish(const struct file_states *states, const struct state_list *list,
		       struct tally *tally)
{
	/* Children go first: their waiting is not their parents' own. */
	state_each_backwards(state, list) if (was_throttled(states, state))
		file_state_make_active(states, state, tally);
	state_each(state, list) inherit(states, state);
	state_each_backwards(state, list)
	{
		struct throttled throttled = combine(state);

		set_figures(state, &throttled);
		if (state->parent)
			tell_parent(state->parent, &throttled);
	}
}
