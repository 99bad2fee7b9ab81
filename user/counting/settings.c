#include "counting/settings.h"

#include "counting/controller_states.h"

static const unsigned int stats_of[SETTING_CONTROLLERS] = { IO_LIMIT_STATS,
							    STAT_BIT(CGROUP_CPUSET_CPUS),
							    STAT_BIT(CGROUP_FROZEN),
							    STAT_BIT(CGROUP_FROZEN) };

struct batch {
	struct settings *settings;
	const struct file_states *states;
	size_t len;
	struct file_state *owners[READING_BATCH];
	struct controller_reading readings[READING_BATCH];
};

static bool is_v1(const struct file_states *states, int controller)
{
	return controller != READ_V2_FREEZE && states->mount->v1_paths[controller];
}

/* The kernel traces the freezing of cgroups of v2, so those are read only then. */
static bool is_due(const struct settings *settings, const struct file_states *states,
		   int controller)
{
	if (!(states->wanted & stats_of[controller - READ_IO]))
		return false;
	if (controller == READ_V2_FREEZE)
		return states->mount->mode != CGROUP_V1 &&
		       (!settings->has_read || states->news.froze);
	return controller != READ_FREEZER || is_v1(states, controller);
}

static void set_own(struct settings_state *own, int controller, const __u64 *values)
{
	own->has &= ~(1U << controller);
	own->has |= (values != NULL) << controller;
	stat_each(stat, stats_of[controller - READ_IO])
		own->own[stat - FIRST_SETTING + (controller == READ_V2_FREEZE)] =
			values ? *values++ : 0;
	own->is_set = false;
	for (int i = 0; i <= SETTINGS; i++)
		own->is_set |= own->own[i] != 0;
}

static void read_batch(struct batch *batch)
{
	struct controller_reading *pointers[READING_BATCH];
	struct controller_reader *reader = batch->settings->reader;
	uint64_t online = cpuset_count(&batch->settings->topology->online);

	for (size_t i = 0; i < batch->len; i++)
		pointers[i] = &batch->readings[i];
	reader->read(reader, &(struct reading_list){ pointers, batch->len, batch->len });
	for (size_t i = 0; i < batch->len; i++) {
		struct controller_reading *reading = &batch->readings[i];
		struct settings_state *own = &batch->owners[i]->settings;
		struct binding *binding = &own->bound[reading->controller - READ_IO];

		if (reading->controller == READ_CPUSET && reading->settings[0] >= online)
			reading->settings[0] = 0;
		binding->address = reading->address;
		binding->css = reading->css;
		binding->serial = reading->serial;
		own->is_queued = false;
		set_own(own, (int)reading->controller,
			reading->flags & READING_FOUND ? reading->settings : NULL);
	}
	batch->len = 0;
}

/* On cgroup v2 every controller has the same cgroup, so one may have found it already. */
static struct binding bound_on_v2(const struct file_states *states, const struct file_state *state)
{
	for (int controller = 0; controller < READ_CONTROLLERS; controller++)
		if (!is_v1(states, controller) && state->controllers[controller].reading.address)
			return (struct binding){ state->controllers[controller].reading.address,
						 .id = state->cgroup->id };
	for (int i = 0; i < SETTING_CONTROLLERS; i++)
		if (!is_v1(states, READ_IO + i) && state->settings.bound[i].address)
			return (struct binding){ state->settings.bound[i].address,
						 .id = state->cgroup->id };
	return (struct binding){ 0 };
}

/* A cgroup of v1 is found by its path, and may be made after the one that is counted. */
static void bind(const struct batch *batch, struct file_state *state, int controller)
{
	struct binding *binding = &state->settings.bound[controller - READ_IO];
	struct controller_reader *reader = batch->settings->reader;
	bool v1 = is_v1(batch->states, controller);
	uint32_t attempt = 1 + (v1 ? batch->settings->v1_births : 0);
	struct controller_reading found = { .controller = controller };
	char *directory;

	if (binding->attempt == attempt)
		return;
	if (!v1)
		*binding = bound_on_v2(batch->states, state);
	if (!binding->address) {
		directory = v1 ? controller_directory(batch->states, state, controller)
			       : xasprintf("%s%s", batch->states->mount->path, state->cgroup->path);
		reader->bind(reader, directory, &found);
		free(directory);
		*binding =
			(struct binding){ v1 || found.id == state->cgroup->id ? found.address : 0,
					  .id = found.id };
	}
	binding->attempt = attempt;
}

/* A cgroup has a controller only if its parent has it. Every cgroup of v2 can be frozen. */
static bool may_have(struct batch *batch, const struct file_state *state, int controller)
{
	const struct file_state *parent = state->parent;

	if (state->cgroup->removed_ns)
		return false;
	if (!parent || controller == READ_V2_FREEZE || state->settings.has & 1U << controller)
		return true;
	if (parent->settings.is_queued)
		read_batch(batch);
	return parent->settings.has & 1U << controller;
}

static void visit(struct batch *batch, struct file_state *state, int controller)
{
	struct binding *binding = &state->settings.bound[controller - READ_IO];
	bool is_possible = may_have(batch, state, controller);

	if (is_possible && !binding->address)
		bind(batch, state, controller);
	if (!is_possible || !binding->address) {
		if (state->settings.has & 1U << controller)
			set_own(&state->settings, controller, NULL);
		return;
	}
	if (batch->len == READING_BATCH)
		read_batch(batch);
	state->settings.is_queued = true;
	batch->owners[batch->len] = state;
	batch->readings[batch->len++] =
		(struct controller_reading){ binding->address, binding->id, controller,
					     .css = binding->css, .serial = binding->serial };
}

void settings_read(struct settings *settings, const struct file_states *states)
{
	struct batch batch = { .settings = settings, .states = states };
	unsigned int due = 0;

	settings->v1_births += states->news.first_new_serial != 0;
	for (int controller = READ_IO; controller < READ_IO + SETTING_CONTROLLERS; controller++)
		due |= (unsigned int)is_due(settings, states, controller) << controller;
	state_each(state, &states->all)
	{
		for (unsigned int left = due; left; left &= left - 1)
			visit(&batch, state, __builtin_ctz(left));
	}
	read_batch(&batch);
	settings->has_read = true;
}

/* A cpuset is what the kernel has made of it and its ancestors', and v1's I/O limits stand alone.
 */
static uint64_t inherited(const struct file_states *states, const struct file_state *state,
			  enum cgroup_stat stat)
{
	if (!state->parent || (STAT_BIT(stat) & IO_LIMIT_STATS && is_v1(states, READ_IO)) ||
	    (stat == CGROUP_CPUSET_CPUS && state->settings.has & 1U << READ_CPUSET))
		return 0;
	return state->parent->settings.level[stat - FIRST_SETTING];
}

void settings_sample(const struct file_states *states, struct file_state *state)
{
	struct settings_state *settings = &state->settings;

	settings->has_level = false;
	state->figures.known &= ~SETTING_STATS;
	stat_each(stat, states->wanted & SETTING_STATS) {
		uint64_t own = settings->own[stat - FIRST_SETTING] |
			       (stat == CGROUP_FROZEN && settings->own[SETTINGS]);
		uint64_t above = inherited(states, state, stat);
		uint64_t level = state->cgroup->removed_ns ? 0 : MIN(own ?: above, above ?: own);

		settings->level[stat - FIRST_SETTING] = level;
		settings->has_level |= level != 0;
		if (level)
			figure_set(state, stat, level);
	}
}
