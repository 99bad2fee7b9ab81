#include "counting/file_counts.h"

#include <math.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "counting/controller_states.h"
#include "counting/file_totals.h"
#include "counting/io_counts.h"
#include "counting/memory.h"
#include "counting/quota.h"
#include "counting/settings.h"
#include "counting/throttling.h"

#define KEEP_OPEN_NS (60 * NS_PER_SEC)

/* Samples are never this far apart unless we were held up, and news may then have waited too. */
#define HELD_UP_NS (2 * NS_PER_SEC)

#define ON_DEMAND (FILE_TOTALS | STAT_BIT(CGROUP_MEMORY_WORKING_SET))
#define LEVELS                                                                 \
	(STAT_BIT(CGROUP_CPU_LIMIT) | STAT_BIT(CGROUP_MEMORY_LIMIT) |          \
	 STAT_BIT(CGROUP_MEMORY_USAGE) | STAT_BIT(CGROUP_MEMORY_WORKING_SET) | \
	 STAT_BIT(CGROUP_MEMORY_HIGH) | SETTING_STATS)

struct file_counts {
	struct file_counts_setup setup;
	struct file_states states;
	struct controller_states controllers;
	struct quota_watch quotas;
	struct settings settings;
	struct io_counts io;
	uint64_t serial;	     /* of the newest cgroup that has a state */
	uint64_t end_ns, elapsed_ns; /* of the last tally */
	uint64_t lag_ns;	     /* from its end to its sample */
	double skew;		     /* the share by which its figures' span differs from its own */
	struct state_list asked;     /* by file_counts_read(), for that tally */
	struct state_list removed;   /* in that tally, and still to be freed */
};

static bool has_controllers(const struct file_state *state)
{
	const struct controller_state *cpu = &state->controllers[READ_CPU],
				      *memory = &state->controllers[READ_MEMORY];
	const struct file_state *parent = state->parent;

	return cpu->has || cpu->had || memory->has || memory->had || state->memory.limit ||
	       state->memory.high || isfinite(state->quota.lowest) ||
	       isfinite(state->quota.lowest_before) ||
	       (parent &&
		(parent->memory.limit || parent->memory.high || isfinite(parent->quota.lowest) ||
		 parent->throttling.now.own_ns || parent->throttling.now.above));
}

static void sample_controllers(struct file_counts *files)
{
	struct file_states *states = &files->states;

	quota_watch_read(&files->quotas, 0);
	memory_prepare(states);
	controller_states_read(&files->controllers, states);
	if (states->wanted & SETTING_STATS)
		settings_read(&files->settings, states);
	state_each(state, &states->all)
	{
		if (settings_apply(state)) {
			state->in_use = true;
			settings_sample(states, state);
		}
		if (!state->newborn && !has_controllers(state))
			continue;
		state->in_use = true;
		if (states->wanted & QUOTA_STATS)
			quota_sample(&files->quotas, states, state);
		if (states->wanted & CPU_STATS)
			throttling_sample(states, state);
		if (states->wanted & MEMORY_STATS)
			memory_sample(states, state);
	}
}

static void sample(struct file_counts *files, const struct tally *tally, uint64_t end_ns)
{
	struct file_states *states = &files->states;

	states->before_ns = states->now_ns;
	states->now_ns = end_ns;
	file_states_adopt(states, files->setup.tree, files->serial);
	files->serial = files->setup.tree->serial;
	for (size_t i = 0; tally && i < tally->cells.len; i++) {
		const struct cell *cell = tally_visit(tally, i, CELL_HEAD);
		struct file_state *state = cell->key.cgroup->files;

		if (!cell->active || !state || state->set_aside)
			continue;
		file_state_note_activity(states, state, tally);
		if (states->continuous && !state->ran_on)
			state->ran_on = cell_cpu(tally, cell) + 1;
	}
	if (states->wanted & CONTROLLER_STATS)
		sample_controllers(files);
	if (states->wanted & IO_STATS)
		io_counts_sample(&files->io, states);
}

void file_counts_sample(struct file_counts *files, const struct tally *tally)
{
	sample(files, tally, tally->end_ns);
}

static struct count count_of(const struct file_counts *files, const struct file_state *state,
			     const struct column *column)
{
	const struct figures *figures = &state->figures;
	unsigned int bit = STAT_BIT(column->stat);
	uint64_t time = column->merge == MERGE_LEVEL ? files->end_ns : files->elapsed_ns;
	struct count count = { figures->value[column->stat], time, time,
			       figures->partial & bit ? time : 0, figures->doubt[column->stat] };

	if (!(figures->known & bit) && column->stat == CGROUP_FROZEN && !state->cgroup->removed_ns)
		return (struct count){ .enabled = time, .running = time };
	if (!(figures->known & bit))
		return (struct count){ .enabled = time, .uncounted = time };
	if (figures->estimated & bit)
		count.running = (time + 1) / 2;
	if (column->stat == CGROUP_CPU_ALLOWANCE) {
		count.enabled = count.running = state->quota.alive_ns;
		count.uncounted =
			count.enabled - (figures->partial & bit ? 0 : state->quota.limited_ns);
	} else if (column->merge == MERGE_SUBTREE &&
		   (files->states.continuous || !(bit & ON_DEMAND))) {
		count.doubt += (uint64_t)((double)count.value * files->skew);
	}
	return count;
}

