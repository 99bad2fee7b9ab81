#include "profile/calltree.h"

enum { OWNER_LEVELS = 2, CALL_BUCKETS = 256 };

struct call_step call_path_step(const struct call_path *path, size_t level)
{
	const struct stack *stack = path->stack;
	const struct frame *frame;

	if (level < path->owners)
		return level ? (struct call_step){ .name = stack->comm }
			     : (struct call_step){ .name = stack->cgroup->path,
						   .cgroup = stack->cgroup };
	frame = stack->frames[path->steps ? path->steps[level] : path->len - 1 - level];
	return (struct call_step){ .name = frame->label,
				   .kernel = frame->module->kind == MODULE_KERNEL };
}

static int compare_steps(struct call_step a, struct call_step b)
{
	return (a.name == b.name ? 0 : strcmp(a.name, b.name)) ?: (int)a.kernel - (int)b.kernel;
}

int call_path_compare(const void *left, const void *right)
{
	const struct call_path *a = left, *b = right;
	int order = 0;

	for (size_t level = 0; !order && level < a->len && level < b->len; level++)
		order = compare_steps(call_path_step(a, level), call_path_step(b, level));
	return order ?: (a->len > b->len) - (a->len < b->len);
}

static bool same_function(const struct frame *a, const struct frame *b)
{
	return a->label == b->label && a->dso == b->dso;
}

/* A path in the making, with a hash table of its calls. Call i is from steps[i - 1] to steps[i]. */
struct folding {
	struct frame *const *frames;
	uint32_t *steps, *older; /* older[i] is the call before i in the same bucket, or 0 */
	uint32_t newest[CALL_BUCKETS];
	uint32_t len;
};

static uint32_t *bucket_of(struct folding *path, uint32_t from, uint32_t to)
{
	uintptr_t key =
		(uintptr_t)path->frames[from]->label * 3 + (uintptr_t)path->frames[to]->label;

	return &path->newest[hash_number(key) % CALL_BUCKETS];
}

/* A call that is on the path already takes us back to there. */
static void extend(struct folding *path, uint32_t next)
{
	struct frame *const *frames = path->frames;
	uint32_t *steps = path->steps, last = steps[path->len - 1];
	uint32_t *bucket = bucket_of(path, last, next), call = *bucket;

	if (same_function(frames[last], frames[next]))
		return;
	while (call && !(same_function(frames[steps[call]], frames[next]) &&
			 same_function(frames[steps[call - 1]], frames[last])))
		call = path->older[call];
	if (!call) {
		path->older[path->len] = *bucket;
		*bucket = path->len;
		steps[path->len++] = next;
	}
	while (call && path->len > call + 1) {
		path->len--;
		*bucket_of(path, steps[path->len - 1], steps[path->len]) = path->older[path->len];
	}
}

void call_paths_add(struct call_paths *paths, const struct stack *stack, size_t from, size_t to)
{
	size_t most = (from < to ? to - from : from - to) + 1;
	struct folding path = { .frames = stack->frames,
				.steps = xcalloc(most, sizeof(uint32_t)),
				.older = xcalloc(most, sizeof(uint32_t)),
				.len = 1 };

	path.steps[0] = from;
	for (size_t at = from; at != to;) {
		at = at < to ? at + 1 : at - 1;
		extend(&path, at);
	}
	free(path.older);
	memmove(path.steps, path.steps + 1, --path.len * sizeof(*path.steps));
	vec_push(paths, (struct call_path){ .stack = stack, .steps = path.steps, .len = path.len });
}

struct call_paths call_paths_of_profile(const struct profile *profile)
{
	uint32_t owners = profile->baseline ? 0 : OWNER_LEVELS;
	struct call_paths paths = { 0 };

	vec_each(stack, &profile->stacks)
		vec_push(&paths, (struct call_path){ .stack = *stack,
						     .len = owners + (*stack)->depth,
						     .owners = owners });
	vec_sort(&paths, call_path_compare);
	return paths;
}

void call_paths_free(struct call_paths *paths)
{
	vec_each(path, paths)
		free(path->steps);
	vec_free(paths);
}

/* The paths are sorted, and alike before this level. */
static void add_children(struct call_node *node, const struct call_path *paths, size_t count,
			 size_t level, double least)
{
	size_t end = 0;

	while (end < count && paths[end].len == level)
		end++;
	for (size_t first = end; first < count; first = end) {
		struct call_node child = { .step = call_path_step(&paths[first], level) };

		while (end < count &&
		       !compare_steps(child.step, call_path_step(&paths[end], level)))
			weight_add(&child.total, paths[end++].stack->weight);
		if ((double)child.total.period < least)
			continue;
		add_children(&child, paths + first, end - first, level + 1, least);
		/* Most nodes have one child, and a vector would start with room for many. */
		if (!node->children.cap) {
			node->children.at = xcalloc(1, sizeof(child));
			node->children.cap = 1;
		}
		vec_push(&node->children, child);
	}
}

struct call_node call_tree_build(struct call_paths paths, double least)
{
	struct call_node root = { .step.name = "all" };

	vec_sort(&paths, call_path_compare);
	vec_each(path, &paths)
		weight_add(&root.total, path->stack->weight);
	add_children(&root, paths.at, paths.len, 0, least);
	call_paths_free(&paths);
	return root;
}

static int by_weight(const void *left, const void *right)
{
	const struct call_node *a = left, *b = right;

	if (a->total.period != b->total.period)
		return a->total.period > b->total.period ? -1 : 1;
	return compare_steps(a->step, b->step);
}

void call_tree_rank(struct call_node *node)
{
	vec_sort(&node->children, by_weight);
	vec_each(child, &node->children)
		call_tree_rank(child);
}

void call_tree_free(struct call_node *node)
{
	vec_each(child, &node->children)
		call_tree_free(child);
	vec_free(&node->children);
}
