#include "counting/file_state.h"

#include <math.h>

void file_states_adopt(struct file_states *states, const struct cgroup_tree *tree, uint64_t serial)
{
	for (size_t i = states->first_newborn; i < states->all.len; i++)
		states->all.at[i]->newborn = false;
	states->first_newborn = states->all.len;
	for (struct cgroup *cgroup = cgroup_tree_since(tree, serial); cgroup;
	     cgroup = cgroup->next) {
		struct file_state *state;

		if (!cgroup_is_real(cgroup) ||
		    (cgroup->parent &&
		     (!cgroup->parent->files || cgroup->parent->files->set_aside)))
			continue;
		state = cgroup->files = vec_push(&states->all, xcalloc(1, sizeof(*state)));
		state->cgroup = cgroup_hold(cgroup);
		state->parent = cgroup->parent ? cgroup->parent->files : NULL;
		state->newborn = true;
		state->kept.allowance = &states->allowance;
		state->quota.own = state->quota.lowest = state->quota.lowest_before = INFINITY;
		for (int i = 0; i < READ_CONTROLLERS; i++)
			state->controllers[i].reading.controller = i;
		/* The totals of a cgroup that was made after we started began at 0. */
		state->totals.started = states->round || states->continuous ? ~0U : 0;
		state->totals.read_ns = states->tally_ns;
	}
}

void file_state_free(struct file_state *state)
{
	state->cgroup->files = NULL;
	cgroup_release(state->cgroup);
	kept_files_close(&state->kept);
	vec_free(&state->io.all);
	vec_free(&state->io.own);
	free(state);
}

void file_state_note_activity(const struct file_states *states, struct file_state *state,
			      const struct tally *tally)
{
	for (bool new_child = false; state; state = state->parent, new_child = true) {
		bool noted = file_state_is_active(states, state);

		state->active_children = (noted ? state->active_children : 0) + new_child;
		if (noted)
			return;
		state->active_round = states->round;
		state->totals.since_ns =
			state->totals.since_ns ?: MAX(tally->start_ns, state->totals.read_ns);
	}
}

struct cell *file_state_cell(const struct file_state *state, struct tally *tally)
{
	int cpu = state->ran_on - 1;

	for (size_t i = 0; cpu < 0 && i < tally->columns->len; i++)
		if (tally->columns->at[i].kind == COLUMN_COUNTER)
			cpu = cpuset_next(&tally->cpus[i].counted, 0);
	return tally_cell(tally, state->cgroup,
			  cpu < 0 ? cpuset_next(&tally->places.topology->known, 0) : cpu);
}

void file_state_make_active(const struct file_states *states, struct file_state *state,
			    struct tally *tally)
{
	if (!tally || file_state_is_active(states, state))
		return;
	file_state_cell(state, tally)->active = true;
	file_state_note_activity(states, state, tally);
}

bool file_state_read(const struct file_states *states, struct file_state *state,
		     enum cgroup_stat stat, uint64_t *value)
{
	state->opened_ns = states->now_ns;
	return !state->cgroup->removed_ns &&
	       cgroup_stat_read(states->mount, state->cgroup->path, stat, value, &state->kept);
}

char *file_state_text(const struct file_states *states, struct file_state *state,
		      enum cgroup_file file)
{
	state->opened_ns = states->now_ns;
	return state->cgroup->removed_ns
		       ? NULL
		       : cgroup_file_read(states->mount, state->cgroup->path, file, &state->kept);
}
