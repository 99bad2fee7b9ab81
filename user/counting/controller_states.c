#include "counting/controller_states.h"

#include <zlib.h>

struct sample {
	struct controller_states *controllers;
	struct file_states *states;
	struct pointer_map newborn[READ_CONTROLLERS]; /* by path, once a last reading needs it */
	struct reading_list queue;
	struct state_list queued; /* the owner of each reading */
};

static bool is_v1(const struct file_states *states, int controller)
{
	return states->mount->v1_paths[controller];
}

static bool is_wanted(const struct file_states *states, int controller)
{
	return states->wanted & (controller == READ_CPU ? CPU_STATS : MEMORY_STATS);
}

static uint64_t v1_key(const struct controller_reading *reading)
{
	return reading->id * READ_CONTROLLERS + reading->controller;
}

static uint64_t path_key(const char *path)
{
	size_t len = strlen(path);

	return crc32(0, (const Bytef *)path, len) | adler32(1, (const Bytef *)path, len) << 32;
}

char *controller_directory(const struct file_states *states, const struct file_state *state,
			   int controller)
{
	return xasprintf("%s%s", states->mount->v1_paths[controller] ?: states->mount->path,
			 state->cgroup->path);
}

static void unbind(struct controller_states *controllers, struct file_state *state, int controller)
{
	struct controller_reading *reading = &state->controllers[controller].reading;

	if (pointer_map_find(&controllers->by_v1_id, v1_key(reading)) == state)
		pointer_map_remove(&controllers->by_v1_id, v1_key(reading));
	reading->address = 0;
}

void controller_states_forget(struct controller_states *controllers, struct file_state *state)
{
	for (int controller = 0; controller < READ_CONTROLLERS; controller++)
		unbind(controllers, state, controller);
}

/* Each path leads to its oldest cgroup, and that to the next. */
static void index_newborn(struct sample *sample)
{
	const struct state_list *all = &sample->states->all;

	for (size_t i = all->len; i > sample->states->first_newborn; i--) {
		struct file_state *state = all->at[i - 1];
		uint64_t key = path_key(state->cgroup->path);

		state->same_path = pointer_map_find(&sample->newborn[0], key);
		for (int controller = 0; controller < READ_CONTROLLERS; controller++)
			pointer_map_put(&sample->newborn[controller], key, state);
	}
}

/* A cgroup of v1 that came and went unseen. The kernel's path is longer if we see a subtree. */
static struct file_state *take_newborn(struct sample *sample, int controller, const char *path)
{
	struct pointer_map *map = &sample->newborn[controller];

	if (!map->slots)
		index_newborn(sample);
	for (; path; path = sample->states->mount->root_id == 1 ? NULL : strchr(path + 1, '/')) {
		struct file_state *state = pointer_map_find(map, path_key(path));

		if (!state || strcmp(state->cgroup->path, path) != 0)
			continue;
		pointer_map_remove(map, path_key(path));
		if (state->same_path)
			pointer_map_put(map, path_key(path), state->same_path);
		return state;
	}
	return NULL;
}

static void on_removal(void *context, const struct controller_reading *last, const char *path)
{
	struct sample *sample = context;
	struct cgroup *cgroup =
		*path ? NULL : cgroup_tree_find(sample->controllers->tree, last->id);
	struct file_state *state = cgroup ? cgroup->files : NULL;
	int controller = last->controller == READ_CPU ? READ_CPU : READ_MEMORY;

	if (*path)
		state = pointer_map_find(&sample->controllers->by_v1_id, v1_key(last))
				?: take_newborn(sample, controller, path);
	if (!state || !is_wanted(sample->states, controller))
		return;
	unbind(sample->controllers, state, controller);
	state->controllers[controller].reading = *last;
	state->controllers[controller].reading.address = 0;
	state->controllers[controller].is_last = true;
}

