/* Sorts the rows, cuts them to the limit, and lays them out as a tree. */
#include <math.h>

#include "base/text.h"
#include "rows/pending.h"

enum { KEY_NAME = -2, KEY_CPU_TIME = -1 }; /* or the index of a heading */

struct node {
	const struct cgroup *cgroup;
	struct draft *draft;
	struct node *parent, *first_child, *next;
	UT_hash_handle hh;
};

static int choose_key(const struct report *report, const char *sort)
{
	int key = sort ? headings_find(report, sort) : -1;

	if (key >= 0)
		return key;
	if (sort && strcasecmp(sort, "name") == 0)
		return KEY_NAME;
	for (int i = (int)report->events - 1; i >= 0; i--) {
		if (report->headings[i].clock)
			return i;
		if (!report->headings[i].unsupported)
			key = i;
	}
	return key;
}

static double key_of(const struct drafting *drafting, const struct draft *draft, int key)
{
	const struct columns *columns = &drafting->request->plan->columns;
	double value = key >= 0 ? draft->row.figures[key].value : 0;

	for (size_t i = 0; key == KEY_CPU_TIME && draft->total && i < columns->len; i++)
		if (columns->at[i].kind == COLUMN_COUNTER)
			value = fmax(value, (double)draft->total[i].enabled);
	return drafting->request->shape.reverse ? -value : value;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Cgroups, then [idle], [lost] and [uncore]. */
static uint64_t rank(const struct row *row)
{
	return row->cgroup && !cgroup_is_real(row->cgroup) ? 1 + (CGROUP_ID_IDLE - row->cgroup->id)
							   : 0;
}

static int by_identity(const struct row *a, const struct row *b)
{
	int order = strverscmp(a->name, b->name);

	return order || !a->cgroup || !b->cgroup ? order : COMPARE(a->cgroup->id, b->cgroup->id);
}

static const char *shown_name(const struct row *row)
{
	return row->labels.title ? row->labels.title : row->cgroup ? row->cgroup->name : row->name;
}

struct ordering {
	int key;
	const struct shape *shape;
};

/* A tie goes by path, which puts a parent before its children. */
static int by_key(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct draft *a = left, *b = right;
	int order = a->place == b->place ? 0 : strverscmp(a->row.place->name, b->row.place->name);

	if (!order)
		order = COMPARE(rank(&a->row), rank(&b->row));
	if (!order && ordering->key == KEY_NAME)
		order = strverscmp(shown_name(&a->row), shown_name(&b->row)) *
			(ordering->shape->reverse ? -1 : 1);
	if (!order)
		order = COMPARE(!!isnan(a->key), !!isnan(b->key));
	if (!order)
		order = COMPARE(b->key, a->key);
	return order ? order : by_identity(&a->row, &b->row);
}

static int as_listed(const void *left, const void *right)
{
	const struct draft *a = left, *b = right;
	int order = COMPARE(a->pattern, b->pattern);

	if (!order)
		order = COMPARE(rank(&a->row), rank(&b->row));
	if (!order)
		order = by_identity(&a->row, &b->row);
	return order ? order : strverscmp(a->row.place->name, b->row.place->name);
}

static void apply_limit(struct drafting *drafting, size_t limit)
{
	size_t kept = 0, in_place = 0;
	int place = -1;

	vec_each(draft, &drafting->drafts) {
		in_place = draft->place == place ? in_place + 1 : 1;
		place = draft->place;
		if (in_place <= limit)
			drafting->drafts.at[kept++] = *draft;
	}
	drafting->report->hidden = drafting->drafts.len - kept;
	drafting->drafts.len = kept;
}

/* above is the nearest ancestor that has a row, or NULL. */
static void emit(struct report *report, struct row row, const struct cgroup *above)
{
	const char *rest = above && above->parent ? text_after(row.name, above->path) : row.name;

	if (row.labels.title)
		row.title = row.labels.title;
	else if (!above || !rest)
		row.title = row.name;
	else
		row.title = row.cgroup->parent == above ? row.cgroup->name : rest + 1;
	vec_push(&report->rows, row);
}

/* Linking from the last to the first leaves each list of children in sorted order. */
static struct node *link_nodes(struct node *nodes, size_t len)
{
	struct node *index = NULL, *first = NULL;

	for (struct node *node = nodes; node < nodes + len; node++)
		HASH_ADD_PTR(index, cgroup, node);
	for (size_t i = len; i--;) {
		struct node *node = &nodes[i], **list;

		for (const struct cgroup *up = node->cgroup->parent; up && !node->parent;
		     up = up->parent)
			HASH_FIND_PTR(index, &up, node->parent);
		list = node->parent ? &node->parent->first_child : &first;
		node->next = *list;
		*list = node;
	}
	HASH_CLEAR(hh, index);
	return first;
}

static void emit_tree(struct report *report, struct draft *drafts, size_t len)
{
	struct node *nodes = xcalloc(len, sizeof(*nodes));

	for (size_t i = 0; i < len; i++)
		nodes[i] = (struct node){ .cgroup = drafts[i].row.cgroup, .draft = &drafts[i] };
	for (struct node *node = link_nodes(nodes, len); node;) {
		struct row *row = &node->draft->row;

		row->level = node->parent ? node->parent->draft->row.level + 1 : 0;
		row->last = !node->next;
		row->has_children = node->first_child;
		emit(report, *row, node->parent ? node->parent->cgroup : NULL);
		if (node->first_child) {
			node = node->first_child;
			continue;
		}
		while (node && !node->next)
			node = node->parent;
		node = node ? node->next : NULL;
	}
	free(nodes);
}

void order_rows(struct drafting *drafting)
{
	const struct shape *shape = &drafting->request->shape;
	struct ordering ordering = { choose_key(drafting->report, shape->sort), shape };
	struct draft *drafts = drafting->drafts.at;

	if (!drafts)
		return;
	vec_each(draft, &drafting->drafts)
		draft->key = key_of(drafting, draft, ordering.key);
	qsort_r(drafts, drafting->drafts.len, sizeof(*drafts), by_key, &ordering);
	if (shape->limit)
		apply_limit(drafting, shape->limit);
	if (shape->as_listed)
		vec_sort(&drafting->drafts, as_listed);
	if (shape->flat || shape->own || shape->grouped || shape->as_listed) {
		vec_each(draft, &drafting->drafts)
			emit(drafting->report, draft->row, NULL);
		return;
	}
	for (size_t first = 0, end = 0; first < drafting->drafts.len; first = end) {
		while (end < drafting->drafts.len && drafts[end].place == drafts[first].place)
			end++;
		emit_tree(drafting->report, drafts + first, end - first);
	}
}
