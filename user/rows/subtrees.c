#include "rows/subtrees.h"

/* NULL if the tally has nothing of this cgroup. */
static const struct cell *cell_of(const struct report *report, const struct row *row,
				  struct cgroup *cgroup)
{
	feed_read_files(report->request.feed, report->tally, cgroup);
	return tally_find(report->tally, cgroup, row->place_index);
}

/* What is known of a sum over several subtrees. */
struct sum {
	struct count count;
	uint64_t largest;
	size_t known, unknown;
};

static void add_subtrees(struct sum *sums, const struct report *report, const struct row *row,
			 struct cgroup *const *cgroups, size_t len)
{
	const struct columns *columns = report->tally->columns;

	for (struct cgroup *const *each = cgroups; each && each < cgroups + len; each++) {
		const struct cell *cell = cell_of(report, row, *each);
		const struct count *counts = cell ? cell->counts : NULL;

		for (size_t i = 0; i < report->tally->width; i++) {
			bool level = columns->at[i].merge == MERGE_LEVEL;

			/* What did not run had no growth, and what is gone holds nothing. */
			if (level ? !cgroup_outlives(*each, report->tally->end_ns)
				  : !cell || (!cell->active && !counts[i].enabled))
				continue;
			if (!counts || !counts[i].running) {
				sums[i].unknown++;
				continue;
			}
			count_add(&sums[i].count, &counts[i]);
			sums[i].largest = MAX(sums[i].largest, counts[i].value);
			sums[i].known++;
		}
	}
}

/* A unit that was restarted had the allowance of one cgroup after that of another. */
static bool overlap(const struct tally *tally, const struct column *column, const struct sum *tops,
		    const struct sum *holes)
{
	if (column->accrues && !holes->known && !tops->unknown &&
	    tops->count.enabled <= tally->elapsed_ns)
		return false;
	return column->overlaps && tops->known + tops->unknown + holes->known > 1;
}

/* The tops of a group, less its holes. */
static struct count group_count(const struct tally *tally, const struct column *column,
				const struct sum *tops, const struct sum *holes)
{
	bool level = column->merge == MERGE_LEVEL;
	uint64_t time = level ? tally->end_ns : tally->elapsed_ns;
	struct count count = { .enabled = time, .uncounted = time };
	const struct count *sum = &tops->count;

	if (!tops->known || holes->unknown || overlap(tally, column, tops, holes))
		return count;
	count.value = sum->value - MIN(sum->value, holes->count.value);
	count.doubt = sum->doubt + holes->count.doubt;
	/* Peaks need not come at the same time. */
	if (column->merge == MERGE_MAX) {
		count.value = tops->largest - MIN(tops->largest, holes->count.value);
		count.doubt = sum->value - count.value;
	}
	count.running = level ? time : MAX((uint64_t)(count_coverage(sum) * (double)time), 1);
	count.uncounted = tops->unknown || sum->uncounted ? time : 0;
	return count;
}

static void fill_group(struct report *report, struct row *row)
{
	const struct columns *columns = report->tally->columns;
	struct sum *tops = xcalloc(2 * columns->len, sizeof(*tops)), *holes = tops + columns->len;

	add_subtrees(tops, report, row, row->group->tops.at, row->group->tops.len);
	add_subtrees(holes, report, row, row->group->holes.at, row->group->holes.len);
	for (size_t i = 0; i < columns->len; i++)
		if (columns->at[i].kind == COLUMN_CGROUP_FILE)
			row->counts[i] =
				group_count(report->tally, &columns->at[i], &tops[i], &holes[i]);
	free(tops);
}

const struct count *row_counts(struct report *report, struct row *row)
{
	const struct columns *columns = report->tally->columns;
	const struct cell *cell = NULL;

	if (row->has_files || report->places != PLACE_ALL || !columns_have_files(columns))
		return row->counts;
	row->has_files = true;
	/* In a list, the root's files would repeat what all the other rows say. */
	if (row->group)
		fill_group(report, row);
	else if (row->cgroup->parent || !report->request.shape.own)
		cell = cell_of(report, row, row->cgroup);
	for (size_t i = 0; cell && i < columns->len; i++)
		if (columns->at[i].kind == COLUMN_CGROUP_FILE)
			row->counts[i] = cell->counts[i];
	return row->counts;
}

/* Whether they were being counted shows in those of any other cgroup. */
void subtree_without_growth(const struct report *report, struct count *counts)
{
	const struct columns *columns = report->tally->columns;

	for (size_t i = 0; i < columns->len; i++) {
		if (!column_is_growth(&columns->at[i]))
			continue;
		cell_each(cell, report->tally) {
			counts[i] = cell->counts[i];
			counts[i].value = counts[i].doubt = 0;
			if (counts[i].running)
				break;
		}
	}
}
