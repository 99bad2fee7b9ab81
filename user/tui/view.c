#include "tui/view.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "tui/subject.h"

static bool has_counts(const struct columns *columns, const struct cell *cell)
{
	for (size_t i = 0; i < columns->len; i++) {
		if (columns->at[i].kind != COLUMN_CGROUP_FILE &&
		    (cell->counts[i].value || cell->counts[i].enabled))
			return true;
	}
	return false;
}

/*
 * The ancestors of what ran have cells for their files alone, which earn them no row in the list.
 */
static struct cgroup *to_owner(const void *context, const struct cell *cell)
{
	const struct report_request *request = context;
	struct cgroup *cgroup = cell->key.cgroup;

	if (subject_labels(request, cgroup)->value[LABEL_CONTAINER])
		return subject_owner(request, cgroup);
	return has_counts(request->feed->columns, cell) ? cgroup : NULL;
}

static void drop_report(struct view *view)
{
	view->lines.len = 0;
	report_free(&view->report);
	view->report = (struct report){ 0 };
	tally_free(view->tally);
	view->tally = NULL;
}

static void build_report(struct view *view)
{
	const struct tally *shown = timeline_shown(&view->timeline);
	struct shape *shape = &view->request.shape;

	drop_report(view);
	shape->flat = shape->own = !view->tree && !shape->grouped;
	shape->sort = view->sort ? view->sort->name : "name";
	view->tally = tally_new(shown->columns, view->places, shown->places.topology);
	if (shape->own)
		tally_regroup(view->tally, shown, to_owner, &view->request, NULL);
	else
		tally_merge(view->tally, shown);
	if (view->selected && view->keep_selected)
		tally_counts(view->tally, view->selected, view->selected_place.first_cpu);
	report_build(&view->report, &view->request, view->tally);
}

void view_init(struct view *view, const struct view_setup *setup)
{
	const char *sort = setup->request.shape.sort;
	struct shape *shape = &view->request.shape;

	*view = (struct view){ .request = setup->request,
			       .places = setup->places,
			       .tree = setup->tree,
			       .host = setup->host,
			       .stale = true };
	if (!shape->has_depth) {
		shape->has_depth = true;
		shape->depth = INT_MAX;
	}
	timeline_init(&view->timeline, setup->request.feed, setup->interval_ns, setup->grain_ns);
	build_report(view);
	fields_choose(&view->fields, &view->report, setup->request.plan, setup->asked);
	if (sort && strcasecmp(sort, "name") == 0)
		return;
	view->sort = view->fields.at;
	vec_each(field, &view->fields) {
		/* A rate such as page-faults/s has no field, and orders rows as its event does. */
		size_t len = strlen(field->name);

		if (sort && strncasecmp(sort, field->name, len) == 0 &&
		    (!sort[len] || strcasecmp(sort + len, "/s") == 0))
			view->sort = field;
	}
}

void view_free(struct view *view)
{
	drop_report(view);
	if (view->selected)
		cgroup_release(view->selected);
	timeline_free(&view->timeline);
	fields_free(&view->fields);
	pager_close(&view->pager);
	strings_free(&view->messages);
	vec_free(&view->folded);
	vec_free(&view->lines);
	free(view->notice);
}

char *view_row_name(const struct view *view, const struct row *row)
{
	char *const *labels = row->labels.value;

	if (!view->request.shape.own)
		return xstrdup(row->title);
	if (!labels[LABEL_KIND] || labels_equal(labels[LABEL_KIND], "cgroup"))
		return xstrdup(row->name);
	if (labels[LABEL_POD] && labels[LABEL_CONTAINER])
		return xasprintf("%s/%s", labels[LABEL_POD], labels[LABEL_CONTAINER]);
	return xstrdup(row->labels.title ? row->labels.title : row->cgroup->name);
}

static bool passes_filter(const struct view *view, const struct row *row)
{
	static const enum label searched[] = { LABEL_CONTAINER, LABEL_POD, LABEL_NAMESPACE,
					       LABEL_IMAGE, LABEL_UNIT };
	char *name;
	bool found;

	if (!view->filter[0] || strcasestr(row->name, view->filter))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(searched); i++) {
		const char *value = row->labels.value[searched[i]];

		if (value && strcasestr(value, view->filter))
			return true;
	}
	name = view_row_name(view, row);
	found = strcasestr(name, view->filter);
	free(name);
	return found;
}

/* Idle time is in the header, and [lost] is news only when it holds something. */
static bool is_noise(const struct view *view, const struct row *row)
{
	const struct cgroup_tree *tree = view->request.feed->tree;

	if (row->cgroup != tree->lost)
		return row->cgroup == tree->idle;
	for (size_t i = 0; i < view->report.events; i++) {
		if (row->figures[i].value > 0 &&
		    strcmp(view->report.headings[i].name, "duration_time") != 0)
			return false;
	}
	return true;
}