/* A cgroup of v1 is found by its path, and may be made before or after the one that is counted. */
static void bind(struct sample *sample, struct file_state *state, int controller)
{
	struct controller_state *own = &state->controllers[controller];
	struct controller_states *controllers = sample->controllers;
	const struct file_states *states = sample->states;
	bool v1 = is_v1(states, controller);
	struct file_state *other;
	char *directory;

	if ((v1 && own->tried && !states->news.first_new_serial) ||
	    (state->cgroup->removed_ns && !(v1 && state->newborn)))
		return;
	own->tried = true;
	unbind(controllers, state, controller);
	directory = controller_directory(states, state, controller);
	controllers->reader->bind(controllers->reader, directory, &own->reading);
	free(directory);
	if (!v1 && own->reading.id != state->cgroup->id)
		own->reading.address = 0;
	if (!v1 || !own->reading.address)
		return;
	other = pointer_map_find(&controllers->by_v1_id, v1_key(&own->reading));
	if (other)
		unbind(controllers, other, controller);
	pointer_map_put(&controllers->by_v1_id, v1_key(&own->reading), state);
}

static void read_queue(struct sample *sample)
{
	struct controller_reader *reader = sample->controllers->reader;

	reader->read(reader, &sample->queue);
	for (size_t i = 0; i < sample->queue.len; i++) {
		const struct controller_reading *reading = sample->queue.at[i];

		sample->queued.at[i]->controllers[reading->controller].has =
			reading->flags & READING_FOUND;
	}
	sample->queue.len = sample->queued.len = 0;
}

static bool parent_has(struct sample *sample, const struct file_state *state, int controller)
{
	const struct file_state *parent = state->parent;

	if (parent && sample->queued.len &&
	    parent->cgroup->serial >= sample->queued.at[0]->cgroup->serial)
		read_queue(sample);
	return !parent || parent->controllers[controller].has;
}

/* A cgroup has a controller only if its parent has it, which spares most of a tree without any. */
static void visit(struct sample *sample, struct file_state *state, int controller)
{
	struct controller_state *own = &state->controllers[controller];

	own->had = own->has;
	own->has = own->is_last;
	if (own->is_last)
		return;
	if (!(own->had && own->reading.address) && !parent_has(sample, state, controller))
		return;
	if (!own->reading.address)
		bind(sample, state, controller);
	if (!own->reading.address)
		return;
	own->ended = false;
	vec_push(&sample->queue, &own->reading);
	vec_push(&sample->queued, state);
}

void controller_states_read(struct controller_states *controllers, struct file_states *states)
{
	struct sample sample = { .controllers = controllers, .states = states };

	states->news = controllers->reader->take_news(controllers->reader, on_removal, &sample);
	state_each(state, &states->all)
	{
		if (sample.queue.len + READ_CONTROLLERS > READING_BATCH)
			read_queue(&sample);
		for (int controller = 0; controller < READ_CONTROLLERS; controller++)
			if (is_wanted(states, controller))
				visit(&sample, state, controller);
	}
	read_queue(&sample);
	for (int controller = 0; controller < READ_CONTROLLERS; controller++)
		pointer_map_free(&sample.newborn[controller]);
	vec_free(&sample.queue);
	vec_free(&sample.queued);
}

bool controller_state_start(const struct file_states *states, struct file_state *state,
			    int controller)
{
	struct controller_state *own = &state->controllers[controller];
	uint64_t first_new = states->news.first_new_serial;
	bool is_new = !states->round || !is_v1(states, controller) ||
		      (first_new && own->reading.serial >= first_new);

	own->ended = own->is_last;
	own->is_last = false;
	if (own->used.flags && own->used.serial == own->reading.serial)
		return own->had;
	/* With nothing to start from, the next reading is again a first one. */
	if (own->reading.flags & READING_UNSETTLED && !(states->round && is_new)) {
		own->is_old = true;
		return false;
	}
	is_new &= !own->is_old;
	own->is_old = false;
	own->used = is_new ? (struct controller_reading){ .serial = own->reading.serial,
							  .flags = own->reading.flags }
			   : own->reading;
	return is_new && state->newborn;
}

bool controller_state_lost(const struct file_states *states, const struct file_state *state,
			   int controller)
{
	const struct controller_state *own = &state->controllers[controller];

	if (own->has || own->ended)
		return false;
	if (state->cgroup->removed_ns)
		return own->had || (state->newborn && states->news.lost_removals);
	return own->had || (own->tried && !own->reading.address && !is_v1(states, controller));
}
