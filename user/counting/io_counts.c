#include "counting/io_counts.h"

/* Under v1 a removed cgroup's bytes leave its ancestors' totals, at some time within this. */
#define SETTLING_NS (3 * NS_PER_SEC)

static bool is_v1(const struct file_states *states)
{
	return states->mount->v1_paths[CONTROLLER_IO];
}

static bool is_settling(const struct io_counts *io, const struct file_states *states)
{
	return io->removal_ns && states->now_ns < io->removal_ns + SETTLING_NS;
}

/* The root of v2 has the disks' own statistics, which say nothing about when a cgroup's grew. */
static bool is_below_top(const struct file_state *state)
{
	return state->parent && state->parent->parent;
}

static bool may_have_grown(const struct io_counts *io, const struct file_states *states,
			   const struct file_state *state)
{
	return !is_below_top(state) || state->parent->io.changed || is_settling(io, states);
}

static bool needs_reading(const struct io_counts *io, const struct file_states *states,
			  const struct file_state *state)
{
	if (state->io.has)
		return may_have_grown(io, states, state);
	if (is_below_top(state) && !state->parent->io.has)
		return false;
	if (state->newborn || !state->parent)
		return true;
	return is_v1(states) ? states->news.first_new_io_id : file_state_is_active(states, state);
}

static bool advance(struct io_counts *io, const struct file_states *states,
		    struct file_state *state, enum cgroup_file file, struct io_growth *growth)
{
	uint64_t inode = state->kept.io_inode;
	char *text = file_state_text(states, state, file);
	bool found = text, restarted = inode && inode != state->kept.io_inode;
	bool keeps_debts = states->round && !(file == FILE_IO_STAT && is_settling(io, states));

	if (restarted) {
		vec_free(&state->io.all);
		vec_free(&state->io.own);
		state->io.has = false;
	}
	/* No layer owes another the bytes from before the start, or those that a removal took. */
	if (found)
		*growth = io_stat_advance(file == FILE_IO_STAT ? &state->io.all : &state->io.own,
					  text, &io->stacks, keeps_debts ? states->now_ns : 0);
	free(text);
	return found;
}

/* The file has gone, or the cgroup went before it was read. Its last bytes may be unknown. */
static void end(struct io_counts *io, const struct file_states *states, struct file_state *state)
{
	struct io_state *own = &state->io;
	bool lost = is_v1(states) ? file_state_is_active(states, state) && is_settling(io, states)
				  : may_have_grown(io, states, state);

	own->changed = own->growth.reset = lost;
	own->lost_below = lost && is_v1(states);
	own->has = false;
	own->ended = true;
	vec_free(&own->all);
	vec_free(&own->own);
}

static void read_cgroup(struct io_counts *io, const struct file_states *states,
			struct file_state *state)
{
	struct io_state *own = &state->io;
	struct io_growth alone = { 0 };
	bool had;

	if (!advance(io, states, state, FILE_IO_STAT, &own->growth)) {
		if (own->has)
			end(io, states, state);
		return;
	}
	had = own->has;
	own->has = true;
	own->ended = false;
	own->changed = own->growth.changed || !had;
	if (is_v1(states) && (own->changed || is_settling(io, states)))
		advance(io, states, state, FILE_OWN_IO_STAT, &alone);
	memcpy(own->least, alone.bytes, sizeof(own->least));
	/* Under v1 a fall is only a fault of its own bytes. */
	if (is_v1(states) && own->growth.reset)
		own->growth = (struct io_growth){ .reset = alone.reset };
	/* An old cgroup of v1 may have come to stand for a new one. */
	if (!had && states->round && is_v1(states) &&
	    state->kept.io_inode < (states->news.first_new_io_id ?: UINT64_MAX)) {
		own->growth = (struct io_growth){ .reset = true };
		memset(own->least, 0, sizeof(own->least));
	}
	own->growth.reset |= !had && !state->newborn;
}

static void visit(struct io_counts *io, const struct file_states *states, struct file_state *state)
{
	struct io_state *own = &state->io;
	bool unseen = state->newborn &&
		      (state->cgroup->depth == 1 ||
		       (state->parent && (state->parent->io.has || state->parent->io.ended)));

	if (own->has || own->ended) {
		own->changed = own->lost_below = false;
		own->growth = (struct io_growth){ 0 };
		memset(own->least, 0, sizeof(own->least));
	}
	if (!state->cgroup->removed_ns && needs_reading(io, states, state))
		read_cgroup(io, states, state);
	else if (state->cgroup->removed_ns && (own->has || unseen))
		end(io, states, state);
}

/* Newer kernels count a disk under v1 only once some cgroup has a limit on it. */
static bool misses_a_disk(struct io_counts *io, const struct file_state *root)
{
	uint64_t before = io->uncounted_sectors;
	struct disk_list counted = { 0 };
	bool began = !io->counting;

	vec_each(each, &root->io.all)
		vec_push(&counted, each->disk);
	io->counting = counted.len;
	if (io->counting)
		io->uncounted_sectors = disks_sectors_except(&counted, io->stacks.sysfs);
	vec_free(&counted);
	return began || io->uncounted_sectors != before;
}

/* While totals fall as cgroups go, the growth of each cgroup that is left is summed instead. */
static void add_figures(const struct io_counts *io, const struct file_states *states,
			struct file_state *state, bool partial)
{
	struct io_state *own = &state->io, *above = state->parent ? &state->parent->io : NULL;
	bool unknown = !own->has && (own->growth.reset || !state->cgroup->removed_ns);

	for (int i = 0; i < IO_DIRECTIONS && !unknown; i++) {
		uint64_t bytes = own->growth.bytes[i];

		if (is_v1(states) && (is_settling(io, states) || !own->growth.changed))
			bytes = MAX(bytes, own->least[i]);
		if (is_v1(states) && above)
			above->least[i] += bytes;
		figure_add(state, CGROUP_IO_READ_BYTES + i, bytes);
		state->has_own |= bytes != 0;
	}
	if (partial || own->growth.reset || own->lost_below)
		state->figures.partial |= IO_STATS;
	if (above)
		above->lost_below |= own->lost_below;
	state->has_own |= own->growth.reset || own->lost_below;
	state->in_use = true;
}

void io_counts_sample(struct io_counts *io, const struct file_states *states)
{
	bool partial;

	if (is_v1(states) && states->news.io_removals)
		io->removal_ns = states->now_ns;
	state_each(state, &states->all) visit(io, states, state);
	partial = is_v1(states) && misses_a_disk(io, states->all.at[0]);
	if (!is_v1(states) || io->counting)
		state_each_backwards(state, &states->all) if (state->io.has || state->io.ended)
			add_figures(io, states, state, partial);
	disk_stacks_forget(&io->stacks);
}
