#include "top/keys.h"

#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "render/figure.h"

enum { SCROLL_COLUMNS = 16, FAR = INT_MAX / 2 };

static const char key_help[] =
	"Up Down j k    move the selection; so do PgUp, PgDn, Home and End\n"
	"Left Right     sort by the next column, hidden ones too; so do < and >\n"
	"r              reverse the order\n"
	"/              filter by name, path, pod, namespace, image or unit\n"
	"Esc            clear the filter; then let the selection return to the top\n"
	"t              tree, with descendants added in, or list, with each count once\n"
	"- +            fold and unfold in the tree\n"
	"g              group by pod, namespace, unit, image or nothing\n"
	"a              places: all CPUs, or by socket, node, cache, core or CPU\n"
	"Enter          show or hide the details of the selected row\n"
	"o              open the selected row: its processes, and then their threads\n"
	"Backspace      back from threads or processes; so does Esc\n"
	"y              why: what holds the selected row back, and what to do\n"
	"p              profile the selected row\n"
	"Space          pause or resume\n"
	"[ ] { } ( )    with --from: back and forward by a step, a minute or an hour\n"
	"@  z           with --from: go to a time; show and step by a longer time\n"
	"w              warnings\n"
	"q              quit, or leave a page such as this one\n"
	"\n" MARK_SCALED " scaled from a part of the time   " MARK_PARTIAL
	" partial, or over 1% in doubt\n" MARK_NOT_COUNTED
	" not counted                      " MARK_NOT_SUPPORTED " cannot be had here\n"
	"\n";

static void open_page(struct view *view, const char *title,
		      void (*write)(const struct view *view, FILE *file))
{
	char *text = NULL;
	size_t len;
	FILE *file = open_memstream(&text, &len);

	if (!file)
		out_of_memory();
	write(view, file);
	fclose(file);
	pager_open(&view->pager, title, text, "");
	free(text);
}

static void write_help(const struct view *view, FILE *file)
{
	fputs(key_help, file);
	vec_each(field, &view->fields) {
		if (field_is_useful(field, PLACE_ALL))
			fprintf(file, "%-10s %s: %s\n", field->title, field->name,
				field->meaning ? field->meaning : "");
	}
}

static void write_warnings(const struct view *view, FILE *file)
{
	vec_each(message, &view->messages)
		fprintf(file, "%s\n", *message);
	if (!view->messages.len)
		fputs("There have been none.\n", file);
}

/* How many lines a key moves by, where `rows` make a page; 0 for other keys. */
static int movement(int input, int rows)
{
	switch (input) {
	case INPUT_UP:
	case 'k':
		return -1;
	case INPUT_DOWN:
	case 'j':
		return 1;
	case INPUT_PAGE_UP:
		return -rows;
	case INPUT_PAGE_DOWN:
		return rows;
	case INPUT_HOME:
		return -FAR;
	case INPUT_END:
		return FAR;
	default:
		return 0;
	}
}

static void press_in_pager(struct pager *pager, int input)
{
	long top = (long)pager->top + movement(input == ' ' ? INPUT_PAGE_DOWN : input, pager->rows);

	pager->top = top < 0 ? 0 : top > FAR ? FAR : (int)top;
	if (input == INPUT_LEFT || input == INPUT_RIGHT)
		pager->left += input == INPUT_LEFT ? -SCROLL_COLUMNS : SCROLL_COLUMNS;
	else if (input == 'q' || input == '?' || input == INPUT_ESCAPE || input == INPUT_ENTER)
		pager_close(pager);
}

/* Returns false once the line is finished. Escape empties it. */
static bool edit_line(char line[FILTER_SIZE], int input)
{
	size_t len = strlen(line);

	if (input == INPUT_ESCAPE) {
		len = 0;
	} else if (input == INPUT_BACKSPACE) {
		while (len && (line[--len] & 0xc0) == 0x80)
			;
	} else if (input >= ' ' && input < INPUT_UP && len + 1 < FILTER_SIZE) {
		line[len++] = (char)input;
	}
	line[len] = '\0';
	return input != INPUT_ESCAPE && input != INPUT_ENTER;
}

