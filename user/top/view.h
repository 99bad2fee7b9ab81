/* The state of the live view, and the lines that follow from it. Nothing here knows a terminal. */
#pragma once

#include "rows/steady.h"
#include "top/opened.h"
#include "top/pager.h"
#include "top/timeline.h"

enum { FILTER_SIZE = 128, MESSAGE_LIMIT = 500 };

/* A row of the report that is not filtered out or folded away. */
struct line {
	struct row *row; /* it has figures once it has been on the page */
	uint64_t trunks; /* bit n: a later line continues level n of the tree */
	bool folded;
};

struct view_setup {
	struct report_request request;
	const struct plan_request *asked;
	enum place_kind places;
	uint64_t interval_ns;
	bool tree;
	bool steady;	  /* rows with close sort keys keep their order */
	const char *host; /* borrowed */
};

struct view {
	/* What the keys change. Whoever does so, or uses the feed, sets `stale`. */
	struct timeline timeline;
	struct report_request request;
	enum place_kind places;
	bool tree;		  /* or else a list, unless the rows are grouped */
	const struct field *sort; /* NULL for the name */
	char filter[FILTER_SIZE];
	bool editing;	  /* keys go to the filter */
	bool asking_time; /* keys go to typed_time */
	char typed_time[FILTER_SIZE];
	bool flip_detail; /* the pane is shown in a tall window, unless this is set, and the reverse
			   */
	VEC(uint64_t) folded; /* cgroup ids */
	struct opened opened;
	char outer_filter[FILTER_SIZE]; /* of the table, while a row is open */
	struct pager pager;
	char *notice; /* in place of the hints, until the next key */
	struct strings messages;
	const char *host;
	bool disconnected; /* the feed has failed, and what is shown is its last */

	/* The selection is the first line until the user moves it, and then a cgroup in a place. */
	struct cgroup *selected; /* held */
	struct place selected_place;
	bool keep_selected; /* it has had a row in this layout, so it keeps one when it goes idle */

	/* What view_update() makes of that. */
	bool stale;
	bool steady;
	struct steady_order order;
	struct tally *tally;
	struct report report;
	struct fields fields;
	VEC(struct line) lines;
	size_t cursor;

	/* As last drawn. */
	size_t scroll;
	int rows;
};

/* The request's sort key has passed report_check(). Free the view before the feed. */
void view_init(struct view *view, const struct view_setup *setup);
void view_free(struct view *view);

/* Builds the lines again if they are stale. They are valid until the feed is next used. */
void view_update(struct view *view);

/* Scrolls a page of this many lines to the cursor, and gives those lines their figures. */
void view_scroll(struct view *view, int rows);

/* Moves the cursor to a line, or to the nearest that there is, and follows it from now on. */
void view_select(struct view *view, long line);

/* The line under the cursor and the cgroup that it is known by; NULL if there is none. */
const struct line *view_line(const struct view *view);
struct cgroup *view_anchor(const struct view *view);

/* Folds or unfolds the line under the cursor. Folding a leaf moves to its parent. */
void view_fold(struct view *view, bool fold);

/* For choosing fields. Cgroup files say nothing of one task, as they say nothing of one CPU. */
static inline enum place_kind view_field_places(const struct view *view)
{
	return opened_is_open(&view->opened) ? PLACE_CPU : view->places;
}

/* Opens the line under the cursor: a row shows its processes, and a process its threads. */
void view_open(struct view *view);

/* Undoes that, by one level. */
void view_go_back(struct view *view);

/* What a row is called in this layout; untrusted. The caller frees it. */
char *view_row_name(const struct view *view, const struct row *row);

void view_notice(struct view *view, const char *text);

/* Keeps a line for the page of warnings, and shows it. It fits log_redirect(). */
void view_message(void *context, const char *line);
