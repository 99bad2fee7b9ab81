#include "serve/admission.h"

#include "base/clock.h"
#include "base/log.h"
#include "rows/members.h"
#include "rows/subtrees.h"

#define WARN_EVERY_NS (600 * NS_PER_SEC)

/* What a row has to export, from least to most. */
enum substance { NOTHING, LEVELS, COUNTS };

struct newcomer {
	struct row *row;
	enum substance substance;
};

struct admission {
	struct totals *totals;
	const struct report_request *request;
	struct report *report;
	const size_t *places;
	uint64_t now;
	size_t room; /* the number of open places that the cap allows */
	char *group; /* the last name that name_of() made */
	VEC(struct newcomer) newcomers;
	VEC(struct series *) gone, asleep; /* in each, the first to be evicted is last */
};

/* Valid until the next call. */
static const char *name_of(struct admission *admission, struct cgroup *cgroup)
{
	const struct report_request *request = admission->request;

	if (!request->shape.grouped)
		return cgroup->path;
	free(admission->group);
	admission->group =
		series_spell_group(namer_labels(request->feed->namer, cgroup, admission->now),
				   request->shape.group_by);
	return admission->group;
}

static struct series *find_series(struct admission *admission, struct cgroup *cgroup)
{
	const char *name = name_of(admission, cgroup);
	struct series *series;

	HASH_FIND_STR(admission->totals->series, name, series);
	return series;
}

static void close_series(struct totals *totals, struct series *series)
{
	totals->open_places -= series->open_places;
	HASH_DEL(totals->series, series); /* NOLINT(clang-analyzer-*): it misreads uthash */
	series_free(series);
}

/*
 * When a name turns up late the old series ends and the new one has the whole total, which rate()
 * takes as its baseline. A path that is made again keeps its labels until the new ones are known,
 * so that a restart does not flap between two series.
 */
static void label_series(const struct admission *admission, struct series *series,
			 struct cgroup *cgroup)
{
	const struct report_request *request = admission->request;
	const struct labels *labels;

	if (request->shape.grouped) {
		if (!series->labels)
			series_label_group(series);
		return;
	}
	labels = namer_labels(request->feed->namer, cgroup, admission->now);
	if (series->named_id == cgroup->id && series->named_version == labels->version + 1)
		return;
	if (labels->settled || !series->named_id)
		series_label_cgroup(series, labels,
				    admission->totals->setup.schemas & SCHEMA_CADVISOR);
	if (labels->settled) {
		series->named_id = cgroup->id;
		series->named_version = labels->version + 1;
	}
}

static void renew(struct series *series, const struct cgroup *cgroup)
{
	series->gone_ns = 0;
	if (!cgroup->removed_ns)
		series->id = cgroup->id;
}

static enum substance substance_of(const struct admission *admission, struct row *row)
{
	const struct totals *totals = admission->totals;
	const struct columns *columns = &admission->request->plan->columns;
	const struct count *counts = row_counts(admission->report, row);
	bool levels = totals->setup.schemas & SCHEMA_CGPERF && !row->anchor->removed_ns;
	enum substance most = NOTHING;

	for (size_t i = 0; i < columns->len; i++) {
		bool gauge = column_is_gauge(&columns->at[i]);

		if (columns->at[i].kind != COLUMN_CGROUP_FILE) {
			if (counts[i].value || counts[i].enabled)
				return COUNTS;
		} else if (totals->columns[i].exported && totals->setup.places == PLACE_ALL) {
			if (column_is_growth(&columns->at[i]) && counts[i].value)
				return COUNTS;
			if (gauge && levels && counts[i].running)
				most = LEVELS;
		}
	}
	return most;
}

/* The host, and what was selected by itself, have series even while they are idle. */
static bool is_permanent(const struct admission *admission, const struct row *row)
{
	const struct selection *selection = admission->request->selection;
	const struct chosen *above = selection ? selection_covering(selection, row->anchor) : NULL;

	if (row->anchor->removed_ns)
		return false;
	return above ? !row->cgroup || above->cgroup == row->cgroup
		     : row->cgroup && !row->cgroup->parent;
}