static void press_in_filter(struct view *view, int input)
{
	view->editing = edit_line(view->filter, input);
	view->stale = true;
}

/* A time of day is the latest such that the history can have. */
static void press_in_time(struct view *view, int input)
{
	struct timeline *timeline = &view->timeline;
	uint64_t now = clock_ns(CLOCK_REALTIME), from_ns;
	uint64_t latest_ns = timeline->feed->newest_ns ?: now;
	struct error err = { 0 };

	view->asking_time = edit_line(view->typed_time, input);
	if (view->asking_time || !view->typed_time[0])
		return;
	if (parse_wall_time(view->typed_time, now, latest_ns, &from_ns))
		view_notice(view,
			    "that is no time; type one such as 03:10, 2026-03-01 03:10 or 2h ago");
	else if (timeline_go(timeline, (struct window){ from_ns, from_ns + timeline->window_ns },
			     &err))
		view_notice(view, err.text);
	view->typed_time[0] = '\0';
	view->stale = true;
}

static void escape(struct view *view)
{
	if (!view->filter[0] && view->selected) {
		cgroup_release(view->selected);
		view->selected = NULL;
	}
	view->filter[0] = '\0';
}

/* The name stands to the left of the first field, and the ends wrap around. */
static void move_sort(struct view *view, bool right)
{
	size_t count = view->fields.len + 1, at = view->sort ? view->sort - view->fields.at + 1 : 0;

	do
		at = (at + (right ? 1 : count - 1)) % count;
	while (at && !field_is_useful(&view->fields.at[at - 1], view_field_places(view)));
	view->sort = at ? &view->fields.at[at - 1] : NULL;
	view->request.shape.reverse = false;
}

static void next_grouping(struct shape *shape)
{
	static const enum label cycle[] = { LABEL_POD, LABEL_NAMESPACE, LABEL_UNIT, LABEL_IMAGE };
	size_t next = 0;

	while (shape->grouped && next < ARRAY_SIZE(cycle) && cycle[next++] != shape->group_by)
		;
	shape->grouped = next < ARRAY_SIZE(cycle);
	if (shape->grouped)
		shape->group_by = cycle[next];
}

static size_t count_places(enum place_kind kind, const struct topology *topology)
{
	struct places places;
	size_t count;

	places_init(&places, kind, topology);
	cpuset_each(cpu, &topology->online)
		places_of_cpu(&places, cpu);
	count = places.list.len;
	places_free(&places);
	return count;
}

/* From coarse to fine, past the kinds that divide this machine as the one before does. */
static void next_places(struct view *view)
{
	static const enum place_kind cycle[] = {
		PLACE_ALL,   PLACE_SOCKET,  PLACE_DIE,	PLACE_NODE,
		PLACE_CACHE, PLACE_CLUSTER, PLACE_CORE, PLACE_CPU
	};
	const struct topology *topology = view->request.feed->topology;
	size_t now = count_places(view->places, topology), at = 0;

	while (cycle[at] != view->places)
		at++;
	do
		at = (at + 1) % ARRAY_SIZE(cycle);
	while (cycle[at] != PLACE_ALL && cycle[at] != PLACE_SOCKET && cycle[at] != PLACE_CPU &&
	       count_places(cycle[at], topology) <= now);
	view->places = cycle[at];
	if (view->sort && !field_is_useful(view->sort, view->places))
		view->sort = view->fields.at;
}

static void step(struct view *view, int input)
{
	uint64_t ns = strchr("()", input) ? NS_PER_HOUR : strchr("{}", input) ? NS_PER_MINUTE : 0;
	struct error err = { 0 };

	if (input == 'z' ? timeline_widen(&view->timeline, &err)
			 : timeline_step(&view->timeline, strchr("[{(", input), ns, &err))
		view_notice(view, err.text);
}