/* Leaves alone what the tally has already, so asking twice does no harm. */
static void put_counts(const struct file_counts *files, const struct file_state *state,
		       struct tally *tally, unsigned int stats)
{
	struct count *counts = file_state_cell(state, tally)->counts;

	vec_each(column, files->setup.columns) {
		if (column->kind == COLUMN_CGROUP_FILE && !column->unsupported &&
		    stats & STAT_BIT(column->stat) && !counts->enabled)
			*counts = count_of(files, state, column);
		counts++;
	}
}

static void clear_figures(struct file_state *state, unsigned int stats)
{
	state->figures.known &= ~stats;
	state->figures.partial &= ~stats;
	state->figures.estimated &= ~stats;
	stat_each(stat, stats)
		state->figures.value[stat] = state->figures.doubt[stat] = 0;
}

/* The states that can have figures, with their ancestors. The others cost nothing more. */
static struct state_list list_states(struct file_states *states)
{
	struct state_list list = { 0 };

	state_each_backwards(state, &states->all)
	{
		state->in_use |= file_state_is_active(states, state) ||
				 (states->continuous && file_totals_are_due(states, state));
		if (state->in_use && state->parent)
			state->parent->in_use = true;
		if (state->opened_ns && states->now_ns > state->opened_ns + KEEP_OPEN_NS) {
			kept_files_close(&state->kept);
			state->opened_ns = 0;
		}
	}
	state_each(state, &states->all) if (state->in_use) vec_push(&list, state);
	return list;
}

static bool has_growth(const struct file_state *state)
{
	stat_each(stat, state->figures.known & (FILE_TOTALS | IO_STATS))
		if (state->figures.value[stat])
			return true;
	return false;
}

/* A level that has ended needs one more count, which takes the place of its last. */
static void put_figures(struct file_counts *files, struct file_state *state, struct tally *tally)
{
	const struct file_states *states = &files->states;
	unsigned int stats = states->continuous ? states->wanted : states->wanted & ~ON_DEMAND;
	unsigned int held = state->figures.known & states->wanted & ~THROTTLING_STATS &
			    (CPU_STATS | MEMORY_STATS | SETTING_STATS);

	if (has_growth(state))
		file_state_make_active(states, state, tally);
	if (!states->continuous && !(stats & (state->figures.known | state->figures.partial)) &&
	    !state->had_levels)
		stats = 0;
	if (tally && stats &&
	    (file_state_is_active(states, state) || state->has_own || state->had_levels || held))
		put_counts(files, state, tally, stats);
	state->had_levels = held & LEVELS;
	clear_figures(state, STAT_BIT(CGROUP_STAT_COUNT) - 1);
	memset(&state->throttling.now, 0, sizeof(state->throttling.now));
	state->quota.alive_ns = state->quota.limited_ns = 0;
	state->in_use = state->has_own = false;
	state->ran_on = 0;
}

static void forget(struct file_counts *files, struct file_state *state)
{
	controller_states_forget(&files->controllers, state);
	quota_watch_forget(&files->quotas, state);
	file_state_free(state);
}

/* Their states last until the next tally ends, for those who ask about this one. */
static void set_removed_aside(struct file_counts *files)
{
	struct file_states *states = &files->states;
	size_t kept = 0;

	state_each(state, &files->removed) forget(files, state);
	files->removed.len = 0;
	state_each(state, &states->all)
	{
		state->newborn = false;
		/* A scan can find a parent gone before its child's notice is read. */
		if (state->parent && (state->cgroup->removed_ns || state->parent->set_aside))
			state->set_aside = true;
		if (state->set_aside)
			vec_push(&files->removed, state);
		else
			states->all.at[kept++] = state;
	}
	states->first_newborn = states->all.len = kept;
}

static void finish(struct file_counts *files, struct tally *tally)
{
	struct file_states *states = &files->states;
	struct state_list list;

	state_each(state, &files->asked) clear_figures(state, ON_DEMAND);
	files->asked.len = 0;
	list = list_states(states);
	if (states->wanted & THROTTLING_STATS)
		throttling_finish(states, &list, tally);
	for (size_t i = 0; states->continuous && i < list.len; i++) {
		file_totals_follow(states, list.at[i]);
		memory_read_working_set(states, list.at[i]);
	}
	/* Children go first: their growth is not their parents' own. */
	state_each_backwards(state, &list) put_figures(files, state, tally);
	vec_free(&list);
	set_removed_aside(files);
	states->round++;
	states->tally_ns = states->now_ns;
}