/* Goes from the last row to the first, so that a row which passes brings its ancestors along. */
static void filter_rows(struct view *view)
{
	size_t count = view->report.rows.len, first = count;
	uint64_t trunks = 0;
	int wanted = -1;

	vec_reserve(&view->lines, count + 1);
	for (size_t i = count; i-- > 0;) {
		const struct row *row = &view->report.rows.at[i];
		uint64_t bit = UINT64_C(1) << MIN(row->level, 63);

		if (row->level != wanted && (is_noise(view, row) || !passes_filter(view, row)))
			continue;
		wanted = row->level - 1;
		view->lines.at[--first] = (struct line){ .row = row, .trunks = trunks };
		trunks = (trunks & (bit - 1)) | bit;
	}
	view->lines.len = count - first;
	memmove(view->lines.at, view->lines.at + first, view->lines.len * sizeof(struct line));
}

static uint64_t *find_folded(const struct view *view, const struct row *row)
{
	vec_each(id, &view->folded) {
		if (row->cgroup && row->cgroup->id == *id)
			return id;
	}
	return NULL;
}

static void fold_lines(struct view *view)
{
	int folded_level = INT_MAX;
	size_t kept = 0;

	vec_each(line, &view->lines) {
		if (line->row->level > folded_level)
			continue;
		line->folded = line->row->has_children && find_folded(view, line->row);
		folded_level = line->folded ? line->row->level : INT_MAX;
		view->lines.at[kept++] = *line;
	}
	view->lines.len = kept;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct row *a = ((const struct line *)left)->row,
			 *b = ((const struct line *)right)->row;
	const struct view *view = context;
	int order;

	if (view->sort) {
		double x = a->figures[view->sort->figure].value,
		       y = b->figures[view->sort->figure].value;

		if (isnan(x) != isnan(y))
			return isnan(x) ? 1 : -1;
		order = (x < y) - (x > y);
	} else {
		char *x = view_row_name(view, a), *y = view_row_name(view, b);

		order = strverscmp(x, y);
		free(x);
		free(y);
	}
	if (!order)
		return (a > b) - (a < b);
	return view->request.shape.reverse ? -order : order;
}

/* A report goes place by place and sorts by path. A list mixes places, and shows other names. */
static void order_lines(struct view *view)
{
	const struct shape *shape = &view->request.shape;

	if ((shape->flat || shape->grouped) && (view->places != PLACE_ALL || !view->sort))
		qsort_r(view->lines.at, view->lines.len, sizeof(struct line), compare_lines, view);
}

/* The selection's own line if it has one, in its own place if it can, or else the first. */
static void find_cursor(struct view *view)
{
	bool found = false;

	view->cursor = 0;
	for (size_t i = 0; view->selected && i < view->lines.len; i++) {
		const struct row *row = view->lines.at[i].row;

		if (subject_has_row(&view->request, view->selected, row) &&
		    (!found || strcmp(row->place->name, view->selected_place.name) == 0)) {
			view->cursor = i;
			found = true;
		}
	}
	if (found) {
		view->keep_selected = true;
		view->selected_place = *view->lines.at[view->cursor].row->place;
	}
}

void view_update(struct view *view)
{
	if (!view->stale)
		return;
	view->stale = false;
	build_report(view);
	fields_notice(&view->fields, &view->report);
	if (view->report.seconds > 0)
		filter_rows(view);
	fold_lines(view);
	if (view->lines.len)
		order_lines(view);
	find_cursor(view);
}

const struct line *view_line(const struct view *view)
{
	return view->lines.len ? &view->lines.at[view->cursor] : NULL;
}

struct cgroup *view_subject(const struct view *view)
{
	const struct line *line = view_line(view);

	if (!line)
		return NULL;
	if (view->selected && subject_has_row(&view->request, view->selected, line->row))
		return view->selected;
	return subject_of_row(&view->request, line->row, view->tally);
}

void view_select(struct view *view, long line)
{
	struct cgroup *subject;

	if (!view->lines.len)
		return;
	view->cursor = MAX(MIN(line, (long)view->lines.len - 1), 0);
	subject = view_subject(view);
	if (view->selected)
		cgroup_release(view->selected);
	view->selected = subject ? cgroup_hold(subject) : NULL;
	view->selected_place = *view_line(view)->row->place;
	view->keep_selected = true;
}

void view_fold(struct view *view, bool fold)
{
	const struct line *line = view_line(view);
	uint64_t *id;

	if (!line || !line->row->cgroup)
		return;
	if (fold && (line->folded || !line->row->has_children)) {
		int level = line->row->level;

		while (level && line > view->lines.at && line->row->level >= level)
			line--;
		view_select(view, line - view->lines.at);
		return;
	}
	view_select(view, (long)view->cursor);
	id = find_folded(view, line->row);
	if (fold)
		vec_push(&view->folded, line->row->cgroup->id);
	else if (id)
		*id = view->folded.at[--view->folded.len];
	view->stale = true;
}

void view_notice(struct view *view, const char *text)
{
	free(view->notice);
	view->notice = text ? xstrdup(text) : NULL;
}

void view_message(void *context, const char *line)
{
	struct view *view = context;

	if (view->messages.len == MESSAGE_LIMIT) {
		free(view->messages.at[0]);
		memmove(view->messages.at, view->messages.at + 1,
			--view->messages.len * sizeof(char *));
	}
	strings_add(&view->messages, line);
	view_notice(view, line);
}
