#include "collect/file_counts.h"

#include "base/clock.h"
#include "collect/throttling.h"

/* Reading continuously, more active cgroups than this are read only so often. */
enum { MANY_CGROUPS = 100 };
#define SLOW_PERIOD_NS (5 * NS_PER_SEC)
#define SLOW_LIMITS_NS (30 * NS_PER_SEC)
#define IDLE_PERIOD_NS (60 * NS_PER_SEC)

/* Files are read a little after the counters, which must not pass for a longer span. */
#define SPAN_SLACK_NS (20 * NS_PER_MS)

/* The kernel weighs pressure by whole ticks, so over less than this it may not rise. */
#define PROBE_PERIOD_NS (20 * NS_PER_MS)

/* How far ahead a loop prefetches states, and then what they point to. */
enum { STATES_AHEAD = 8, FIGURES_AHEAD = 4 };

struct file_counts {
	const struct columns *columns;
	const struct cgroup_tree *tree;
	struct file_states states;
	bool continuous;
	uint64_t end_ns;	    /* of the last update */
	uint64_t probed_ns;	    /* when pressure was last read to see who waits */
	uint64_t period_ns, due_ns; /* when reading continuously */
	VEC(struct file_state *)
	active; /* in the last update, by their own tasks; or perhaps waiting */
	VEC(struct file_state *) listed; /* read in this round, or if continuous ever active */
};

/* Notes where a cgroup stands. It may be waiting already, which the first update finds out. */
static void start(struct file_counts *files, struct file_state *state)
{
	file_state_fetch(&files->states, state,
			 STAT_BIT(CGROUP_CPU_PRESSURE) |
				 (files->states.totals & ~THROTTLING_STATS));
	if (files->states.wanted & THROTTLING_STATS)
		throttling_start(&files->states, state);
	memcpy(state->used, state->latest, sizeof(state->used));
	state->has_start = true;
	if (state->latest[CGROUP_CPU_PRESSURE])
		vec_push(&files->active, state);
}

struct file_counts *file_counts_new(const struct columns *columns, const struct cgroup_mount *mount,
				    const struct cgroup_tree *tree, bool continuous)
{
	struct file_counts *files;

	if (!columns_have_files(columns))
		return NULL;
	files = xcalloc(1, sizeof(*files));
	*files = (struct file_counts){ columns, tree, .continuous = continuous };
	files->states = (struct file_states){ mount, .absent = cgroup_stats_absent(mount),
					      .first_serial = tree->serial, .round = 1 };
	vec_each(column, columns) {
		if (column->kind != COLUMN_CGROUP_FILE || column->unsupported)
			continue;
		files->states.wanted |= STAT_BIT(column->stat);
		if (cgroup_stat_info(column->stat)->kind == STAT_TOTAL)
			files->states.totals |= STAT_BIT(column->stat);
	}
	cgroup_each(cgroup, tree)
		if (continuous && cgroup_is_real(cgroup))
			start(files, file_state_of(&files->states, cgroup));
	if (continuous)
		files->states.allowance = file_allowance_of_process();
	return files;
}

void file_counts_free(struct file_counts *files)
{
	if (!files)
		return;
	cgroup_each(cgroup, files->tree)
		file_state_free(cgroup->files);
	vec_free(&files->active);
	vec_free(&files->listed);
	free(files);
}

static void list(struct file_counts *files, struct file_state *state)
{
	if (!state->listed)
		vec_push(&files->listed, state);
	state->listed = true;
}

static void note_activity(struct file_counts *files, struct cgroup *cgroup,
			  const struct tally *tally, bool ran)
{
	struct file_states *states = &files->states;
	bool new_child = false;

	for (; cgroup; cgroup = cgroup->parent) {
		struct file_state *state = file_state_of(states, cgroup);
		bool noted = state->active_round == states->round;
		uint64_t since_ns = MAX(MAX(tally->start_ns, state->read_ns), 1);

		state->active_children = (noted ? state->active_children : 0) + new_child;
		if (noted && state->throttling.ran >= ran)
			return;
		new_child = !noted;
		state->active_round = states->round;
		state->since_ns = state->since_ns ?: since_ns;
		state->throttling.ran |= ran;
		if (states->wanted & THROTTLING_STATS)
			throttling_note_activity(states, state, since_ns);
		if (files->continuous)
			list(files, state);
	}
}

