#include "collect/throttling.h"

#include <utlist.h>

#include "base/clock.h"

/* The longest period of a CPU limit, and some time for the timer. */
#define LONGEST_PERIOD_NS (1100 * NS_PER_MS)

/* The growth in one cgroup's files, and what was made of it. */
struct reading {
	uint64_t span_ns;
	uint64_t own_ns, own_periods;
	uint64_t local_ns; /* by its own limit or an ancestor's */
	uint64_t above_periods;
	uint64_t pressure_ns, doubt_ns;
	bool known, estimated;
};

/* With `fetch` false, as they were when last read. */
static uint64_t total_above(struct file_states *states, struct cgroup *cgroup,
			    enum cgroup_stat stat, bool fetch)
{
	uint64_t total = 0;

	for (cgroup = cgroup->parent; cgroup; cgroup = cgroup->parent) {
		struct file_state *above = file_state_of(states, cgroup);

		if (fetch)
			file_state_fetch(states, above, THROTTLING_STATS);
		total += above->latest[stat];
	}
	return total;
}

static uint64_t advance(uint64_t *before, uint64_t now)
{
	uint64_t growth = now - MIN(*before, now);

	*before = now;
	return growth;
}

/* Whether other cgroups were active below the nearest ancestor that has ever been throttled. */
static bool shares_limit(struct file_states *states, struct cgroup *cgroup)
{
	for (cgroup = cgroup->parent; cgroup; cgroup = cgroup->parent) {
		const struct file_state *above = file_state_of(states, cgroup);

		if (above->active_children > 1)
			return true;
		if (above->latest[CGROUP_THROTTLED_TIME])
			break;
	}
	return false;
}

/*
 * Without cpu.stat.local, an active cgroup is taken to have been throttled whenever its ancestors
 * were. Under v2 that includes a cgroup without the cpu controller: it runs under its ancestors'.
 */
static void add_ancestors(struct file_states *states, struct file_state *state,
			  struct reading *reading)
{
	uint64_t above = advance(&state->throttling.above_ns,
				 total_above(states, state->cgroup, CGROUP_THROTTLED_TIME, true));

	if (!state->throttling.since_ns)
		above = 0;
	reading->local_ns = reading->own_ns + above;
	reading->doubt_ns = above && shares_limit(states, state->cgroup) ? above : 0;
	reading->known |= !states->mount->v1_paths[CONTROLLER_CPU] &&
			  states->mount->mode != CGROUP_V1 && !state->cgroup->removed_ns;
}

/* A cgroup that was not throttled, and did not stand still, costs one file. */
static struct reading read_growth(struct file_states *states, struct file_state *state)
{
	struct throttling_state *throttling = &state->throttling;
	bool has_local = file_state_fetch(states, state, STAT_BIT(CGROUP_THROTTLED_LOCAL));
	struct reading reading = { .span_ns =
					   throttling->since_ns
						   ? MAX(states->now_ns - throttling->since_ns, 1)
						   : states->elapsed_ns,
				   .local_ns = file_state_growth(state, CGROUP_THROTTLED_LOCAL),
				   .known = has_local };

	if (has_local && !reading.local_ns && throttling->ran && !throttling->grew &&
	    !(states->wanted & STAT_BIT(CGROUP_THROTTLED_PERIODS)))
		return reading;
	reading.known |= file_state_fetch(states, state, THROTTLING_STATS);
	reading.own_ns = file_state_growth(state, CGROUP_THROTTLED_TIME);
	reading.own_periods = file_state_growth(state, CGROUP_THROTTLED_PERIODS);
	reading.above_periods =
		advance(&throttling->above_periods,
			total_above(states, state->cgroup, CGROUP_THROTTLED_PERIODS, true));
	if (!has_local)
		add_ancestors(states, state, &reading);
	if (reading.own_periods || reading.above_periods || reading.local_ns)
		throttling->period_end_ns = states->now_ns;
	if (file_state_fetch(states, state, STAT_BIT(CGROUP_CPU_PRESSURE)))
		reading.pressure_ns =
			advance(&throttling->pressure_ns, state->latest[CGROUP_CPU_PRESSURE]);
	reading.pressure_ns = MIN(reading.pressure_ns, reading.span_ns);
	return reading;
}

