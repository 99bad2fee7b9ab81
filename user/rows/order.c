#include "rows/order.h"

#include <math.h>

#include "base/text.h"
#include "rows/figures.h"
#include "rows/steady.h"

struct node {
	const struct cgroup *cgroup;
	struct row *row;
	struct node *parent, *first_child, *next;
	UT_hash_handle hh;
};

int order_key_named(const struct plan *plan, const char *name)
{
	static const char *const names[] = { "name", "wait", "waits", "p50", "p99", "max" };
	int count = 1;

	/* Only waits for a CPU have lengths, and history gives them only with the causes. */
	vec_each(column, &plan->columns)
		if (column->listed && column->reasons)
			count = MAX(count, column->part ? (int)ARRAY_SIZE(names) : 2);
	for (int i = 0; i < count; i++)
		if (strcasecmp(name, names[i]) == 0)
			return KEY_NAME - i;
	return KEY_CPU_TIME;
}

int order_key(const struct report *report)
{
	const char *sort = report->request.shape.sort;
	int key = sort ? headings_find(report, sort) : -1;

	if (key >= 0)
		return key;
	if (sort && order_key_named(report->request.plan, sort) != KEY_CPU_TIME)
		return order_key_named(report->request.plan, sort);
	for (int i = (int)report->events - 1; i >= 0; i--) {
		if (report->headings[i].clock)
			return i;
		if (!report->headings[i].unsupported)
			key = i;
	}
	return key;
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
	const struct row *a = left, *b = right;
	int order = a->place == b->place ? 0 : strverscmp(a->place->name, b->place->name);

	if (!order)
		order = COMPARE(rank(a), rank(b));
	if (!order && ordering->key == KEY_NAME)
		order = strverscmp(shown_name(a), shown_name(b)) *
			(ordering->shape->reverse ? -1 : 1);
	if (!order)
		order = COMPARE(!!isnan(a->key), !!isnan(b->key));
	if (!order)
		order = COMPARE(b->key, a->key);
	return order ? order : by_identity(a, b);
}

static int as_listed(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(a->pattern, b->pattern);

	if (!order)
		order = COMPARE(rank(a), rank(b));
	if (!order)
		order = by_identity(a, b);
	return order ? order : strverscmp(a->place->name, b->place->name);
}

static void apply_limit(struct report *report, size_t limit)
{
	size_t kept = 0, in_place = 0;
	const struct place *place = NULL;

	vec_each(row, &report->rows) {
		in_place = row->place == place ? in_place + 1 : 1;
		place = row->place;
		if (in_place <= limit)
			report->rows.at[kept++] = *row;
	}
	report->hidden = report->rows.len - kept;
	report->rows.len = kept;
}

/* above is the nearest ancestor that has a row, or NULL. */
static void set_title(struct row *row, const struct cgroup *above)
{
	const char *rest = above && above->parent ? text_after(row->name, above->path) : row->name;

	if (row->labels.title)
		row->title = row->labels.title;
	else if (!above || !rest)
		row->title = row->name;
	else
		row->title = row->cgroup->parent == above ? row->cgroup->name : rest + 1;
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

static void emit_tree(struct report *report, struct row *rows, size_t len)
{
	struct node *nodes = xcalloc(len, sizeof(*nodes));

	for (size_t i = 0; i < len; i++)
		nodes[i] = (struct node){ .cgroup = rows[i].cgroup, .row = &rows[i] };
	for (struct node *node = link_nodes(nodes, len); node;) {
		struct row *row = node->row;

		row->level = node->parent ? node->parent->row->level + 1 : 0;
		row->last = !node->next;
		row->has_children = node->first_child;
		set_title(row, node->parent ? node->parent->cgroup : NULL);
		vec_push(&report->rows, *row);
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

void order_rows(struct report *report)
{
	const struct shape *shape = &report->request.shape;
	struct ordering ordering = { order_key(report), shape };
	typeof(report->rows) sorted;

	if (!report->rows.len)
		return;
	if (report->request.steady && ordering.key >= 0)
		steady_order_apply(report->request.steady, report, ordering.key);
	qsort_r(report->rows.at, report->rows.len, sizeof(struct row), by_key, &ordering);
	if (shape->limit)
		apply_limit(report, shape->limit);
	if (shape->as_listed)
		vec_sort(&report->rows, as_listed);
	if (shape->flat || !shape_is_tree(shape) || shape->as_listed) {
		vec_each(row, &report->rows)
			set_title(row, NULL);
		return;
	}
	sorted = report->rows;
	report->rows = (typeof(sorted)){ 0 };
	vec_reserve(&report->rows, sorted.len);
	for (size_t first = 0, end = 0; first < sorted.len; first = end) {
		while (end < sorted.len && sorted.at[end].place == sorted.at[first].place)
			end++;
		emit_tree(report, sorted.at + first, end - first);
	}
	vec_free(&sorted);
}
