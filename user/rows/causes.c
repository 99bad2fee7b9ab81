#include "rows/causes.h"

#include "rows/derived.h"
#include "rows/figures.h"
#include "rows/members.h"
#include "rows/row_key.h"

enum { USUAL_ROW_CAUSES = 8 };

const char *cause_kind(const struct row_cause *cause)
{
	const struct reason_info *info = reason_info(cause->reason);

	if (cause->whose == WHOSE_SEVERAL)
		return "other";
	return cause->whose == WHOSE_SELF && info->own_kind ? info->own_kind : info->kind;
}

char *cause_title(const struct row_cause *cause)
{
	return xasprintf(reason_info(cause->reason)->title[MIN(cause->whose, WHOSE_ANOTHER)],
			 cause->title);
}

char *cause_phrase(const struct row_cause *cause)
{
	return xasprintf(reason_info(cause->reason)->phrase[MIN(cause->whose, WHOSE_ANOTHER)],
			 cause->whose == WHOSE_SEVERAL ? "many small neighbours"
						       : title_in_words(cause->title));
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

/* Its name is filled in later, once equal ones have been joined. */
static struct row_cause relate(struct report *report, const struct row *row,
			       const struct cause *cause)
{
	struct row_cause related = { cause->reason, .whose = WHOSE_NOBODY };

	memcpy(related.by_length, cause->by_length, sizeof(cause->by_length));
	if (cause_is_in_row(&report->request, row->anchor, cause)) {
		related.whose = WHOSE_SELF;
	} else if (cause->several) {
		related.whose = WHOSE_SEVERAL;
	} else if (cause->cgroup) {
		const struct group *group =
			cause_has_culprit(cause) ? group_of(report, cause->cgroup) : NULL;

		related.whose = cause->cgroup == row->cgroup ? WHOSE_SELF : WHOSE_ANOTHER;
		related.cgroup = cause->cgroup;
		related.identity = group ?: (const void *)cause->cgroup;
	}
	return related;
}

static void name_cause(struct report *report, const struct row *row, struct row_cause *cause)
{
	const struct reason_info *info = reason_info(cause->reason);

	cause->title = cause->whose == WHOSE_SEVERAL ? "others" : info->title[cause->whose];
	if (cause->whose == WHOSE_SELF && !cause->cgroup) {
		cause->name = row->name;
		cause->cgroup = row->anchor;
		cause->labels = memcpy(report_alloc(report, 1, sizeof(row->labels)), &row->labels,
				       sizeof(row->labels));
	} else if (cause->cgroup && cause->identity == cause->cgroup) {
		cause->name = cause->cgroup->path;
		cause->title = short_name(report, cause->cgroup);
		cause->labels = member_labels(&report->request, cause->cgroup);
	} else if (cause->cgroup) {
		const struct labels *member = member_labels(&report->request, cause->cgroup);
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

static int rank(const struct row_cause *cause)
{
	if (cause->whose == WHOSE_SEVERAL)
		return 2 * REASON_COUNT + (int)cause->reason;
	return 2 * (int)cause->reason + (cause->whose == WHOSE_SELF);
}

static int by_identity(const void *left, const void *right)
{
	const struct row_cause *a = left, *b = right;

	return rank(a) - rank(b) ?: COMPARE((uintptr_t)a->identity, (uintptr_t)b->identity);
}

static int by_wait(const void *left, const void *right)
{
	const struct row_cause *a = left, *b = right;

	return COMPARE(b->wait, a->wait) ?: rank(a) - rank(b) ?: strcmp(a->name ?: "", b->name ?: "");
}

static void join(struct row_cause *sum, const struct row_cause *more)
{
	wait_add(sum->by_length, more->by_length);
	slowdown_add(&sum->slowdown, &more->slowdown);
}

/* Near the root most causes have no name, so those are summed directly and only the rest sorted. */
static void gather_causes(struct report *report, const struct row *row, reason_set reasons,
			  struct row_waits *waits)
{
	size_t unnamed[3 * REASON_COUNT] = { 0 }; /* by rank: an index plus one */
	VEC(struct row_cause) all = { 0 };

	vec_reserve(&all, USUAL_ROW_CAUSES);
	for (size_t i = 0; i < row->waiting_len; i++) {
		prefetch(row->waiting[MIN(i + 8, row->waiting_len - 1)], sizeof(struct cell));
		waits_prefetch(&row->waiting[MIN(i + 4, row->waiting_len - 1)]->waits);
		vec_each(cause, &row->waiting[i]->waits.causes) {
			struct row_cause related;

			if (!(reasons & REASON_BIT(cause->reason)))
				continue;
			related = relate(report, row, cause);
			if (cause->reason == REASON_SIBLING)
				related.slowdown =
					slowdown_of_cause(&row->waiting[i]->waits, cause);
			if (related.whose == WHOSE_SELF && report->request.shape.culprits)
				continue;
			if (!related.identity && unnamed[rank(&related)]) {
				join(&all.at[unnamed[rank(&related)] - 1], &related);
				continue;
			}
			vec_push(&all, related);
			if (!related.identity)
				unnamed[rank(&related)] = all.len;
		}
	}
	vec_sort(&all, by_identity);
	waits->causes = report_alloc(report, all.len + 1, sizeof(*waits->causes));
	vec_each(each, &all) {
		if (each + 1 < all.at + all.len && by_identity(each, each + 1) == 0) {
			join(each + 1, each);
			continue;
		}
		each->wait = wait_sum(each->by_length, 0);
		name_cause(report, row, each);
		waits->causes[waits->len++] = *each;
		wait_add(waits->by_length, each->by_length);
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

/* A reason is exact if any column that measures it is. */
enum status row_reasons_status(const struct report *report, const struct row *row,
			       reason_set reasons)
{
	const struct columns *columns = &report->request.plan->columns;
	const struct figure_source source = figure_source_of(report, row);
	enum status best = STATUS_NOT_SUPPORTED;
	reason_set exact = 0;

	vec_each(column, columns) {
		enum status status;

		if (!(column->reasons & reasons & ~exact))
			continue;
		status = status_of_reasons(&source, column - columns->at, reasons);
		best = MIN(best, status);
		exact |= status == STATUS_OK ? column->reasons & ~column->missing : 0;
	}
	return reasons & ~exact ? MAX(best, STATUS_PARTIAL) : best;
}

struct row_waits *row_waits_for(struct report *report, const struct row *row, reason_set reasons)
{
	struct row_waits *waits = report_alloc(report, 1, sizeof(*waits));

	waits->status = row_reasons_status(report, row, reasons);
	if (status_has_value(waits->status))
		gather_causes(report, row, reasons, waits);
	return waits;
}

const struct row_waits *row_waits(struct report *report, struct row *row)
{
	if (row->waits)
		return row->waits;
	row->waits = row_waits_for(report, row, shape_reasons(&report->request.shape));
	if (status_has_value(row->waits->status) && !report->request.shape.topic &&
	    !report->tally->without_lengths)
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
	struct row_cause other = { REASON_COUNT, WHOSE_SEVERAL, .title = "others" };
	struct row_waits cut = *waits;

	cut.causes = xcalloc(waits->len + 1, sizeof(*cut.causes));
	cut.len = 0;
	for (size_t i = 0; i < waits->len; i++) {
		const struct row_cause *cause = &waits->causes[i];

		if (cause->whose != WHOSE_SEVERAL && (cut.len < keep || cause == stalls))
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