void file_counts_finish(struct file_counts *files, struct tally *tally, uint64_t now)
{
	uint64_t lag_ns = now - MIN(now, tally->end_ns);
	uint64_t skew_ns = MAX(lag_ns, files->lag_ns) - MIN(lag_ns, files->lag_ns);

	files->end_ns = tally->end_ns;
	files->elapsed_ns = MAX(tally->elapsed_ns, 1);
	files->lag_ns = lag_ns;
	files->skew = skew_ns > span_slack_ns(files->elapsed_ns)
			      ? (double)skew_ns / (double)files->elapsed_ns
			      : 0;
	finish(files, tally);
}

/* Had these grown, the tally would have them already. */
static unsigned int known_zeros(const struct file_counts *files, const struct file_state *state)
{
	const struct cgroup_mount *mount = files->setup.mount;
	bool cpu = state->controllers[READ_CPU].has || !mount->v1_paths[CONTROLLER_CPU];
	bool io = state->io.has && (!mount->v1_paths[CONTROLLER_IO] || files->io.counting);

	return state->set_aside ? 0
				: (cpu ? THROTTLING_STATS : 0) | (io ? IO_STATS : 0) |
					  STAT_BIT(CGROUP_FROZEN);
}

static void put_asked(const struct file_counts *files, const struct file_state *state,
		      struct tally *tally)
{
	unsigned int zeros = known_zeros(files, state);
	struct count *counts = file_state_cell(state, tally)->counts;

	put_counts(files, state, tally, ON_DEMAND);
	vec_each(column, files->setup.columns) {
		if (column->kind == COLUMN_CGROUP_FILE && zeros & STAT_BIT(column->stat) &&
		    !counts->enabled)
			counts->enabled = counts->running = files->elapsed_ns;
		counts++;
	}
}

static void read_on_demand(struct file_counts *files, struct file_state *state, uint64_t now)
{
	if (state->totals.read_round == files->states.round)
		return;
	state->totals.read_round = files->states.round;
	file_totals_read(&files->states, state, now, files->elapsed_ns);
	memory_read_working_set(&files->states, state);
	vec_push(&files->asked, state);
}

void file_counts_read(struct file_counts *files, struct tally *tally, struct cgroup *cgroup,
		      uint64_t now)
{
	struct file_state *state = cgroup ? cgroup->files : NULL;

	if (!tally && state && !state->totals.started) {
		file_totals_read(&files->states, state, now, 1);
		clear_figures(state, ON_DEMAND);
	}
	if (!tally || !tally->end_ns || tally->end_ns != files->end_ns)
		return;
	if (state) {
		read_on_demand(files, state, MAX(now, files->end_ns));
		put_asked(files, state, tally);
	}
	for (size_t i = 0; !cgroup && i < files->asked.len; i++)
		put_asked(files, files->asked.at[i], tally);
}

int file_counts_fd(const struct file_counts *files)
{
	return files->quotas.fd;
}

void file_counts_service(struct file_counts *files, uint64_t now)
{
	quota_watch_read(&files->quotas, now < files->states.now_ns + HELD_UP_NS ? now : 0);
}

/* The start is a tally in which every cgroup is new and active, and whose figures are dropped. */
struct file_counts *file_counts_new(const struct file_counts_setup *setup, uint64_t now)
{
	unsigned int wanted = columns_stats(setup->columns);
	struct file_counts *files = wanted ? xcalloc(1, sizeof(*files)) : NULL;

	if (!files)
		return NULL;
	files->setup = *setup;
	files->states = (struct file_states){ setup->mount, wanted, setup->continuous,
					      .now_ns = setup->start_ns };
	files->controllers = (struct controller_states){ setup->reader, .tree = setup->tree };
	files->settings = (struct settings){ setup->reader, .topology = setup->topology };
	files->quotas.fd = wanted & STAT_BIT(CGROUP_CPU_ALLOWANCE)
				   ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC)
				   : -1;
	files->io.stacks.sysfs = setup->sysfs;
	files->lag_ns = now - MIN(now, setup->start_ns);
	sample(files, NULL, setup->start_ns);
	finish(files, NULL);
	files->states.allowance = file_allowance_of_process();
	return files;
}

void file_counts_free(struct file_counts *files)
{
	if (!files)
		return;
	if (files->quotas.fd >= 0)
		close(files->quotas.fd);
	state_each(state, &files->removed) file_state_free(state);
	state_each(state, &files->states.all) file_state_free(state);
	pointer_map_free(&files->controllers.by_v1_id);
	pointer_map_free(&files->quotas.by_watch);
	vec_free(&files->states.all);
	vec_free(&files->removed);
	vec_free(&files->asked);
	free(files);
}