/* The kernel's total has not grown, though the cgroup waited for most of the span. */
static void estimate_open_throttle(struct file_states *states, struct file_state *state,
				   struct reading *reading)
{
	struct throttling_state *throttling = &state->throttling;
	bool limit_in_use = throttling->period_end_ns &&
			    states->now_ns < throttling->period_end_ns + LONGEST_PERIOD_NS;

	if (limit_in_use && !throttling->ran) {
		reading->local_ns = reading->pressure_ns;
		throttling->ahead_ns += reading->pressure_ns;
	} else if (limit_in_use ||
		   (!throttling->ran && throttling->stalled_ns < LONGEST_PERIOD_NS &&
		    file_state_limit(states, state->cgroup, CGROUP_CPU_LIMIT) != CGROUP_NO_LIMIT)) {
		/* Until the next period has ended, a limit cannot be told from a neighbour. */
		reading->doubt_ns += reading->pressure_ns;
	}
	throttling->stalled_ns = limit_in_use ? 0 : throttling->stalled_ns + reading->span_ns;
}

/* Takes what was reported early off the kernel's figure. */
static void end_throttle(struct throttling_state *throttling, struct reading *reading)
{
	uint64_t paid = MIN(throttling->ahead_ns, reading->local_ns);
	bool one_throttle = paid || reading->own_periods + reading->above_periods <= 1;

	reading->local_ns -= paid;
	throttling->ahead_ns -= paid;
	/* Its start was not seen, and may lie before ours. */
	if (!throttling->grew && one_throttle && reading->pressure_ns &&
	    reading->local_ns > reading->span_ns)
		reading->local_ns = reading->pressure_ns;
	/* An excess may belong to earlier spans, and a shortfall to a throttle that is still open.
	 */
	if (throttling->was_open)
		reading->doubt_ns += MAX(reading->local_ns, reading->pressure_ns) -
				     MIN(reading->local_ns, reading->pressure_ns);
	throttling->grew = true;
}

/*
 * The kernel adds to its totals only when a throttle ends, which can take seconds. Until then the
 * time that the cgroup waited stands in.
 */
static void follow_long_throttle(struct file_states *states, struct file_state *state,
				 struct reading *reading)
{
	struct throttling_state *throttling = &state->throttling;
	uint64_t kernel_ns = reading->local_ns;
	bool open = !kernel_ns && reading->pressure_ns > reading->span_ns / 2;

	if (open)
		estimate_open_throttle(states, state, reading);
	else if (kernel_ns)
		end_throttle(throttling, reading);
	if (!open || throttling->ran)
		throttling->stalled_ns = 0;
	throttling->was_open = open;
	reading->estimated = reading->local_ns != kernel_ns;
	if (reading->estimated && (reading->own_ns || state->latest[CGROUP_THROTTLED_PERIODS]))
		reading->own_ns = reading->local_ns;
}

/*
 * Its own figure and its children's overlap in two ways: a child's includes the limits above it,
 * and two limits can be used up at once. Each of the two sums is free of one overlap.
 */
static struct throttled combine(const struct reading *reading, struct throttled children)
{
	uint64_t all =
		MIN(reading->local_ns + children.below_ns, MAX(reading->local_ns, children.all_ns));

	return (struct throttled){
		.all_ns = all,
		.below_ns = MIN(all, reading->own_ns + children.below_ns),
		.periods = reading->own_periods + children.periods,
		.doubt_ns = reading->doubt_ns + children.doubt_ns,
		.known = reading->known || children.known,
		.estimated = reading->estimated || children.estimated,
		.partial = children.partial,
	};
}