static bool has_run(const struct columns *columns, const struct cell *cell)
{
	for (size_t i = 0; i < columns->len; i++)
		if (columns->at[i].kind == COLUMN_COUNTER && cell->counts[i].enabled)
			return true;
	return false;
}

static int any_cpu(const struct tally *tally)
{
	return cpuset_next(&tally->places.topology->known, 0);
}

/* A throttled task is on no run queue, but its cgroup's pressure goes on rising. */
static void follow_waiting(struct file_counts *files, struct file_state *state, struct tally *tally,
			   bool probe)
{
	uint64_t before = state->latest[CGROUP_CPU_PRESSURE];

	if (state->active_round == files->states.round || !state->cgroup->parent ||
	    state->cgroup->removed_ns || !(state->waiting || throttling_is_possible(state)))
		return;
	if (probe)
		state->waiting =
			file_state_fetch(&files->states, state, STAT_BIT(CGROUP_CPU_PRESSURE)) &&
			state->latest[CGROUP_CPU_PRESSURE] > before;
	if (state->waiting) {
		tally_counts(tally, state->cgroup, any_cpu(tally));
		note_activity(files, state->cgroup, tally, false);
	}
	if (state->waiting || !probe)
		vec_push(&files->active, state);
}

static void find_active(struct file_counts *files, struct tally *tally)
{
	typeof(files->active) before = files->active;
	bool probe = tally->end_ns >= files->probed_ns + PROBE_PERIOD_NS;

	files->active = (typeof(before)){ 0 };
	cell_each(cell, tally) {
		if (cell->position + 3 < tally->cells.len)
			prefetch(tally->cells.at[cell->position + 3]->key.cgroup->files,
				 FILE_STATE_BUSY_BYTES);
		if (!cell->active || !cgroup_is_real(cell->key.cgroup))
			continue;
		note_activity(files, cell->key.cgroup, tally, has_run(files->columns, cell));
		vec_push(&files->active, file_state_of(&files->states, cell->key.cgroup));
	}
	/* The list starts in the tree's order. Children go first: their waiting is not their
	 * parents'. */
	for (size_t i = 0; i < before.len; i++)
		follow_waiting(files, before.at[probe ? before.len - 1 - i : i], tally, probe);
	files->probed_ns = probe ? tally->end_ns : files->probed_ns;
	vec_free(&before);
}

static struct file_figure read_figure(struct file_states *states, struct file_state *state,
				      enum cgroup_stat stat)
{
	uint64_t span_ns = state->since_ns ? MAX(states->now_ns - state->since_ns, 1)
					   : states->elapsed_ns,
		 value;
	bool found;

	if (cgroup_stat_info(stat)->kind == STAT_LIMIT) {
		value = file_state_limit(states, state->cgroup, stat);
		found = value != CGROUP_NO_LIMIT;
	} else if (cgroup_stat_info(stat)->kind == STAT_LEVEL) {
		found = state->found & STAT_BIT(stat);
		value = state->latest[stat];
	} else {
		found = state->found & STAT_BIT(stat) && state->has_start;
		value = file_state_growth(state, stat);
	}
	return found ? (struct file_figure){ value, .span_ns = span_ns }
		     : (struct file_figure){ .failed = true };
}

static void read_cgroup(struct file_counts *files, struct file_state *state)
{
	struct file_states *states = &files->states;
	unsigned int others = states->wanted & ~THROTTLING_STATS;

	if (state->read_round == states->round)
		return;
	file_state_fetch(states, state, others);
	for (int stat = 0; stat < CGROUP_STAT_COUNT; stat++) {
		struct file_figure *figure = file_state_figure(state, stat), before = *figure;

		if (!(others & STAT_BIT(stat)))
			continue;
		*figure = read_figure(states, state, stat);
		state->level_changed |=
			cgroup_stat_info(stat)->kind != STAT_TOTAL && figure->value != before.value;
	}
	if (states->wanted & THROTTLING_STATS)
		throttling_read(states, state);
	state->has_start = true;
	state->since_ns = 0;
	state->read_round = states->round;
	state->read_ns = states->now_ns;
	list(files, state);
}

