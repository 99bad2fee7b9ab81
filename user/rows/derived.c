#include "rows/derived.h"

#include "rows/members.h"
#include "rows/row_key.h"

bool cause_is_in_row(const struct report_request *request, struct cgroup *anchor,
		     const struct cause *cause)
{
	return cause_has_culprit(cause) &&
	       (cause->several ? row_covers_subtree : row_covers)(request, anchor, cause->cgroup);
}

/* The index has a list of cells for each row. A flat row takes no cell that is only named. */
static void index_cell(struct report *report, const struct pointer_map *index, struct cell *cell)
{
	bool tree = shape_is_tree(&report->request.shape);
	struct cell_key key = cell->key;

	if (!tree && (!cell->active || (cgroup_is_real(key.cgroup) &&
					!member_is_selected(&report->request, key.cgroup))))
		return;
	for (key.cgroup = row_key(report, key.cgroup); key.cgroup;
	     key.cgroup = tree ? key.cgroup->parent : NULL) {
		struct cell_list *found = pointer_map_find(index, cell_key_number(key));

		if (found)
			vec_push(found, cell);
	}
}

/* One pass over the tally serves all rows. */
static void find_cells_of_rows(struct report *report)
{
	struct cell_list *all = xcalloc(report->rows.len, sizeof(*all));
	struct pointer_map index = { 0 };

	vec_each(row, &report->rows)
		pointer_map_put(
			&index,
			cell_key_number((struct cell_key){ key_of_row(row), row->place_index }),
			&all[row - report->rows.at]);
	cell_each(cell, report->tally)
		if (cell->waits.causes.len || cell->waits.buckets.len || cell->left_out)
			index_cell(report, &index, cell);
	pointer_map_free(&index);
	for (size_t i = 0; i < report->rows.len; i++) {
		report->rows.at[i].waiting = (const struct cell **)all[i].at;
		report->rows.at[i].waiting_len = all[i].len;
		if (all[i].at)
			arena_adopt(&report->owned, all[i].at);
	}
	free(all);
}

struct sums {
	uint64_t of[DERIVED_PARTS][REASON_COUNT];
	reason_set reasons; /* that have any */
	bool left_out;
};

/* Without an anchor, only the cell's very cgroup is its own. */
static void add_cell(struct sums *sums, const struct report_request *request, struct cgroup *anchor,
		     const struct cell *cell)
{
	struct cgroup *victim = cgroup_of_node(cell->key.cgroup);

	sums->left_out |= cell->left_out;
	vec_each(cause, &cell->waits.causes) {
		bool own = (cause->cgroup == victim && !cause->several) ||
			   (anchor && cause_is_in_row(request, anchor, cause));
		uint64_t amount = wait_sum(cause->by_length, 0);

		sums->of[DERIVED_WHOLE][cause->reason] += amount;
		sums->of[own ? DERIVED_OWN : DERIVED_OTHERS][cause->reason] += amount;
		sums->reasons |= REASON_BIT(cause->reason);
	}
}

static void set_counts(struct count *counts, const struct columns *columns, const struct sums *sums)
{
	vec_each(column, columns) {
		struct count count = { .enabled = sums->left_out, .uncounted = sums->left_out };

		reason_each(reason, column->reasons & sums->reasons)
			count.value += sums->of[column->part][reason];
		if (column->reasons)
			counts[column - columns->at] = count;
	}
}

static void derive(const struct report *report, const struct row *row, struct cgroup *anchor)
{
	struct sums sums = { 0 };

	for (size_t i = 0; i < row->waiting_len; i++) {
		waits_prefetch(&row->waiting[MIN(i + 4, row->waiting_len - 1)]->waits);
		add_cell(&sums, &report->request, anchor, row->waiting[i]);
	}
	set_counts(row->counts, report->tally->columns, &sums);
}

/* A cell has no room for them, so the row gets a copy of its counts. */
static void derive_self(struct report *report, struct row *row)
{
	const struct tally *tally = report->tally;
	struct count *self = report_alloc(report, tally->columns->len, sizeof(*self));
	struct sums sums = { 0 };

	add_cell(&sums, NULL, NULL, tally_find(tally, row->cgroup, row->place_index));
	row->self = memcpy(self, row->self, tally->width * sizeof(*self));
	set_counts(self, tally->columns, &sums);
}

void derive_rows(struct report *report)
{
	const struct columns *columns = report->tally->columns;
	bool any = report->tally->width < columns->len;

	vec_each(column, columns)
		any |= column->reasons != 0;
	if (!any)
		return;
	find_cells_of_rows(report);
	vec_each(row, &report->rows) {
		if (row->waiting_len)
			derive(report, row, row->anchor);
		if (row->self && row->self != row->counts)
			derive_self(report, row);
	}
}

/* As for the counts of the row above that its tasks add up to. */
void derive_task_row(const struct report *report, struct row *row)
{
	const struct report_request *request = &report->request;

	derive(report, row, request->only || !shape_is_tree(&request->shape) ? row->anchor : NULL);
}
