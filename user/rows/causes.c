#include "rows/causes.h"

#include "rows/figures.h"
#include "rows/groups.h"
#include "rows/members.h"
#include "rows/own_waits.h"

enum { USUAL_ROW_CAUSES = 8 };

const char *blame_kind_name(enum blame_kind kind)
{
	static const char *const names[] = {
		[BLAME_NEIGHBOUR] = "neighbour", [BLAME_SELF] = "self",
		[BLAME_THROTTLED] = "throttled", [BLAME_IDLE] = "idle",
		[BLAME_UNKNOWN] = "unknown",	 [BLAME_OTHER] = "other",
	};

	return names[kind];
}

static uint64_t row_key(const void *identity, intptr_t place)
{
	return cell_key_number((struct cell_key){ (struct cgroup *)identity, place });
}

/* The index has a list of cells for each row. */
static void offer_cell(const struct pointer_map *index, const void *identity, struct cell *cell)
{
	struct cell_list *found = pointer_map_find(index, row_key(identity, cell->key.place));

	if (found)
		vec_push(found, cell);
}

static void index_cell(struct report *report, const struct pointer_map *index, struct cell *cell)
{
	const struct report_request *request = &report->request;
	struct cgroup *cgroup = cell->key.cgroup;

	if (!cgroup_is_real(cgroup))
		offer_cell(index, cgroup, cell);
	else if (request->shape.grouped && member_is_selected(request, cgroup))
		offer_cell(index, group_of(report, cgroup), cell);
	else if (request->shape.own && !request->shape.grouped)
		offer_cell(index, member_owner(request, cgroup), cell);
	else if (!request->shape.grouped)
		for (; cgroup; cgroup = cgroup->parent)
			offer_cell(index, cgroup, cell);
}

/* One pass over the tally serves all rows. A task's row already has its cells. */
static void find_cells_of_rows(struct report *report)
{
	struct cell_list *all = xcalloc(report->rows.len, sizeof(*all));
	struct pointer_map index = { 0 };

	for (size_t i = 0; i < report->rows.len; i++) {
		const struct row *row = &report->rows.at[i];

		if (!row->task)
			pointer_map_put(
				&index,
				row_key(row->cgroup ?: (void *)row->group, row->place_index),
				&all[i]);
	}
	cell_each(cell, report->tally)
		if (cell->waits.causes.len || cell->waits.buckets.len)
			index_cell(report, &index, cell);
	pointer_map_free(&index);
	for (size_t i = 0; i < report->rows.len; i++) {
		if (report->rows.at[i].task)
			continue;
		report->rows.at[i].waiting = (const struct cell **)all[i].at;
		report->rows.at[i].waiting_len = all[i].len;
		if (all[i].at)
			arena_adopt(&report->owned, all[i].at);
	}
	free(all);
	report->has_waiting = true;
}

/* Containers of one name run in many pods, so the pod's goes before it. */
static const char *short_name(struct report *report, struct cgroup *cgroup)
{
	const struct labels *labels = member_labels(&report->request, cgroup);
	const char *container = labels->value[LABEL_CONTAINER], *pod = labels->value[LABEL_POD];

	if (container && pod) {
		char *both = report_alloc(report, strlen(pod) + strlen(container) + 2, 1);

		stpcpy(stpcpy(stpcpy(both, pod), "/"), container);
		return both;
	}
	if (container || labels->title)
		return container ?: labels->title;
	return labels_equal(labels->value[LABEL_UNIT], cgroup->name) ? cgroup->name : cgroup->path;
}

const char *row_short_name(struct report *report, const struct row *row)
{
	if (row->task)
		return row->title;
	return row->cgroup ? short_name(report, row->cgroup) : row->group->title;
}

/* A cause whose name is filled in later, once equal ones have been joined. */
struct unnamed {
	struct row_cause cause;
	struct cgroup *cgroup;
};

static struct unnamed relate(struct report *report, const struct row *row,
			     const struct cause *cause)
{
	static const enum blame_kind kinds[CAUSE_KINDS] = {
		[CAUSE_RAN] = BLAME_NEIGHBOUR,	     [CAUSE_OTHERS] = BLAME_OTHER,
		[CAUSE_THROTTLED] = BLAME_THROTTLED, [CAUSE_IDLE] = BLAME_IDLE,
		[CAUSE_UNKNOWN] = BLAME_UNKNOWN,
	};
	struct unnamed related = { .cause.kind = kinds[cause->kind] };

	memcpy(related.cause.by_length, cause->by_length, sizeof(cause->by_length));
	if (cause_is_in_row(&report->request, row->anchor, cause))
		related.cause.kind = BLAME_SELF;
	else if (cause->kind != CAUSE_OTHERS)
		related.cause.identity = related.cgroup = cause->cgroup;
	if (related.cause.kind == BLAME_NEIGHBOUR && related.cgroup &&
	    report->request.shape.grouped)
		related.cause.identity = group_of(report, related.cgroup);
	return related;
}