/* A total's growth is taken to be even over its span. Returns the share of this tally. */
static struct count share_of(const struct file_figure *figure, uint64_t elapsed_ns)
{
	struct count count = { figure->value, elapsed_ns, elapsed_ns,
			       figure->partial ? elapsed_ns : 0, figure->doubt };

	if (!figure->span_ns)
		return figure->failed
			       ? (struct count){ .enabled = elapsed_ns, .uncounted = elapsed_ns }
			       : (struct count){ 0 };
	if (figure->span_ns > elapsed_ns + elapsed_ns / 10 + SPAN_SLACK_NS) {
		double share = (double)elapsed_ns / (double)figure->span_ns;

		count.value = (uint64_t)((double)count.value * share);
		count.doubt = (uint64_t)((double)count.doubt * share);
		count.running = MAX((uint64_t)((double)elapsed_ns * share), 1);
	} else if (figure->estimated) {
		count.running = (elapsed_ns + 1) / 2;
	}
	return count;
}

/* Leaves alone what the tally has already, so asking twice does no harm. */
static void put_counts(const struct file_counts *files, struct file_state *state,
		       struct tally *tally)
{
	struct count *counts = tally_cell(tally, state->cgroup, any_cpu(tally))->counts;

	for (size_t i = 0; i < files->columns->len; i++) {
		const struct column *column = &files->columns->at[i];
		const struct file_figure *figure;
		uint64_t end_ns = files->end_ns;

		if (column->kind != COLUMN_CGROUP_FILE || column->unsupported || counts[i].enabled)
			continue;
		figure = file_state_figure(state, column->stat);
		if (column->merge != MERGE_LEVEL)
			counts[i] = share_of(figure, files->states.elapsed_ns);
		else
			counts[i] =
				figure->span_ns
					? (struct count){ figure->value, end_ns, end_ns, 0, 0 }
					: (struct count){ .enabled = end_ns, .uncounted = end_ns };
	}
}

void file_counts_read(struct file_counts *files, struct tally *tally, struct cgroup *cgroup,
		      uint64_t now)
{
	struct file_state *state =
		cgroup && cgroup_is_real(cgroup) ? file_state_of(&files->states, cgroup) : NULL;

	if (!tally && state && !state->has_start) {
		start(files, state);
		files->probed_ns = now;
	}
	if (!tally || !tally->end_ns || tally->end_ns != files->end_ns)
		return;
	files->states.now_ns = MAX(now, files->end_ns);
	if (state) {
		read_cgroup(files, state);
		put_counts(files, state, tally);
	}
	for (size_t i = 0; !cgroup && i < files->listed.len; i++)
		put_counts(files, files->listed.at[i], tally);
}

/* Call it for each position in turn. */
static struct file_state *visit_listed(const struct file_counts *files, size_t position)
{
	struct file_state *const *at = files->listed.at + position;
	size_t left = files->listed.len - position;

	if (left > STATES_AHEAD)
		prefetch(at[STATES_AHEAD], FILE_STATE_BUSY_BYTES);
	if (left > FIGURES_AHEAD && at[FIGURES_AHEAD]->figures) {
		prefetch(at[FIGURES_AHEAD]->figures,
			 CGROUP_STAT_COUNT * sizeof(struct file_figure));
		cgroup_prefetch(at[FIGURES_AHEAD]->cgroup);
	}
	return *at;
}

static void add_leftovers(const struct file_counts *files, struct file_state *state,
			  const struct file_figure *left)
{
	stat_each(stat, files->states.totals) {
		struct file_figure *figure = &state->figures[stat];

		if (!figure->span_ns && !left[stat].value)
			continue;
		figure->value += left[stat].value;
		figure->span_ns =
			files->period_ns && !state->cgroup->removed_ns ? files->period_ns : 1;
	}
}

