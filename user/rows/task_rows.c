#include "rows/task_rows.h"

#include <math.h>

#include "rows/derived.h"
#include "rows/members.h"
#include "rows/order.h"
#include "rows/row_key.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A cell of tally->tasks, and which row it belongs under. */
struct task_cell {
	const struct cgroup *parent; /* that row's key; NULL with a list of tasks */
	int place;		     /* in the report's tally */
	struct task_id id; /* at the report's level; zeroed for the tasks past the limit */
	const struct cell *cell;
};

struct task_cells {
	struct task_cell *at;
	size_t len, cap;
};

struct rows {
	struct row *at;
	size_t len, cap;
};

struct builder {
	struct report *report;
	const struct task_shape *shape;
	row_preparer *prepare;
	int key;
	struct task_cells cells; /* sorted by parent, place and id */
};

static void update_selection(const void *context)
{
	const struct report_request *request = context;

	if (request->selection)
		selection_catch_up(request->selection);
}

/* A container that has no name yet may turn out to be selected. */
static bool wants_tasks(const void *context, struct cgroup *cgroup)
{
	const struct report_request *request = context;

	if (request->only)
		return row_covers(request, request->only, cgroup);
	return member_is_wanted(request, cgroup) ||
	       (request->selection && cgroup->labels && !cgroup->labels->settled);
}

struct task_scope task_scope_of(const struct report_request *request)
{
	const struct task_shape *shape = &request->shape.tasks;

	/* Any cgroup may be a culprit, whichever are selected as victims. */
	if (shape->in_causes)
		return (struct task_scope){ shape->level, .culprits = true };
	return (struct task_scope){ .level = shape->level,
				    .listed = shape->listed,
				    .update = update_selection,
				    .wants = wants_tasks,
				    .context = request };
}

char *row_task_title(const struct row_task *task)
{
	if (!task->id.pid)
		return xstrdup(task->comm);
	if (!task->id.tid)
		return xasprintf("%s (%u)", task->comm, task->id.pid);
	return xasprintf("%s (%u/%u)", task->comm, task->id.pid, task->id.tid);
}

/* With shape.by_path, one of the cgroups that had a path stands for the others. */
static const struct cgroup *stand_in_for(const struct report *report, const struct cgroup *cgroup)
{
	vec_each(row, &report->rows)
		if (row->cgroup && strcmp(row->name, cgroup->path) == 0)
			return row->cgroup;
	return cgroup;
}

static const struct cgroup *parent_of(struct report *report, struct cgroup *cgroup)
{
	const struct shape *shape = &report->request.shape;

	if (shape->tasks.listed)
		return NULL;
	cgroup = row_key(report, cgroup);
	return shape->by_path && cgroup->removed_ns ? stand_in_for(report, cgroup) : cgroup;
}

static bool is_wanted(const struct report_request *request, struct cgroup *node)
{
	const struct task_list *listed = request->shape.tasks.listed;
	const struct task *task = task_of_node(node);
	struct cgroup *cgroup = cgroup_of_node(node);

	/* top lists one process of those that were counted, so the rest are not its own. */
	if (request->only)
		return row_covers(request, request->only, cgroup) &&
		       (!listed || (task && task_list_has(listed, &task->id)));
	return member_is_selected(request, cgroup);
}

static int by_parent(const struct task_cell *a, const struct task_cell *b)
{
	return COMPARE((uintptr_t)a->parent, (uintptr_t)b->parent) ?: a->place - b->place;
}

static int by_parent_and_id(const void *left, const void *right)
{
	const struct task_cell *a = left, *b = right;

	return by_parent(a, b) ?: task_id_compare(&a->id, &b->id);
}

static void sort_cells(struct builder *builder)
{
	struct report *report = builder->report;

	cell_each(cell, report->tasks) {
		const struct task *task = task_of_node(cell->key.cgroup);
		struct task_cell each = { .cell = cell };

		if (!is_wanted(&report->request, cell->key.cgroup))
			continue;
		each.parent = parent_of(report, cgroup_of_node(cell->key.cgroup));
		each.place = places_of_cpu(&report->tally->places, cell_cpu(report->tasks, cell));
		if (task && !builder->shape->summed)
			each.id = task_id_at(task, builder->shape->level);
		vec_push(&builder->cells, each);
	}
	vec_sort(&builder->cells, by_parent_and_id);
}

