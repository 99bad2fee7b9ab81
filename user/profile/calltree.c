#include "profile/calltree.h"

#include <stddef.h>

static struct call_node *descend(struct call_tree *tree, struct call_node *parent, const char *name,
				 bool kernel, struct weight weight)
{
	const size_t key_size = offsetof(struct call_node, total);
	struct call_node key = { .parent = parent, .name = name, .kernel = kernel }, *node;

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
					  const struct stack *stack, size_t index)
{
	const struct frame *frame = stack->frames[index];

	return descend(tree, parent, frame->label, frame->module->kind == MODULE_KERNEL,
		       stack->weight);
}

void call_tree_add(struct call_tree *tree, const struct stack *stack, size_t from, size_t to)
{
	struct call_node *node = &tree->root;

	weight_add(&node->total, stack->weight);
	for (size_t at = from; at != to;) {
		const struct frame *previous = stack->frames[at];

		at = at < to ? at + 1 : at - 1;
		if (stack->frames[at]->label != previous->label ||
		    stack->frames[at]->dso != previous->dso)
			node = descend_to_frame(tree, node, stack, at);
	}
	weight_add(&node->self, stack->weight);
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

static void arrange(struct call_node *node, int (*compare)(const void *, const void *), double least)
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
			node = descend_to_frame(tree, node, stack, i);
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