/* Reads each cgroup that was active since the last time. What earlier tallies left over is kept. */
static void read_all(struct file_counts *files)
{
	struct file_states *states = &files->states;
	struct file_figure(*left)[CGROUP_STAT_COUNT] = xcalloc(files->listed.len, sizeof(*left));
	size_t active = 0;

	for (size_t i = 0; i < files->listed.len; i++) {
		struct file_state *state = visit_listed(files, i);

		active += state->since_ns != 0;
		memcpy(left[i], file_state_figure(state, 0), sizeof(*left));
	}
	files->period_ns = active > MANY_CGROUPS ? SLOW_PERIOD_NS : 0;
	files->due_ns = states->now_ns + files->period_ns;
	states->limits_age_ns = files->period_ns ? SLOW_LIMITS_NS : 0;
	for (size_t i = 0; i < files->listed.len; i++) {
		struct file_state *state = files->listed.at[i];
		bool idle = !state->since_ns;

		if (i + 1 < files->listed.len)
			prefetch(files->listed.at[i + 1], sizeof(*state));
		if (idle && states->now_ns < state->read_ns + IDLE_PERIOD_NS)
			continue;
		read_cgroup(files, state);
		add_leftovers(files, state, left[i]);
		if (idle)
			kept_files_close(&state->kept);
	}
	free(left);
}

/* Takes this tally's share off each total's growth. */
static void use_share(const struct file_states *states, struct file_state *state,
		      uint64_t elapsed_ns)
{
	stat_each(stat, states->totals) {
		struct file_figure *figure = &state->figures[stat];
		struct count share = share_of(figure, elapsed_ns);

		figure->value -= share.value;
		figure->doubt -= share.doubt;
		figure->span_ns -= figure->span_ns > elapsed_ns + elapsed_ns / 10 + SPAN_SLACK_NS
					   ? elapsed_ns
					   : figure->span_ns;
	}
}

static bool has_growth(const struct file_states *states, const struct file_state *state)
{
	stat_each(stat, states->totals)
		if (state->figures[stat].value)
			return true;
	return false;
}

/* Read seldom, growth is spread over the tallies up to the next reading. Totals stay exact. */
static void add_continuously(struct file_counts *files, struct tally *tally)
{
	int cpu = any_cpu(tally);

	if (files->states.now_ns + tally->elapsed_ns / 2 >= files->due_ns)
		read_all(files);
	for (size_t i = 0; i < files->listed.len; i++) {
		struct file_state *state = visit_listed(files, i);

		if (i + FIGURES_AHEAD < files->listed.len)
			tally_prefetch_key(tally, files->listed.at[i + FIGURES_AHEAD]->cgroup, cpu);
		if (i + 2 < files->listed.len)
			tally_prefetch(tally, files->listed.at[i + 2]->cgroup, cpu);
		if (!state->read_round)
			continue;
		if (state->active_round == files->states.round || state->level_changed ||
		    has_growth(&files->states, state))
			put_counts(files, state, tally);
		use_share(&files->states, state, tally->elapsed_ns);
		state->level_changed = false;
	}
}

static bool is_finished(const struct file_counts *files, const struct file_state *state)
{
	return state->active_round != files->states.round && state->cgroup->removed_ns &&
	       !(files->continuous && state->read_round && has_growth(&files->states, state));
}

static void forget_removed(struct file_counts *files)
{
	size_t kept = 0;

	vec_each(state, &files->listed) {
		(*state)->listed = files->continuous && !is_finished(files, *state);
		if ((*state)->listed)
			files->listed.at[kept++] = *state;
	}
	files->listed.len = kept;
	vec_each(cgroup, &files->tree->removed) {
		struct file_state *state = (*cgroup)->files;

		if (!state || !is_finished(files, state))
			continue;
		throttling_forget(&files->states, state);
		file_state_free(state);
	}
}

void file_counts_update(struct file_counts *files, struct tally *tally)
{
	files->states.round++;
	files->states.now_ns = files->end_ns = tally->end_ns;
	files->states.elapsed_ns = MAX(tally->elapsed_ns, 1);
	find_active(files, tally);
	if (files->continuous)
		add_continuously(files, tally);
	forget_removed(files);
}
