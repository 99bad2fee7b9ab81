#include "rows/choose.h"

#include "rows/derived.h"
#include "rows/members.h"
#include "rows/row_key.h"
#include "rows/subtrees.h"

struct chooser {
	struct report *report;
	const struct report_request *request;
	const struct columns *columns;
	struct pointer_map rows; /* by anchor and place; each item is a row's index plus one */
};

static struct count *new_counts(const struct chooser *chooser)
{
	return report_alloc(chooser->report, chooser->columns->len, sizeof(struct count));
}

static void add_row(struct chooser *chooser, struct cell_key key, const struct group *group)
{
	const struct report_request *request = chooser->request;
	const struct chosen *chosen =
		request->selection ? selection_covering(request->selection, key.cgroup) : NULL;
	const struct total *total = rollup_find(&chooser->report->rollup, key.cgroup, key.place);
	struct row *row = vec_add(&chooser->report->rows);

	row->anchor = key.cgroup;
	row->cgroup = group ? NULL : key.cgroup;
	row->group = group;
	row->name = key.cgroup->path;
	row->labels = *member_labels(request, key.cgroup);
	row->place_index = (int)key.place;
	row->pattern = key.cgroup == request->feed->tree->uncore ? SIZE_MAX
		       : chosen && !group			 ? chosen->pattern
								 : 0;
	row->active = total && (total->awake || request->shape.with_sleepers);
	row->counts = total ? (struct count *)total->counts : new_counts(chooser);
	if (!request->without_self)
		row->self = total ? total->self : row->counts;
	if (group) {
		row->name = row->labels.value[request->shape.group_by] ?: group->title;
		row->labels.title = group->title;
	}
}

/* The row that takes the cgroup's counts, added if it is new. Valid until the next is added. */
static struct row *row_for(struct chooser *chooser, struct cgroup *cgroup, int place)
{
	const struct group *group = group_of(chooser->report, cgroup);
	struct cell_key key = { group ? group->anchor : cgroup, place };
	uintptr_t number = (uintptr_t)pointer_map_find(&chooser->rows, cell_key_number(key));

	if (!number) {
		add_row(chooser, key, group);
		number = chooser->report->rows.len;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): rows move as more are added */
		pointer_map_put(&chooser->rows, cell_key_number(key), (void *)number);
	}
	return &chooser->report->rows.at[number - 1];
}

/* With a count of 0 where it did not run. */
static void add_everywhere(struct chooser *chooser, struct cgroup *cgroup)
{
	const struct places *places = &chooser->report->tally->places;

	for (size_t place = 0; place < places->list.len; place++)
		if (places->list.at[place].kind == places->kind)
			row_for(chooser, cgroup, (int)place);
}

/* A chosen pod is not in any container's group, and makes no empty row for "(none)". */
static bool keeps_a_row(const struct report_request *request, struct cgroup *chosen)
{
	if (request->shape.grouped && cgroup_is_real(chosen))
		return member_labels(request, chosen)->value[request->shape.group_by];
	return chosen != request->feed->tree->uncore;
}

