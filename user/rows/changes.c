#include "rows/changes.h"

#include <math.h>

#include "rows/figures.h"
#include "rows/order.h"
#include "rows/subtrees.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void changes_prepare_shape(struct shape *shape)
{
	shape->by_name = !shape->grouped;
	shape->grouped = shape->with_sleepers = true;
	shape->limit = 0;
}

static int by_place_and_name(const void *left, const void *right)
{
	const struct row_change *a = left, *b = right;

	return strverscmp(a->either->place->name, b->either->place->name)
		       ?: strverscmp(a->name, b->name);
}

/* History does not say when a cgroup was made, so only a level shows that a sleeper was there. */
static bool has_level(struct report *report, struct row *row)
{
	const struct count *counts = row_counts(report, row);

	for (size_t i = 0; i < report->tally->columns->len; i++)
		if (report->tally->columns->at[i].merge == MERGE_LEVEL && counts[i].running)
			return true;
	return false;
}

/* Idle time is no cgroup's, and would only repeat the change of all the others. */
static void add_rows(struct changes *changes, struct report *report)
{
	vec_each(row, &report->rows) {
		struct row_change change = { row_short_name(report, row), .either = row };

		*(report == changes->now ? &change.now : &change.before) = row;
		if ((row->active ||
		     (row->group && (report == changes->now || has_level(report, row)))) &&
		    row->cgroup != report->request.feed->tree->idle)
			vec_push(&changes->rows, change);
	}
}

static void drop_sleepers(struct changes *changes)
{
	size_t kept = 0;

	vec_each(row, &changes->rows)
		if ((row->now && row->now->active) || (row->before && row->before->active))
			changes->rows.at[kept++] = *row;
	changes->rows.len = kept;
}

static void match_rows(struct changes *changes)
{
	struct row_change *kept = NULL;

	add_rows(changes, changes->now);
	add_rows(changes, changes->before);
	vec_sort(&changes->rows, by_place_and_name);
	vec_each(row, &changes->rows) {
		if (kept && by_place_and_name(kept, row) == 0 && !kept->now != !row->now) {
			kept->either = kept->now = kept->now ?: row->now;
			kept->before = kept->before ?: row->before;
			continue;
		}
		kept = kept ? kept + 1 : row;
		*kept = *row;
	}
	changes->rows.len = kept ? kept + 1 - changes->rows.at : 0;
	drop_sleepers(changes);
}

/* The figure of a cgroup that did not run there. */
static struct figure absent_figure(struct report *report, const struct place *place, int heading)
{
	const struct places *places = &report->tally->places;
	struct figure figure = { STATUS_NOT_COUNTED, .value = NAN };
	struct count *zeros = xcalloc(report->tally->columns->len, sizeof(*zeros));

	subtree_without_growth(report, zeros);
	vec_each(each, &places->list) {
		const struct row row = { .counts = zeros,
					 .place_index = (int)(each - places->list.at) };
		struct figure_source source = figure_source_of(report, &row);

		if (strcmp(each->name, place->name) == 0)
			figure = figure_of_heading(&source, &report->headings[heading]);
	}
	free(zeros);
	return figure;
}

static struct figure figure_in(struct report *report, const struct row *row,
			       const struct place *place, int heading)
{
	if (heading < 0)
		return (struct figure){ STATUS_NOT_COUNTED, .value = NAN };
	return row ? row->figures[heading] : absent_figure(report, place, heading);
}

static double time_ratio(const struct changes *changes)
{
	return changes->now->seconds / changes->before->seconds;
}

static struct figure_change compare_figure(const struct changes *changes,
					   const struct row_change *row, int heading)
{
	const struct heading *named = &changes->now->headings[heading];
	const struct place *place = row->either->place;
	struct figure now = figure_in(changes->now, row->now, place, heading);
	struct figure before = figure_in(changes->before, row->before, place,
					 headings_find(changes->before, named->name));
	bool total = named->column &&
		     (named->column->merge == MERGE_ADD || named->column->merge == MERGE_SUBTREE);
	double scale = total ? time_ratio(changes) : 1;

	return (struct figure_change){ now.value, before.value * scale,
				       now.doubt + before.doubt * scale,
				       MAX(now.status, before.status) };
}

