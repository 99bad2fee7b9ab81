#include "profile/entries.h"

#include <math.h>
#include <stddef.h>

#define KEY_SIZE offsetof(struct entry, self)
#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

/* One section in the making. */
struct builder {
	const struct entries_request *request;
	struct section *section;
	struct entry *index;
};

/* A saved profile has labels, and no symbols. */
static struct entry key_of(const struct entries_request *request, const struct stack *stack,
			   size_t at)
{
	const struct frame *frame = stack->frames[at];

	return (struct entry){
		.comm = request->keys[SORT_COMM] ? stack->comm : NULL,
		.dso = request->keys[SORT_DSO] ? frame->dso : NULL,
		.symbol = !request->keys[SORT_SYMBOL] ? NULL
			  : request->by_change	      ? frame->label
						      : frame->symbol,
	};
}

static struct entry *entry_of(struct builder *builder, const struct stack *stack, size_t at)
{
	struct entry *entry, key = key_of(builder->request, stack, at);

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
		/* Rows with equal children mostly have the same stacks, and so the same heaviest.
		 */
		if (!entry->heaviest || entry->heaviest == stack ||
		    stack->weight.period > entry->heaviest->weight.period) {
			entry->heaviest = stack;
			entry->position = above;
		}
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

static int by_change(const void *left, const void *right)
{
	const struct entry *a = *(void *const *)left, *b = *(void *const *)right;

	return DESCENDING(a->change, b->change) ?: by_children(left, right);
}

static double least_period(const struct section *section, const struct entries_request *request)
{
	return request->min_percent * (double)section->total.period / 100;
}

/* A row whose self has moved by the cut-off comes before any in which only the children have. */
static void measure_changes(struct section *section, const struct entries_request *request)
{
	vec_each(each, &section->entries) {
		double self = fabs(weight_change((*each)->self, section->total));
		double children = fabs(weight_change((*each)->children, section->total));

		if (request->no_children || (self > 0 && self >= request->min_percent))
			(*each)->change = self;
		else
			(*each)->change = children - 100;
	}
}

static bool is_below_cutoff(const struct section *section, const struct entry *entry,
			    const struct entries_request *request)
{
	struct weight weight = request->no_children ? entry->self : entry->children;

	if (request->by_change)
		return entry->change + (entry->change < 0 ? 100 : 0) < request->min_percent;
	return (double)weight.period < least_period(section, request);
}

static void find_hottest(struct section *section, const struct entries_request *request)
{
	for (size_t i = 0; i < SECTION_HOTTEST && i < section->entries.len; i++) {
		const struct entry *entry = section->entries.at[i];

		if (entry->self.samples && (!request->limit || i < request->limit) &&
		    (double)entry->self.period >= least_period(section, request))
			section->hottest[i] = entry;
	}
}

static void rank(struct section *section, const struct entries_request *request)
{
	size_t kept = 0;

	vec_each(entry, &section->entries) {
		if (!request->no_children || (*entry)->self.samples || (*entry)->self.baseline)
			section->entries.at[kept++] = *entry;
		else
			free(*entry);
	}
	section->entries.len = kept;
	if (request->by_change) {
		measure_changes(section, request);
		vec_sort(&section->entries, by_change);
	} else {
		vec_sort(&section->entries, by_self);
	}
	if (!request->by_change && !request->no_children) {
		find_hottest(section, request);
		vec_sort(&section->entries, by_children);
	}
	while (section->shown < kept && (!request->limit || section->shown < request->limit) &&
	       !is_below_cutoff(section, section->entries.at[section->shown], request))
		section->shown++;
	section->hidden = kept - section->shown;
}

/* Callers are followed from an entry's innermost frame, and callees from its outermost. */
static void add_path(struct call_paths *paths, const struct stack *stack, const struct entry *entry,
		     const struct entries_request *request)
{
	bool callers = request->tree == TREE_CALLERS;
	size_t depth = callers && request->no_children ? 1 : stack->depth;

	for (size_t i = 0; i < depth; i++) {
		size_t at = callers ? i : depth - 1 - i;
		struct entry key = key_of(request, stack, at);

		if (key.symbol == entry->symbol && key.dso == entry->dso &&
		    key.comm == entry->comm) {
			call_paths_add(paths, stack, at, callers ? stack->depth - 1 : 0);
			return;
		}
	}
}

struct call_node entry_tree(const struct section *section, const struct entry *entry,
			    const struct entries_request *request)
{
	struct call_paths paths = { 0 };
	struct call_node tree;

	for (size_t i = 0; request->tree != TREE_NONE && i < section->stack_count; i++)
		add_path(&paths, section->stacks[i], entry, request);
	tree = call_tree_build(paths, least_period(section, request));
	call_tree_rank(&tree);
	return tree;
}

static void build_section(struct section *section, const struct entries_request *request,
			  struct stack *const *stacks, size_t count)
{
	struct builder builder = { .request = request, .section = section };

	section->cgroup = request->keys[SORT_CGROUP] ? stacks[0]->cgroup : NULL;
	section->stacks = stacks;
	section->stack_count = count;
	for (size_t i = 0; i < count; i++)
		accumulate(&builder, stacks[i]);
	HASH_CLEAR(hh, builder.index);
	rank(section, request);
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
	struct sections sections = { 0 };

	vec_each(stack, &profile->stacks)
		vec_push(&sections.stacks, *stack);
	vec_sort(&sections.stacks, by_cgroup);
	for (size_t first = 0, end = 0; first < sections.stacks.len; first = end) {
		while (end < sections.stacks.len &&
		       (!request->keys[SORT_CGROUP] ||
			sections.stacks.at[end]->cgroup == sections.stacks.at[first]->cgroup))
			end++;
		build_section(vec_add(&sections), request, sections.stacks.at + first, end - first);
	}
	vec_sort(&sections, by_total);
	return sections;
}

void sections_free(struct sections *sections)
{
	vec_each(section, sections) {
		vec_each(entry, &section->entries)
			free(*entry);
		vec_free(&section->entries);
	}
	vec_free(&sections->stacks);
	vec_free(sections);
}
