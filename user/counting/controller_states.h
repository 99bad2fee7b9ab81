/* Ties each cgroup to its cpu and memory controllers, and takes their readings for a sample. */
#pragma once

#include "counting/file_state.h"

/* Start with only the reader and the tree, which are borrowed. */
struct controller_states {
	struct controller_reader *reader;
	const struct cgroup_tree *tree;
	struct pointer_map by_v1_id; /* the states that are bound to a cgroup of v1 */
};

/* Sets states->news, and each state's `has`, `had` and `reading`. */
void controller_states_read(struct controller_states *controllers, struct file_states *states);
void controller_states_forget(struct controller_states *controllers, struct file_state *state);

/*
 * Makes `used` the start of a reading's growth. Returns false if the controller has taken the place
 * of another or of none, so that some of this sample's growth is unknown.
 */
bool controller_state_start(const struct file_states *states, struct file_state *state,
			    int controller);

/* Whether there may be growth that was never read, since the controller is gone or out of reach. */
bool controller_state_lost(const struct file_states *states, const struct file_state *state,
			   int controller);

/* The directory that has the controller's files. The caller frees it. */
char *controller_directory(const struct file_states *states, const struct file_state *state,
			   int controller);