static void add_causes(struct row_change *change, const struct row_waits *waits, bool now,
		       double scale)
{
	for (const struct row_cause *cause = waits->causes;
	     cause && cause < waits->causes + waits->len; cause++) {
		struct cause_change *found = NULL;

		vec_each(each, &change->causes)
			if (each->cause->reason == cause->reason &&
			    each->cause->whose == cause->whose &&
			    strcmp(each->cause->title, cause->title) == 0)
				found = each;
		if (!found) {
			found = vec_add(&change->causes);
			found->cause = cause;
		}
		*(now ? &found->now : &found->before) += (double)cause->wait * scale;
	}
}

static int by_cause_change(const void *left, const void *right)
{
	const struct cause_change *a = left, *b = right;

	return COMPARE(fabs(b->now - b->before), fabs(a->now - a->before))
		       ?: strcmp(a->cause->title, b->cause->title);
}

static double p99_of(struct report *report, struct row *row)
{
	const struct row_waits *waits = row ? row_waits(report, row) : NULL;

	return waits && waits->count ? (double)waits->p99 : NAN;
}

static void compare_causes(const struct changes *changes, struct row_change *row)
{
	row->p99_now = p99_of(changes->now, row->now);
	row->p99_before = p99_of(changes->before, row->before);
	if (row->now)
		add_causes(row, row_waits(changes->now, row->now), true, 1);
	if (row->before)
		add_causes(row, row_waits(changes->before, row->before), false,
			   time_ratio(changes));
	vec_sort(&row->causes, by_cause_change);
}

/* What cannot be compared comes last. */
static double size_of_change(const struct row_change *row, int key)
{
	return key < 0 ? 0 : fmax(fabs(row->figures[key].now - row->figures[key].before), -1);
}

static int by_change(const void *left, const void *right, void *key)
{
	const struct row_change *a = left, *b = right;

	return strverscmp(a->either->place->name, b->either->place->name)
		       ?: COMPARE(size_of_change(b, *(int *)key), size_of_change(a, *(int *)key))
				  ?: by_place_and_name(a, b);
}

static void apply_limit(struct changes *changes, size_t limit)
{
	size_t kept = 0, in_place = 0;
	const char *place = "";

	vec_each(row, &changes->rows) {
		in_place = strcmp(row->either->place->name, place) == 0 ? in_place + 1 : 1;
		place = row->either->place->name;
		if (in_place <= limit)
			changes->rows.at[kept++] = *row;
	}
	changes->hidden = changes->rows.len - kept;
	changes->rows.len = kept;
}

/* -1 to go by name. A figure of the causes is no heading, so the event nearest to it stands in. */
static int key_heading(const struct report *report)
{
	reason_set reasons = shape_reasons(&report->request.shape);
	int key = order_key(report);

	for (size_t i = 0; key < KEY_NAME && i < report->events; i++)
		if (report->headings[i].column->reasons == reasons &&
		    report->headings[i].column->missing != reasons)
			return (int)i;
	return key == KEY_NAME ? -1 : MAX(key, 0);
}

void changes_build(struct changes *changes, struct report *now, struct report *before, size_t limit,
		   bool with_causes)
{
	size_t headings = now->events + now->metrics;
	int key = key_heading(now);

	*changes = (struct changes){ now, before, key, .with_causes = with_causes };
	match_rows(changes);
	if (!changes->rows.len)
		return;
	vec_each(row, &changes->rows) {
		row->figures = report_alloc(now, headings, sizeof(*row->figures));
		for (size_t i = 0; i < headings; i++)
			row->figures[i] = compare_figure(changes, row, (int)i);
	}
	qsort_r(changes->rows.at, changes->rows.len, sizeof(struct row_change), by_change,
		&changes->key);
	apply_limit(changes, limit ?: SIZE_MAX);
	for (size_t i = 0; with_causes && i < changes->rows.len; i++)
		compare_causes(changes, &changes->rows.at[i]);
}

void changes_free(struct changes *changes)
{
	vec_each(row, &changes->rows)
		vec_free(&row->causes);
	vec_free(&changes->rows);
}
