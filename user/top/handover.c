#include "top/handover.h"

#define SWAP(a, b)                     \
	do {                           \
		typeof(a) swapped = a; \
		(a) = b;               \
		(b) = swapped;         \
	} while (0)

/* The columns may be others, so one that is gone leaves the default. */
static void take_sort(struct view *view, const struct view *old)
{
	if (!old->sort)
		view->sort = NULL;
	vec_each(field, &view->fields)
		if (old->sort && strcmp(field->name, old->sort->name) == 0)
			view->sort = field;
}

static void take_selection(struct view *view, const struct view *old)
{
	struct cgroup *found = NULL;

	cgroup_each(cgroup, view->request.feed->tree)
		if (old->selected && strcmp(cgroup->path, old->selected->path) == 0)
			found = cgroup;
	view->selected = found ? cgroup_hold(found) : NULL;
	view->selected_place = old->selected_place;
}

void view_take_over(struct view *view, struct view *old)
{
	view->request.shape = old->request.shape;
	view->places = old->places;
	view->tree = old->tree;
	view->editing = old->editing;
	view->asking_time = old->asking_time;
	view->flip_detail = old->flip_detail;
	view->scroll = old->scroll;
	view->rows = old->rows;
	memcpy(view->filter, old->filter, sizeof(view->filter));
	memcpy(view->typed_time, old->typed_time, sizeof(view->typed_time));
	SWAP(view->folded, old->folded);
	SWAP(view->pager, old->pager);
	SWAP(view->messages, old->messages);
	take_sort(view, old);
	take_selection(view, old);
	view->stale = true;
}
