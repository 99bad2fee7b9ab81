#include "top/view.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "rows/row_key.h"
#include "tally/task_tally.h"

static void drop_report(struct view *view)
{
	view->lines.len = 0;
	report_free(&view->report);
	tally_free(view->tally);
	view->tally = NULL;
}

static void build_report(struct view *view)
{
	const struct tally *shown = timeline_shown(&view->timeline);
	struct shape *shape = &view->request.shape;
	struct report_request request;

	drop_report(view);
	shape->flat = shape->own = !view->tree && !shape->grouped;
	shape->sort = view->sort ? view->sort->name : "name";
	view->tally = tally_new(shown->columns, timeline_places(&view->timeline, view->places),
				shown->places.topology);
	tally_merge(view->tally, shown);
	task_tally_merge(view->tally, shown);
	if (view->selected && view->keep_selected)
		tally_counts(view->tally, view->selected, view->selected_place.first_cpu);
	request = opened_request(&view->opened, &view->request, shown);
	request.steady = view->steady && !opened_is_open(&view->opened) ? &view->order : NULL;
	report_build(&view->report, &request, view->tally);
}

void view_init(struct view *view, const struct view_setup *setup)
{
	const char *sort = setup->request.shape.sort;
	struct shape *shape = &view->request.shape;

	*view = (struct view){ .request = setup->request,
			       .places = setup->places,
			       .tree = setup->tree,
			       .steady = setup->steady,
			       .host = setup->host,
			       .stale = true };
	view->request.lazy = true;
	if (!shape->has_depth) {
		shape->has_depth = true;
		shape->depth = INT_MAX;
	}
	timeline_init(&view->timeline, setup->request.feed, setup->interval_ns);
	build_report(view);
	fields_choose(&view->fields, &view->report, setup->asked);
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
	opened_close(&view->opened);
	steady_order_free(&view->order);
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

	if (!view->request.shape.own || row->task)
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

	if (row->task)
		return strcasestr(row->title, view->filter);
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
static bool is_noise(struct view *view, struct row *row)
{
	const struct cgroup_tree *tree = view->request.feed->tree;

	if (row->task || row->cgroup != tree->lost)
		return row->cgroup == tree->idle;
	report_fill(&view->report, row);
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
		struct row *row = &view->report.rows.at[i];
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
		if (isnan(a->key) != isnan(b->key))
			return isnan(a->key) ? 1 : -1;
		order = (a->key < b->key) - (a->key > b->key);
	} else {
		char *x = view_row_name(view, a), *y = view_row_name(view, b);

		order = view->request.shape.reverse ? strverscmp(y, x) : strverscmp(x, y);
		free(x);
		free(y);
	}
	return order ?: (a > b) - (a < b);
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

		if (row_has_anchor(&view->request, row, view->selected) &&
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

static void find_followed_task(struct view *view)
{
	view->cursor = 0;
	for (size_t i = 0; i < view->lines.len && !view->cursor; i++)
		if (opened_follows(&view->opened, view->lines.at[i].row))
			view->cursor = i;
}

void view_update(struct view *view)
{
	if (!view->stale)
		return;
	view->stale = false;
	build_report(view);
	if (view->report.seconds > 0)
		filter_rows(view);
	if (opened_is_open(&view->opened)) {
		find_followed_task(view);
		return;
	}
	fold_lines(view);
	if (view->lines.len)
		order_lines(view);
	find_cursor(view);
}

void view_scroll(struct view *view, int rows)
{
	size_t page = view->rows = rows, count = view->lines.len;

	view->scroll = MIN(MIN(view->scroll, view->cursor), count > page ? count - page : 0);
	if (view->cursor >= view->scroll + page)
		view->scroll = view->cursor - page + 1;
	for (size_t i = view->scroll; i < MIN(count, view->scroll + page); i++) {
		report_fill(&view->report, view->lines.at[i].row);
		fields_notice(&view->fields, view->lines.at[i].row);
	}
}

const struct line *view_line(const struct view *view)
{
	return view->lines.len ? &view->lines.at[view->cursor] : NULL;
}

struct cgroup *view_anchor(const struct view *view)
{
	const struct line *line = view_line(view);

	if (!line)
		return NULL;
	if (view->selected && row_has_anchor(&view->request, line->row, view->selected))
		return view->selected;
	return line->row->anchor;
}

void view_select(struct view *view, long line)
{
	struct cgroup *anchor;

	if (!view->lines.len)
		return;
	view->cursor = MAX(MIN(line, (long)view->lines.len - 1), 0);
	if (opened_is_open(&view->opened)) {
		opened_follow(&view->opened, view_line(view)->row);
		return;
	}
	anchor = view_anchor(view);
	if (view->selected)
		cgroup_release(view->selected);
	view->selected = anchor ? cgroup_hold(anchor) : NULL;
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

/* The filter that found the row would hide its processes, so each level starts without one. */
void view_open(struct view *view)
{
	const struct row *row = view_line(view)->row;

	if (opened_is_open(&view->opened)) {
		opened_show_threads(&view->opened, row);
	} else {
		view_select(view, (long)view->cursor);
		opened_open(&view->opened, &view->request, view->selected,
			    view_row_name(view, row));
		memcpy(view->outer_filter, view->filter, FILTER_SIZE);
		timeline_resume(&view->timeline);
		if (view->sort && view->sort->from_file)
			view->sort = view->fields.at;
	}
	view->filter[0] = '\0';
	view->stale = true;
}

void view_go_back(struct view *view)
{
	opened_go_back(&view->opened);
	view->filter[0] = '\0';
	if (!opened_is_open(&view->opened))
		memcpy(view->filter, view->outer_filter, FILTER_SIZE);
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