static void add_row(const struct admission *admission, struct series *series, struct row *row)
{
	reason_set reasons = totals_reasons(admission->totals);

	series->counted = series->counted || substance_of(admission, row) == COUNTS;
	series_add(series, admission->places[row->place_index], row_counts(admission->report, row),
		   &admission->request->plan->columns);
	if (reasons)
		series_add_waits(series, admission->places[row->place_index],
				 row_waits_for(admission->report, row, reasons),
				 admission->report->seconds);
}

static void offer(struct admission *admission, struct row *row)
{
	struct cgroup *cgroup = row->anchor;
	enum substance substance;
	struct series *series;

	if (!cgroup_is_real(cgroup)) {
		add_row(admission, admission->totals->fixed[CGROUP_ID_IDLE - cgroup->id], row);
		return;
	}
	if (cgroup->removed_ns && !row->active)
		return;
	series = find_series(admission, cgroup);
	if (series)
		renew(series, cgroup);
	if (series && series_is_open(series, admission->places[row->place_index])) {
		add_row(admission, series, row);
		return;
	}
	substance = substance_of(admission, row);
	if (substance || is_permanent(admission, row))
		vec_push(&admission->newcomers, (struct newcomer){ row, substance });
}

/* Finds the series whose cgroups are gone. Returns whether any of them is due to expire. */
static bool check_series(struct admission *admission)
{
	bool due = false;

	series_each(series, admission->totals) {
		struct cgroup *cgroup =
			cgroup_tree_find(admission->request->feed->tree, series->id);
		bool its_own = cgroup && strcmp(name_of(admission, cgroup), series->name) == 0;

		if (its_own)
			label_series(admission, series, cgroup);
		if (its_own && !cgroup->removed_ns)
			continue;
		if (!series->gone_ns)
			series->gone_ns = admission->now;
		due |= admission->now - series->gone_ns > admission->totals->setup.linger_ns;
	}
	return due;
}

/* A cgroup may have taken over a name without running since. Its totals must not start again. */
static void find_successors(struct admission *admission)
{
	cgroup_each(cgroup, admission->request->feed->tree) {
		struct series *series;

		if (cgroup->removed_ns || !cgroup_is_real(cgroup) ||
		    !member_is_wanted(admission->request, cgroup))
			continue;
		series = find_series(admission, cgroup);
		if (series)
			renew(series, cgroup);
	}
}

/* Of two that went at once, the longer name may be the child, and so goes first. */
static int by_eviction_order(const void *left, const void *right)
{
	const struct series *a = *(struct series *const *)left;
	const struct series *b = *(struct series *const *)right;

	if (a->gone_ns != b->gone_ns)
		return a->gone_ns < b->gone_ns ? 1 : -1;
	return (int)strlen(a->name) - (int)strlen(b->name);
}

static void expire(struct admission *admission)
{
	struct series *series, *next;

	if (check_series(admission))
		find_successors(admission);
	HASH_ITER(hh, admission->totals->series, series, next) {
		if (series->gone_ns &&
		    admission->now - series->gone_ns > admission->totals->setup.linger_ns)
			close_series(admission->totals, series);
		else if (series->gone_ns)
			vec_push(&admission->gone, series);
		else if (!series->counted)
			vec_push(&admission->asleep, series);
	}
	vec_sort(&admission->gone, by_eviction_order);
}

static bool has_room(const struct admission *admission, size_t more)
{
	return admission->totals->open_places + more <= admission->room;
}

/*
 * Closes lingering series until `more` places fit, and then, if they are for counts, the series
 * that have none. Returns whether they fit.
 */
static bool make_room(struct admission *admission, size_t more, enum substance substance)
{
	while (!has_room(admission, more) && admission->gone.len)
		close_series(admission->totals, admission->gone.at[--admission->gone.len]);
	while (!has_room(admission, more) && admission->asleep.len && substance == COUNTS) {
		struct series *series = admission->asleep.at[--admission->asleep.len];

		if (!series->counted)
			close_series(admission->totals, series);
	}
	return has_room(admission, more);
}

/* The cap may have been lowered, or an event may have gained a coverage series. */
static void close_excess(struct admission *admission)
{
	struct totals *totals = admission->totals;

	while (!make_room(admission, 0, COUNTS))
		close_series(totals,
			     ELMT_FROM_HH(totals->series->hh.tbl, totals->series->hh.tbl->tail));
}