/* Those of one parent in one place. The result borrows from the builder. */
static struct task_cells cells_under(const struct builder *builder, const struct cgroup *parent,
				     int place)
{
	const struct task_cell wanted = { parent, place, .cell = NULL };
	const struct task_cells *all = &builder->cells;
	size_t first = 0, end = all->len;

	while (first < end) {
		size_t middle = (first + end) / 2;

		if (by_parent(&all->at[middle], &wanted) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	while (end < all->len && by_parent(&all->at[end], &wanted) == 0)
		end++;
	return (struct task_cells){ end > first ? all->at + first : NULL, end - first, 0 };
}

/* A row with no counts yet. It says what its parent says of the cgroup, the labels and the place.
 */
static struct row new_row(const struct builder *builder, const struct row *parent,
			  struct row_task task)
{
	struct report *report = builder->report;
	struct row row = { .cgroup = parent->cgroup,
			   .anchor = parent->anchor,
			   .name = parent->name,
			   .labels = parent->labels,
			   .group = parent->group,
			   .place_index = parent->place_index,
			   .has_files = true };

	row.task = memcpy(report_alloc(report, 1, sizeof(task)), &task, sizeof(task));
	row.title = row.labels.title = arena_adopt(&report->owned, row_task_title(&task));
	row.self = row.counts =
		report_alloc(report, report->tally->columns->len, sizeof(*row.counts));
	return row;
}

/* A listed task has no row above it, so this stands in for one. */
static struct row row_of_cgroup(const struct builder *builder, struct cgroup *cgroup, int place)
{
	const struct report_request *request = &builder->report->request;

	return (struct row){ .cgroup = cgroup,
			     .anchor = request->only ?: cgroup,
			     .name = cgroup->path,
			     .labels = *member_labels(request, cgroup),
			     .place_index = place };
}

static void add_cells(const struct builder *builder, struct row *row, struct task_cells cells)
{
	struct report *report = builder->report;

	row->active = cells.len;
	row->waiting = report_alloc(report, cells.len, sizeof(const struct cell *));
	vec_each(each, &cells) {
		row->waiting[row->waiting_len++] = each->cell;
		cell_merge_into(row->counts, each->cell, report->tally);
	}
	derive_task_row(report, row);
}

/* The cells are those of one task. It may have been renamed or moved, and the latest counts. */
static struct row task_row(const struct builder *builder, const struct row *parent,
			   struct task_cells cells)
{
	const struct task *latest = task_of_node(cells.at->cell->key.cgroup);
	struct row row;

	vec_each(each, &cells)
		if (task_of_node(each->cell->key.cgroup)->named_ns > latest->named_ns)
			latest = task_of_node(each->cell->key.cgroup);
	row = parent ? *parent : row_of_cgroup(builder, latest->node.parent, cells.at->place);
	row = new_row(
		builder, &row,
		(struct row_task){ cells.at->id, task_comm_at(latest, builder->shape->level) });
	add_cells(builder, &row, cells);
	return row;
}

static struct rows task_rows(const struct builder *builder, const struct row *parent,
			     struct task_cells cells)
{
	struct rows rows = { 0 };

	for (size_t first = 0, end = 0; first < cells.len; first = end) {
		const struct task_id *id = &cells.at[first].id;

		while (end < cells.len && task_id_compare(&cells.at[end].id, id) == 0)
			end++;
		if (id->pid)
			vec_push(&rows,
				 task_row(builder, parent,
					  (struct task_cells){ cells.at + first, end - first, 0 }));
	}
	return rows;
}

static int by_key(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct row *a = left, *b = right;
	int order = COMPARE(!!isnan(a->key), !!isnan(b->key)) ?: COMPARE(b->key, a->key);

	if (builder->key == KEY_NAME)
		order = strverscmp(a->task->comm, b->task->comm) *
			(builder->report->request.shape.reverse ? -1 : 1);
	return order ?: task_id_compare(&a->task->id, &b->task->id);
}

static void sort_and_cut(const struct builder *builder, struct rows *rows)
{
	vec_each(row, rows)
		builder->prepare(builder->report, row, builder->key);
	if (rows->len)
		qsort_r(rows->at, rows->len, sizeof(*rows->at), by_key, (void *)builder);
	rows->len = MIN(rows->len, builder->shape->limit ?: SIZE_MAX);
}

static void count_subtract(struct count *count, const struct count *part)
{
	count->value -= MIN(count->value, part->value);
	count->enabled -= MIN(count->enabled, part->enabled);
	count->running -= MIN(count->running, part->running);
	count->uncounted -= MIN(count->uncounted, part->uncounted);
	count->doubt -= MIN(count->doubt, part->doubt);
}

/* Whatever kept a task from having a row, the difference has its counts. */
static void add_rest(const struct builder *builder, struct rows *rows, const struct row *whole)
{
	const struct columns *columns = builder->report->tally->columns;
	struct row rest = new_row(builder, whole, (struct row_task){ .comm = OTHER_TASKS });

	for (size_t i = 0; i < columns->len; i++) {
		if (columns->at[i].kind != COLUMN_COUNTER)
			continue;
		rest.counts[i] = whole->self[i];
		vec_each(row, rows)
			count_subtract(&rest.counts[i], &row->counts[i]);
		rest.active |= rest.counts[i].value != 0;
	}
	builder->prepare(builder->report, &rest, builder->key);
	if (rest.active)
		vec_push(rows, rest);
}

/* No shape hides this row: its events were asked for, and belong to no task. */
static bool is_uncore(const struct report *report, const struct row *row)
{
	return row->cgroup == report->request.feed->tree->uncore;
}

static void add_under(const struct builder *builder, struct row parent)
{
	struct report *report = builder->report;
	bool has_cgroups = parent.has_children, alone = builder->shape->alone;
	struct rows rows = task_rows(builder, &parent,
				     cells_under(builder, key_of_row(&parent), parent.place_index));

	sort_and_cut(builder, &rows);
	if (parent.self && cgroup_is_real(parent.anchor))
		add_rest(builder, &rows, &parent);
	parent.has_children |= rows.len != 0;
	if (!alone || is_uncore(report, &parent))
		vec_push(&report->rows, parent);
	vec_each(row, &rows) {
		row->level = alone ? 0 : parent.level + 1;
		row->last = !has_cgroups && row == rows.at + rows.len - 1;
		vec_push(&report->rows, *row);
	}
	vec_free(&rows);
}

/* A task that was asked for has a row even if it did not run. */
static void add_sleepers(const struct builder *builder, struct rows *rows, int place)
{
	const struct report_request *request = &builder->report->request;
	bool threads = builder->shape->level == TASKS_THREADS;

	vec_each(listed, builder->shape->listed) {
		struct row cgroup = row_of_cgroup(builder, listed->cgroup, place);
		struct task_id id = { listed->pid,
				      .tid = threads ? listed->tid ?: listed->pid : 0 };
		bool has_row = !member_is_selected(request, listed->cgroup);

		for (size_t i = 0; !has_row && i < rows->len; i++)
			has_row = listed_task_is(listed, &rows->at[i].task->id);
		if (!has_row)
			vec_push(rows,
				 new_row(builder, &cgroup, (struct row_task){ id, listed->comm }));
	}
}

static void add_listed(const struct builder *builder, int place)
{
	struct task_cells cells = cells_under(builder, NULL, place);
	struct row all = row_of_cgroup(builder, builder->shape->listed->at->cgroup, place);
	struct rows rows = task_rows(builder, NULL, cells);

	all = new_row(builder, &all, (struct row_task){ .comm = "" });
	add_cells(builder, &all, cells);
	if (builder->shape->summed)
		vec_push(&rows, all);
	else
		add_sleepers(builder, &rows, place);
	sort_and_cut(builder, &rows);
	add_rest(builder, &rows, &all);
	vec_each(row, &rows)
		vec_push(&builder->report->rows, *row);
	vec_free(&rows);
}

void task_rows_add(struct report *report, row_preparer *prepare)
{
	const struct task_shape *shape = &report->request.shape.tasks;
	const struct places *places = &report->tally->places;
	struct builder builder = { report, shape, prepare, .key = order_key(report) };
	typeof(report->rows) parents = report->rows;

	if (!shape->level || shape->in_causes)
		return;
	if (report->tasks)
		sort_cells(&builder);
	report->rows = (typeof(parents)){ 0 };
	for (size_t place = 0; shape->listed && place < places->list.len; place++)
		if (places->list.at[place].kind == places->kind)
			add_listed(&builder, (int)place);
	vec_each(parent, &parents)
		if (!shape->listed || is_uncore(report, parent))
			add_under(&builder, *parent);
	report->hidden = shape->listed ? 0 : report->hidden;
	vec_free(&parents);
	vec_free(&builder.cells);
}