static void name_cause(struct report *report, const struct row *row, struct unnamed *each)
{
	static const char *const titles[] = {
		[BLAME_NEIGHBOUR] = "a neighbour", [BLAME_SELF] = "itself",
		[BLAME_THROTTLED] = "CPU limit",   [BLAME_IDLE] = "CPU waking",
		[BLAME_UNKNOWN] = "unknown",	   [BLAME_OTHER] = "others",
	};
	struct row_cause *cause = &each->cause;

	cause->title = titles[cause->kind];
	if (cause->kind == BLAME_SELF) {
		cause->name = row->name;
		cause->labels = memcpy(report_alloc(report, 1, sizeof(row->labels)), &row->labels,
				       sizeof(row->labels));
	} else if (each->cgroup && cause->identity == each->cgroup) {
		cause->name = each->cgroup->path;
		cause->title = short_name(report, each->cgroup);
		cause->labels = member_labels(&report->request, each->cgroup);
	} else if (each->cgroup) {
		const struct labels *member = member_labels(&report->request, each->cgroup);
		struct labels *labels = report_alloc(report, 1, sizeof(*labels));
		enum label by = report->request.shape.group_by;

		labels->value[by] = member->value[by];
		if (label_needs_namespace(by))
			labels->value[LABEL_NAMESPACE] = member->value[LABEL_NAMESPACE];
		cause->title = ((const struct group *)cause->identity)->title;
		cause->name = labels->value[by] ?: cause->title;
		cause->labels = labels;
	}
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_identity(const void *left, const void *right)
{
	const struct row_cause *a = left, *b = right;

	return COMPARE(a->kind, b->kind) ?: COMPARE((uintptr_t)a->identity, (uintptr_t)b->identity);
}

static int by_wait(const void *left, const void *right)
{
	const struct row_cause *a = left, *b = right;

	return COMPARE(b->wait, a->wait)
		       ?: COMPARE(a->kind, b->kind) ?: strcmp(a->name ?: "", b->name ?: "");
}

/* Near the root most causes are "self", so those are summed directly and only the rest sorted. */
static void gather_causes(struct report *report, const struct row *row, struct row_waits *waits)
{
	VEC(struct unnamed) all = { 0 };

	vec_reserve(&all, USUAL_ROW_CAUSES);
	vec_push(&all, (struct unnamed){ .cause.kind = BLAME_SELF });
	for (size_t i = 0; i < row->waiting_len; i++) {
		prefetch(row->waiting[MIN(i + 8, row->waiting_len - 1)], sizeof(struct cell));
		waits_prefetch(&row->waiting[MIN(i + 4, row->waiting_len - 1)]->waits);
		vec_each(cause, &row->waiting[i]->waits.causes) {
			struct unnamed related = relate(report, row, cause);

			if (related.cause.kind != BLAME_SELF)
				vec_push(&all, related);
			else if (!report->request.shape.culprits)
				wait_add(all.at[0].cause.by_length, cause->by_length);
		}
	}
	vec_sort(&all, by_identity);
	waits->causes = report_alloc(report, all.len, sizeof(*waits->causes));
	vec_each(each, &all) {
		if (each + 1 < all.at + all.len && by_identity(each, each + 1) == 0) {
			wait_add(each[1].cause.by_length, each->cause.by_length);
		} else if ((each->cause.wait = wait_sum(each->cause.by_length, 0))) {
			name_cause(report, row, each);
			waits->causes[waits->len++] = each->cause;
			wait_add(waits->by_length, each->cause.by_length);
		}
	}
	qsort(waits->causes, waits->len, sizeof(*waits->causes), by_wait);
	waits->wait = wait_sum(waits->by_length, 0);
	vec_free(&all);
}

static void gather_lengths(const struct row *row, struct row_waits *waits)
{
	struct waits sum = { 0 };

	for (size_t i = 0; i < row->waiting_len; i++)
		waits_merge_lengths(&sum, &row->waiting[i]->waits);
	waits->count = waits_count(&sum);
	waits->p50 = waits_quantile(&sum, 0.5);
	waits->p99 = waits_quantile(&sum, 0.99);
	waits->longest = sum.longest;
	waits_free(&sum);
}

static enum status status_of(const struct report *report, const struct row *row)
{
	const struct columns *columns = &report->request.plan->columns;
	const struct figure_source source = figure_source_of(report, row);

	for (size_t i = 0; i < columns->len; i++)
		if (column_is_wait(&columns->at[i]))
			return figure_of_column(&source, i).status;
	return STATUS_NOT_SUPPORTED;
}

const struct row_waits *row_waits(struct report *report, struct row *row)
{
	if (row->waits)
		return row->waits;
	row->waits = report_alloc(report, 1, sizeof(*row->waits));
	row->waits->status = status_of(report, row);
	if (!status_has_value(row->waits->status))
		return row->waits;
	if (!report->has_waiting)
		find_cells_of_rows(report);
	gather_causes(report, row, row->waits);
	if (!report->tally->without_lengths)
		gather_lengths(row, row->waits);
	return row->waits;
}

const struct row_cause *row_waits_leader(const struct row_waits *waits, int first_class)
{
	const struct row_cause *leader = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < waits->len; i++) {
		uint64_t ns = wait_sum(waits->causes[i].by_length, first_class);

		if (ns > most) {
			most = ns;
			leader = &waits->causes[i];
		}
	}
	return leader;
}

struct row_waits row_waits_cut(const struct row_waits *waits, size_t keep, bool for_people)
{
	const struct row_cause *stalls =
		for_people ? row_waits_leader(waits, FIRST_LONG_WAIT_CLASS) : NULL;
	struct row_cause other = { .kind = BLAME_OTHER, .title = "others" };
	struct row_waits cut = *waits;

	cut.causes = xcalloc(waits->len + 1, sizeof(*cut.causes));
	cut.len = 0;
	for (size_t i = 0; i < waits->len; i++) {
		const struct row_cause *cause = &waits->causes[i];

		if (cause->kind != BLAME_OTHER && (cut.len < keep || cause == stalls))
			cut.causes[cut.len++] = *cause;
		else
			wait_add(other.by_length, cause->by_length);
	}
	other.wait = wait_sum(other.by_length, 0);
	if (other.wait)
		cut.causes[cut.len++] = other;
	if (!for_people)
		qsort(cut.causes, cut.len, sizeof(*cut.causes), by_wait);
	return cut;
}
