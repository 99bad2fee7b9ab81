#include "profile/entries.h"

#include <stddef.h>

#define KEY_SIZE offsetof(struct entry, self)
#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

/* One section in the making. */
struct builder {
	const struct entries_request *request;
	struct section *section;
	struct entry *index;
};

static struct entry *entry_of(struct builder *builder, const struct stack *stack, size_t at)
{
	const bool *keys = builder->request->keys;
	struct entry *entry, key = {
		.comm = keys[SORT_COMM] ? stack->comm : NULL,
		.dso = keys[SORT_DSO] ? stack->frames[at]->dso : NULL,
		.symbol = keys[SORT_SYMBOL] ? stack->frames[at]->symbol : NULL,
		.position = UINT16_MAX,
	};

	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot follow a key byte by byte */
	HASH_FIND(hh, builder->index, &key, KEY_SIZE, entry);
	if (!entry) {
		entry = xcalloc(1, sizeof(*entry));
		*entry = key;
		HASH_ADD_KEYPTR(hh, builder->index, entry, KEY_SIZE, entry);
		vec_push(&builder->section->entries, entry);
	}
	return entry;
}

/* Whether this is the entry's first appearance in the stack. Later ones are recursion. */
static bool first_in_stack(struct entry *entry, const struct stack *stack)
{
	bool first = entry->last != stack;

	entry->last = stack;
	return first;
}

static void accumulate(struct builder *builder, const struct stack *stack)
{
	weight_add(&builder->section->total, stack->weight);
	if (stack->end == STACK_TRUNCATED)
		builder->section->truncated += stack->weight.samples;
	for (size_t at = 0; at < stack->depth; at++) {
		struct entry *entry = entry_of(builder, stack, at);
		size_t above = stack->depth - 1 - at;

		if (at == 0)
			weight_add(&entry->self, stack->weight);
		if (first_in_stack(entry, stack))
			weight_add(&entry->children, stack->weight);
		if (above < entry->position)
			entry->position = above;
	}
}

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

static int by_children(const void *left, const void *right)
{
	const struct entry *a = *(void *const *)left, *b = *(void *const *)right;

	return DESCENDING(a->children.period, b->children.period) ?:
	       (a->position - b->position)			  ?:
	       DESCENDING(a->self.period, b->self.period)	  ?:
	       compare_names(a->comm, b->comm)			  ?:
	       compare_names(a->dso, b->dso)			  ?:
	       compare_names(a->symbol, b->symbol);
}

static int by_self(const void *left, const void *right)
{
	const struct entry *a = *(void *const *)left, *b = *(void *const *)right;

	return DESCENDING(a->self.period, b->self.period) ?: by_children(left, right);
}

static double least_period(const struct builder *builder)
{
	return builder->request->min_percent * (double)builder->section->total.period / 100;
}

static void rank(struct builder *builder)
{
	const struct entries_request *request = builder->request;
	struct section *section = builder->section;

	vec_sort(&section->entries, request->no_children ? by_self : by_children);
	vec_each(entry, &section->entries) {
		struct weight weight = request->no_children ? (*entry)->self : (*entry)->children;

		if (!weight.samples)
			break;
		if ((double)weight.period < least_period(builder) ||
		    (request->limit && section->shown == request->limit))
			section->hidden++;
		else
			section->shown++;
	}
}

/* Callers are followed from an entry's innermost frame, and callees from its outermost. */
static void grow_trees(struct builder *builder, const struct stack *stack)
{
	bool callers = builder->request->tree == TREE_CALLERS;
	size_t depth = callers && builder->request->no_children ? 1 : stack->depth;

	for (size_t i = 0; i < depth; i++) {
		size_t at = callers ? i : depth - 1 - i;
		struct entry *entry = entry_of(builder, stack, at);

		if (entry->tree && first_in_stack(entry, stack))
			call_tree_add(entry->tree, stack, at, callers ? stack->depth - 1 : 0);
	}
}

static void add_trees(struct builder *builder, struct stack *const *stacks, size_t count)
{
	struct entry **entries = builder->section->entries.at;

	for (size_t i = 0; i < builder->section->shown; i++) {
		entries[i]->tree = xcalloc(1, sizeof(struct call_tree));
		entries[i]->last = NULL;
	}
	for (size_t i = 0; i < count; i++)
		grow_trees(builder, stacks[i]);
	for (size_t i = 0; i < builder->section->shown; i++)
		call_tree_rank(entries[i]->tree, least_period(builder));
}

static void build_section(struct section *section, const struct entries_request *request,
			  struct stack *const *stacks, size_t count)
{
	struct builder builder = { .request = request, .section = section };

	section->cgroup = request->keys[SORT_CGROUP] ? stacks[0]->cgroup : NULL;
	for (size_t i = 0; i < count; i++)
		accumulate(&builder, stacks[i]);
	rank(&builder);
	if (request->tree != TREE_NONE)
		add_trees(&builder, stacks, count);
	HASH_CLEAR(hh, builder.index);
}

static int by_cgroup(const void *left, const void *right)
{
	const struct stack *a = *(void *const *)left, *b = *(void *const *)right;

	return DESCENDING(a->cgroup->id, b->cgroup->id);
}

static int by_total(const void *left, const void *right)
{
	const struct section *a = left, *b = right;

	return DESCENDING(a->total.period, b->total.period) ?:
	       strcmp(a->cgroup->path, b->cgroup->path)	    ?:
	       DESCENDING(b->cgroup->id, a->cgroup->id);
}

struct sections entries_build(const struct profile *profile, const struct entries_request *request)
{
	VEC(struct stack *) stacks = { 0 };
	struct sections sections = { 0 };

	vec_each(stack, &profile->stacks)
		vec_push(&stacks, *stack);
	vec_sort(&stacks, by_cgroup);
	for (size_t first = 0, end = 0; first < stacks.len; first = end) {
		while (end < stacks.len && (!request->keys[SORT_CGROUP] ||
					    stacks.at[end]->cgroup == stacks.at[first]->cgroup))
			end++;
		build_section(vec_add(&sections), request, stacks.at + first, end - first);
	}
	vec_free(&stacks);
	vec_sort(&sections, by_total);
	return sections;
}

void sections_free(struct sections *sections)
{
	vec_each(section, sections) {
		vec_each(entry, &section->entries) {
			call_tree_free((*entry)->tree);
			free((*entry)->tree);
			free(*entry);
		}
		vec_free(&section->entries);
	}
	vec_free(sections);
}