static void tell_parent(struct file_states *states, struct file_state *state,
			const struct throttled *throttled)
{
	struct file_state *parent = file_state_of(states, state->cgroup->parent);
	struct throttled *sum = &parent->throttling.of_children;

	if (state->throttling.unread)
		DL_DELETE2(parent->throttling.unread_children, state, throttling.prev,
			   throttling.next);
	state->throttling.unread = false;
	sum->all_ns += throttled->all_ns;
	sum->below_ns += throttled->below_ns;
	sum->periods += throttled->periods;
	/* Doubt about the limits above is gone at the cgroup that has them. */
	sum->doubt_ns += throttled->below_ns ? MIN(throttled->doubt_ns, throttled->below_ns) : 0;
	sum->known |= throttled->known;
	sum->estimated |= throttled->estimated;
	sum->partial |= throttled->partial;
}

/* A cgroup's files go with it. The root is left unmarked, or it would be after every short job. */
static bool lost_throttling(const struct file_state *state)
{
	return state->cgroup->removed_ns && state->throttling.unread &&
	       throttling_is_possible(state) && state->cgroup->depth > 1;
}

void throttling_start(struct file_states *states, struct file_state *state)
{
	struct throttling_state *throttling = &state->throttling;

	throttling->ran = !file_state_fetch(states, state, STAT_BIT(CGROUP_CPU_PRESSURE)) ||
			  !state->latest[CGROUP_CPU_PRESSURE];
	read_growth(states, state);
	throttling->period_end_ns = 0;
	throttling->ran = false;
}

void throttling_note_activity(struct file_states *states, struct file_state *state,
			      uint64_t since_ns)
{
	struct throttling_state *throttling = &state->throttling;

	if (throttling->since_ns)
		return;
	throttling->since_ns = since_ns;
	if (!state->cgroup->parent)
		return;
	throttling->above_ns = total_above(states, state->cgroup, CGROUP_THROTTLED_TIME, false);
	throttling->above_periods =
		total_above(states, state->cgroup, CGROUP_THROTTLED_PERIODS, false);
	throttling->unread = true;
	DL_APPEND2(file_state_of(states, state->cgroup->parent)->throttling.unread_children, state,
		   throttling.prev, throttling.next);
}

void throttling_read(struct file_states *states, struct file_state *state)
{
	struct throttling_state *throttling = &state->throttling;
	struct file_figure figure = { .failed = true };
	struct throttled throttled;
	struct reading reading;

	if (throttling->round == states->round && !throttling->unread)
		return;
	while (throttling->unread_children)
		throttling_read(states, throttling->unread_children);
	reading = read_growth(states, state);
	if (state->has_start)
		follow_long_throttle(states, state, &reading);
	else
		reading = (struct reading){ 0 };
	throttled = combine(&reading, throttling->of_children);
	if (throttled.known && state->has_start)
		figure = (struct file_figure){ throttled.all_ns,  throttled.doubt_ns,
					       reading.span_ns,	  throttled.estimated,
					       throttled.partial, false };
	*file_state_figure(state, CGROUP_THROTTLED_TIME) = figure;
	figure.value = MAX(throttled.periods,
			   reading.local_ns > reading.own_ns ? reading.above_periods : 0);
	figure.doubt = figure.estimated = 0;
	*file_state_figure(state, CGROUP_THROTTLED_PERIODS) = figure;
	throttled.partial |= lost_throttling(state);
	if (state->cgroup->parent)
		tell_parent(states, state, &throttled);
	throttling->of_children = (struct throttled){ 0 };
	throttling->round = states->round;
	throttling->since_ns = 0;
	throttling->read = true;
	throttling->ran = false;
}

void throttling_forget(struct file_states *states, struct file_state *state)
{
	if (state->throttling.unread || state->throttling.unread_children)
		throttling_read(states, state);
}
