#include "profile/calltree.h"

#include <stddef.h>

static struct call_node *descend(struct call_tree *tree, struct call_node *parent, const char *name,
				 bool kernel, struct weight weight)
{
	const size_t key_size = offsetof(struct call_node, total);
	struct call_node key = { .parent = parent, .name = name, .kernel = kernel }, *node;

	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot follow a key byte by byte */
	HASH_FIND(hh, tree->nodes, &key, key_size, node);
	if (!node) {
		node = xcalloc(1, sizeof(*node));
		*node = key;
		HASH_ADD_KEYPTR(hh, tree->nodes, node, key_size, node);
		vec_push(&parent->children, node);
	}
	weight_add(&node->total, weight);
	return node;
}

static struct call_node *descend_to_frame(struct call_tree *tree, struct call_node *parent,
					  const struct frame *frame, struct weight weight)
{
	return descend(tree, parent, frame->label, frame->module->kind == MODULE_KERNEL, weight);
}

static bool same_function(const struct frame *a, const struct frame *b)
{
	return a->label == b->label && a->dso == b->dso;
}

/* Returns the new length. A call that is on the path already takes us back to there. */
static size_t extend_path(const struct frame **path, size_t len, const struct frame *next)
{
	if (same_function(path[len - 1], next))
		return len;
	for (size_t i = 1; i < len; i++)
		if (same_function(path[i], next) && same_function(path[i - 1], path[len - 1]))
			return i + 1;
	path[len] = next;
	return len + 1;
}

void call_tree_add(struct call_tree *tree, const struct stack *stack, size_t from, size_t to)
{
	const struct frame **path = xcalloc(stack->depth, sizeof(*path));
	struct call_node *node = &tree->root;
	size_t len = 1;

	path[0] = stack->frames[from];
	for (size_t at = from; at != to;) {
		at = at < to ? at + 1 : at - 1;
		len = extend_path(path, len, stack->frames[at]);
	}
	weight_add(&node->total, stack->weight);
	for (size_t i = 1; i < len; i++)
		node = descend_to_frame(tree, node, path[i], stack->weight);
	weight_add(&node->self, stack->weight);
	free(path);
}

static int by_name(const void *left, const void *right)
{
	const struct call_node *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->name, b->name) ?: (int)a->kernel - (int)b->kernel;
}

static int by_weight(const void *left, const void *right)
{
	const struct call_node *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->total.period != b->total.period)
		return a->total.period > b->total.period ? -1 : 1;
	return by_name(left, right);
}

static void arrange(struct call_node *node, int (*compare)(const void *, const void *),
		    double least)
{
	vec_sort(&node->children, compare);
	while (node->children.len &&
	       (double)node->children.at[node->children.len - 1]->total.period < least)
		node->children.len--;
	vec_each(child, &node->children)
		arrange(*child, compare, least);
}

void call_tree_rank(struct call_tree *tree, double least)
{
	arrange(&tree->root, by_weight, least);
}

void call_tree_of_profile(struct call_tree *tree, const struct profile *profile)
{
	tree->root.name = "all";
	tree->root.total = profile->total;
	vec_each(each, &profile->stacks) {
		const struct stack *stack = *each;
		struct call_node *node;

		node = descend(tree, &tree->root, stack->cgroup->path, false, stack->weight);
		node = descend(tree, node, stack->comm, false, stack->weight);
		for (size_t i = stack->depth; i--;)
			node = descend_to_frame(tree, node, stack->frames[i], stack->weight);
		weight_add(&node->self, stack->weight);
	}
	arrange(&tree->root, by_name, 0);
}

static void node_free(struct call_node *node)
{
	vec_free(&node->children);
	free(node);
}

void call_tree_free(struct call_tree *tree)
{
	if (!tree)
		return;
	hash_release(tree->nodes, node_free);
	vec_free(&tree->root.children);
}