/* The series of its ancestors include these counts already. Without one, [folded] takes them. */
static void fold(struct admission *admission, struct row *row, const char *why)
{
	const struct cgroup *parent = row->cgroup ? row->cgroup->parent : NULL;
	bool orphan = !parent || !member_is_selected(admission->request, parent);
	struct totals *totals = admission->totals;

	if (!row->active)
		return;
	if (orphan)
		add_row(admission, totals->fixed[TOTALS_FOLDED], row);
	totals->folds++;
	if (totals->warned_ns && admission->now - totals->warned_ns < WARN_EVERY_NS)
		return;
	totals->warned_ns = admission->now;
	log_warn("%s: %.200s is folded into %s; cgperf_folds_total counts such cases", why,
		 row->anchor->path, orphan ? "[folded]" : "its parent");
}

/* Returns NULL if its labels are too long. */
static struct series *open_series(struct admission *admission, struct cgroup *cgroup)
{
	struct series *series =
		series_new(name_of(admission, cgroup), ++admission->totals->serials);

	series->id = cgroup->id;
	series->gone_ns = cgroup->removed_ns ? admission->now : 0;
	label_series(admission, series, cgroup);
	if (!series->labels) {
		series_free(series);
		return NULL;
	}
	HASH_ADD_KEYPTR(hh, admission->totals->series, series->name, strlen(series->name), series);
	return series;
}

static void admit(struct admission *admission, struct row *row, enum substance substance)
{
	struct series *series = find_series(admission, row->anchor);
	struct totals *totals = admission->totals;

	if (!series || !series_is_open(series, admission->places[row->place_index])) {
		/* A removed cgroup never evicts a series, so short jobs cannot push out containers.
		 */
		if (row->anchor->removed_ns ? !has_room(admission, 1)
					    : !make_room(admission, 1, substance)) {
			fold(admission, row, "--max-series is reached");
			return;
		}
		/* Making room may have closed the very series that was found above. */
		series = find_series(admission, row->anchor) ?: open_series(admission, row->anchor);
		if (!series) {
			fold(admission, row, "its labels are too long");
			return;
		}
		totals->open_places++;
	}
	add_row(admission, series, row);
}

/* Existing cgroups before removed ones, those with counts first, and parents before children. */
static int by_priority(const void *left, const void *right)
{
	const struct newcomer *x = left, *y = right;
	const struct cgroup *a = x->row->anchor, *b = y->row->anchor;

	if (!a->removed_ns != !b->removed_ns)
		return a->removed_ns ? 1 : -1;
	if ((x->substance == COUNTS) != (y->substance == COUNTS))
		return x->substance == COUNTS ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth - b->depth;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

/* A table never shrinks, so after a burst the series move to a new one, in their order. */
static void shrink_table(struct totals *totals)
{
	enum { MOST_BUCKETS_EACH = 32, FEW_BUCKETS = 1024 };
	struct series *series = totals->series, *next;

	if (!series ||
	    series->hh.tbl->num_buckets <= FEW_BUCKETS + MOST_BUCKETS_EACH * HASH_COUNT(series))
		return;
	HASH_CLEAR(hh, totals->series);
	for (; series; series = next) {
		next = series->hh.next;
		HASH_ADD_KEYPTR(hh, totals->series, series->name, strlen(series->name), series);
	}
}

void admission_run(struct totals *totals, struct report *report, const size_t *places, uint64_t now)
{
	struct admission admission = {
		totals, &totals->setup.rows,
		report, places,
		now,	.room = totals->setup.max_series / (totals_series_per_place(totals) ?: 1)
	};

	vec_each(row, &report->rows)
		offer(&admission, row);
	expire(&admission);
	close_excess(&admission);
	vec_sort(&admission.newcomers, by_priority);
	vec_each(each, &admission.newcomers)
		admit(&admission, each->row, each->substance);
	shrink_table(totals);

	vec_free(&admission.newcomers);
	vec_free(&admission.gone);
	vec_free(&admission.asleep);
	free(admission.group);
}

void admission_drop_unwanted(struct totals *totals)
{
	const struct report_request *request = &totals->setup.rows;
	struct series *series, *next;

	if (request->selection)
		selection_update(request->selection, 0);
	HASH_ITER(hh, totals->series, series, next) {
		struct cgroup *cgroup = cgroup_tree_find(request->feed->tree, series->id);

		if (cgroup && !member_is_wanted(request, cgroup))
			close_series(totals, series);
	}
}