static void add_permanent_rows(struct chooser *chooser)
{
	const struct report_request *request = chooser->request;
	const struct cgroup_tree *tree = request->feed->tree;
	size_t count = 0;
	const struct chosen *chosen =
		request->selection ? selection_chosen(request->selection, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		if (keeps_a_row(request, chosen[i].cgroup))
			add_everywhere(chooser, chosen[i].cgroup);
	if (!request->selection && !request->shape.grouped)
		add_everywhere(chooser, tree->root);
	if (!request->selection || request->shape.with_idle) {
		add_everywhere(chooser, tree->idle);
		add_everywhere(chooser, tree->lost);
	}
}

/* No selection hides [uncore]: its events were asked for, and belong to no cgroup. */
static bool is_wanted(const struct report_request *request, const struct cgroup *cgroup)
{
	if (cgroup_is_real(cgroup))
		return member_is_wanted(request, cgroup);
	return cgroup == request->feed->tree->uncore || request->shape.with_idle ||
	       member_is_selected(request, cgroup);
}

/* Each cgroup's own counts go to one row, so nothing is counted twice. */
static void add_cell(struct chooser *chooser, const struct cell *cell)
{
	const struct report_request *request = chooser->request;
	struct cgroup *cgroup = cell->key.cgroup;
	struct cgroup *key = row_key(chooser->report, cgroup);
	const struct labels *labels = member_labels(request, cgroup);
	struct row *row;

	if (request->only ? !row_covers(request, request->only, cgroup)
			  : !is_wanted(request, request->shape.grouped ? cgroup : key))
		return;
	row = row_for(chooser, key, (int)cell->key.place);
	row->active = true;
	if (row->group && row->anchor->removed_ns)
		row->anchor = cgroup;
	for (int label = 0; row->group && label < LABEL_COUNT; label++)
		if (!labels_equal(row->labels.value[label], labels->value[label]))
			row->labels.value[label] = NULL;
	for (size_t i = 0; i < chooser->report->tally->width; i++)
		if (chooser->columns->at[i].kind != COLUMN_CGROUP_FILE)
			count_merge(&row->counts[i], &cell->counts[i],
				    chooser->columns->at[i].merge);
}

static void add_sleeping_groups(struct chooser *chooser)
{
	cgroup_each(cgroup, chooser->request->feed->tree)
		if (cgroup_is_real(cgroup) &&
		    cgroup_outlives(cgroup, chooser->report->tally->end_ns) &&
		    member_is_wanted(chooser->request, cgroup))
			add_everywhere(chooser, cgroup);
}

static int by_place_and_path(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->place_index - b->place_index ?: strcmp(a->name, b->name);
}

static struct count *sum_of(const struct chooser *chooser, const struct count *a,
			    const struct count *b)
{
	struct count *sum = new_counts(chooser);

	if (a)
		counts_merge(sum, a, chooser->columns);
	if (b)
		counts_merge(sum, b, chooser->columns);
	return sum;
}

/* The newest cgroup at each path stands for the others. */
static void merge_paths(const struct chooser *chooser)
{
	typeof(chooser->report->rows) *rows = &chooser->report->rows;
	struct row *kept = NULL;

	vec_sort(rows, by_place_and_path);
	vec_each(row, rows) {
		struct row both;

		if (!kept || by_place_and_path(kept, row)) {
			kept = kept ? kept + 1 : row;
			*kept = *row;
			continue;
		}
		both = row->cgroup->serial > kept->cgroup->serial ? *row : *kept;
		both.counts = sum_of(chooser, row_counts(chooser->report, kept),
				     row_counts(chooser->report, row));
		both.self = sum_of(chooser, kept->self, row->self);
		both.has_files = true;
		*kept = both;
	}
	rows->len = kept ? kept + 1 - rows->at : 0;
}

static bool is_all_uncore(const struct columns *columns)
{
	bool uncore = false, other = false;

	vec_each(column, columns) {
		uncore |= column->kind == COLUMN_UNCORE && !column->unsupported;
		other |= column->kind == COLUMN_COUNTER || column->kind == COLUMN_CGROUP_FILE;
	}
	return uncore && !other;
}

void choose_rows(struct report *report)
{
	const struct report_request *request = &report->request;
	struct chooser chooser = { report, request, &request->plan->columns, { 0 } };
	bool tree = shape_is_tree(&request->shape) && !request->only;
	bool cgroups = !is_all_uncore(chooser.columns);
	const struct cgroup *uncore = request->feed->tree->uncore;

	if (tree)
		rollup_build(&report->rollup, report->tally);
	if (request->only)
		add_everywhere(&chooser, request->only);
	else if (cgroups)
		add_permanent_rows(&chooser);
	total_each(total, &report->rollup)
		if ((total->awake ||
		     (request->shape.with_sleepers && report->places == PLACE_ALL)) &&
		    (cgroups ? is_wanted(request, total->key.cgroup) : total->key.cgroup == uncore))
			row_for(&chooser, total->key.cgroup, (int)total->key.place);
	if (!tree)
		cell_each_with(cell, report->tally, CELL_COUNTS)
			if (cell->active && (cgroups || cell->key.cgroup == uncore))
				add_cell(&chooser, cell);
	if (cgroups && !request->only && request->shape.grouped && request->shape.with_sleepers)
		add_sleeping_groups(&chooser);
	pointer_map_free(&chooser.rows);
	derive_rows(report);
	if (request->shape.by_path && !request->shape.grouped)
		merge_paths(&chooser);
}