/* Returns whether the key is one of those after which the lines are built again. */
static bool press_to_reshape(struct view *view, int input)
{
	switch (input) {
	case INPUT_LEFT:
	case INPUT_RIGHT:
	case '<':
	case '>':
		move_sort(view, input == INPUT_RIGHT || input == '>');
		return true;
	case 'r':
		view->request.shape.reverse = !view->request.shape.reverse;
		return true;
	case INPUT_ESCAPE:
		escape(view);
		return true;
	case 't':
		view->tree = !view->tree || view->request.shape.grouped;
		view->request.shape.grouped = view->keep_selected = false;
		return true;
	case 'g':
		next_grouping(&view->request.shape);
		view->keep_selected = false;
		return true;
	case 'a':
		next_places(view);
		view->keep_selected = false;
		return true;
	case ' ':
		if (view->timeline.held)
			timeline_resume(&view->timeline);
		else
			timeline_pause(&view->timeline);
		return true;
	case '[':
	case ']':
	case '{':
	case '}':
	case '(':
	case ')':
	case 'z':
		step(view, input);
		return true;
	default:
		return false;
	}
}

static enum action open_line(struct view *view)
{
	const struct line *line = view_line(view);
	bool was_open = opened_is_open(&view->opened);

	if (!line || view->opened.level == TASKS_THREADS)
		return ACTION_NONE;
	if (view->request.feed->recall)
		view_notice(view,
			    "a collector keeps cgroups only; run top as root, without --from");
	else if (!cgroup_is_real(line->row->anchor))
		view_notice(view, "this row has no processes");
	else
		view_open(view);
	return was_open == opened_is_open(&view->opened) ? ACTION_NONE : ACTION_SPLIT;
}

/* Returns whether the key means something else while a row is open. */
static bool press_in_opened(struct view *view, int input)
{
	if (input == INPUT_BACKSPACE || (input == INPUT_ESCAPE && !view->filter[0]))
		view_go_back(view);
	else if (input < INPUT_UP && strchr("tg-+=\n", input))
		view_notice(view, "that key is for cgroups: Backspace returns to them");
	else
		return false;
	return true;
}

static enum action press_in_table(struct view *view, int input)
{
	if (opened_is_open(&view->opened) && press_in_opened(view, input))
		return opened_is_open(&view->opened) ? ACTION_NONE : ACTION_SPLIT;
	switch (input) {
	case 'o':
		return open_line(view);
	case 'q':
		return ACTION_QUIT;
	case 'p':
		return view_line(view) ? ACTION_PROFILE : ACTION_NONE;
	case 'y':
		return view_line(view) ? ACTION_WHY : ACTION_NONE;
	case '/':
		view->editing = true;
		break;
	case '@':
		view->asking_time = true;
		break;
	case '-':
	case '+':
	case '=':
		if (view->tree && !view->request.shape.grouped)
			view_fold(view, input == '-');
		else
			view_notice(view, "only the tree folds: press t");
		break;
	case INPUT_ENTER:
		view->flip_detail = !view->flip_detail;
		break;
	case '?':
	case 'h':
		open_page(view, "Keys and columns", write_help);
		break;
	case 'w':
		open_page(view, "Warnings", write_warnings);
		break;
	default:
		view->stale |= press_to_reshape(view, input);
	}
	return ACTION_NONE;
}

enum action keys_press(struct view *view, int input)
{
	int lines = movement(input, view->rows);

	if (input == INPUT_OTHER)
		return ACTION_NONE;
	view_notice(view, NULL);
	if (view->pager.title) {
		press_in_pager(&view->pager, input);
		return ACTION_NONE;
	}
	if (view->asking_time) {
		press_in_time(view, input);
		return ACTION_NONE;
	}
	if (view->editing && !(lines && input >= INPUT_UP)) {
		press_in_filter(view, input);
		return ACTION_NONE;
	}
	view_update(view);
	if (!lines)
		return press_in_table(view, input);
	view->editing = false;
	view_select(view, (long)view->cursor + lines);
	return ACTION_NONE;
}
