#include "counting/memory.h"

#include "counting/controller_states.h"

/* The kernel spells "no limit" as the largest number of whole pages. */
#define NO_LIMIT (UINT64_C(1) << 62)

void memory_prepare(const struct file_states *states)
{
	struct file_state *root = states->all.at[0];

	if (states->continuous && states->wanted & STAT_BIT(CGROUP_MEMORY_WORKING_SET))
		root->memory.has_inactive = file_state_read(states, root, CGROUP_MEMORY_WORKING_SET,
							    &root->memory.inactive);
}

static void note_peak(struct file_state *state, uint64_t bytes)
{
	figure_set(state, CGROUP_MEMORY_PEAK, MAX(state->figures.value[CGROUP_MEMORY_PEAK], bytes));
}

/* Pages are not charged to the root, but v1 has a file that works its use out. */
static void sample_usage(const struct file_states *states, struct file_state *state)
{
	struct controller_state *own = &state->controllers[READ_MEMORY];
	struct memory_state *memory = &state->memory;

	if (!controller_state_start(states, state, READ_MEMORY))
		state->figures.partial |= STAT_BIT(CGROUP_MEMORY_PEAK);
	if (own->reading.flags & READING_IS_ROOT) {
		memory->has_usage =
			states->mount->v1_paths[CONTROLLER_MEMORY] &&
			file_state_read(states, state, CGROUP_MEMORY_USAGE, &memory->usage);
		return;
	}
	memory->usage = own->reading.memory.usage;
	memory->has_usage = !own->ended;
	note_peak(state, memory->usage);
	/* A new high shows a spike of any length. */
	if (own->reading.memory.watermark > own->used.memory.watermark)
		note_peak(state, own->reading.memory.watermark);
	own->used = own->reading;
	if (own->reading.memory.limit < NO_LIMIT)
		memory->limit = MIN(memory->limit ?: NO_LIMIT, own->reading.memory.limit);
	if (own->reading.memory.high && own->reading.memory.high < NO_LIMIT)
		memory->high = MIN(memory->high ?: NO_LIMIT, own->reading.memory.high);
}

void memory_sample(const struct file_states *states, struct file_state *state)
{
	struct memory_state *memory = &state->memory;

	if (memory->has_usage)
		note_peak(state, memory->usage);
	memory->has_usage = false;
	memory->limit = state->parent ? state->parent->memory.limit : 0;
	memory->high = state->parent ? state->parent->memory.high : 0;
	if (state->controllers[READ_MEMORY].has)
		sample_usage(states, state);
	if (controller_state_lost(states, state, READ_MEMORY))
		state->figures.partial |= STAT_BIT(CGROUP_MEMORY_PEAK);
	if (memory->has_usage)
		note_peak(state, memory->usage);
	state->figures.known &= ~(STAT_BIT(CGROUP_MEMORY_USAGE) | STAT_BIT(CGROUP_MEMORY_LIMIT) |
				  STAT_BIT(CGROUP_MEMORY_HIGH));
	memory->has_usage &= !state->cgroup->removed_ns;
	if (memory->has_usage)
		figure_set(state, CGROUP_MEMORY_USAGE, memory->usage);
	if (memory->limit && !state->cgroup->removed_ns)
		figure_set(state, CGROUP_MEMORY_LIMIT, memory->limit);
	if (memory->high && !state->cgroup->removed_ns)
		figure_set(state, CGROUP_MEMORY_HIGH, memory->high);
}

/* memory.stat is slow to read, so it is left alone while BPF's hint is what the file last said. */
void memory_read_working_set(const struct file_states *states, struct file_state *state)
{
	struct memory_state *memory = &state->memory;
	uint64_t hint = state->controllers[READ_MEMORY].reading.memory.inactive_hint;

	if (!memory->has_usage || !(states->wanted & STAT_BIT(CGROUP_MEMORY_WORKING_SET)))
		return;
	if (!states->continuous || !memory->has_inactive ||
	    (state->parent && hint != memory->inactive))
		memory->has_inactive = file_state_read(states, state, CGROUP_MEMORY_WORKING_SET,
						       &memory->inactive);
	if (memory->has_inactive)
		figure_set(state, CGROUP_MEMORY_WORKING_SET,
			   memory->usage - MIN(memory->usage, memory->inactive));
}
