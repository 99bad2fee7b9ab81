#include "rows/members.h"

#include <limits.h>

#include "base/clock.h"
#include "container/lasting_name.h"

const struct labels *member_labels(const struct report_request *request, struct cgroup *cgroup)
{
	/* This is called for every cell, and most need no look at the clock. */
	if (cgroup->labels && cgroup->labels->settled)
		return cgroup->labels;
	return namer_labels(request->feed->namer, cgroup, now_ns());
}

bool member_is_selected(const struct report_request *request, const struct cgroup *cgroup)
{
	return !request->selection || selection_covering(request->selection, cgroup);
}

static bool same_value(enum label by, const struct labels *a, const struct labels *b)
{
	return labels_equal(a->value[by], b->value[by]) &&
	       (!label_needs_namespace(by) || !a->value[by] ||
		labels_equal(a->value[LABEL_NAMESPACE], b->value[LABEL_NAMESPACE]));
}

/* The depth below which a selection or --depth leaves no rows; INT_MAX if there is none. */
static int last_depth(const struct report_request *request, const struct cgroup *cgroup)
{
	const struct shape *shape = &request->shape;
	const struct chosen *above =
		request->selection ? selection_covering(request->selection, cgroup) : NULL;

	if (above)
		return above->cgroup->depth + (shape->has_depth ? MIN(shape->depth, PATH_MAX) : 0);
	return shape->has_depth && !request->selection ? shape->depth : INT_MAX;
}

char *member_name(const struct report_request *request, struct cgroup *cgroup)
{
	for (int depth = last_depth(request, cgroup); cgroup->depth > depth;)
		cgroup = cgroup->parent;
	return lasting_name(member_labels(request, cgroup)) ?: xstrdup(cgroup->path);
}

bool member_passes_name_down(const struct report_request *request, struct cgroup *cgroup)
{
	return cgroup->depth >= last_depth(request, cgroup) ||
	       member_labels(request, cgroup)->value[LABEL_CONTAINER];
}

static bool same_name(const struct report_request *request, struct cgroup *a, struct cgroup *b)
{
	char *first = member_name(request, a), *second = member_name(request, b);
	bool same = strcmp(first, second) == 0;

	free(first);
	free(second);
	return same;
}

bool members_of_one_group(const struct report_request *request, struct cgroup *a, struct cgroup *b)
{
	if (request->shape.by_name)
		return same_name(request, a, b);
	return same_value(request->shape.group_by, member_labels(request, a),
			  member_labels(request, b));
}

bool member_is_wanted(const struct report_request *request, const struct cgroup *cgroup)
{
	const struct shape *shape = &request->shape;
	const struct chosen *above;

	if (!request->selection)
		return shape->grouped || !shape->has_depth || cgroup->depth <= shape->depth;
	above = selection_covering(request->selection, cgroup);
	if (!above || shape->grouped)
		return above;
	return cgroup->depth - above->cgroup->depth <= (shape->has_depth ? shape->depth : 0);
}

struct cgroup *member_owner(const struct report_request *request, struct cgroup *cgroup)
{
	const struct labels *labels = member_labels(request, cgroup);

	while (labels->value[LABEL_CONTAINER] && cgroup->parent &&
	       member_is_selected(request, cgroup->parent)) {
		const struct labels *above = member_labels(request, cgroup->parent);

		if (!same_value(LABEL_CONTAINER, labels, above) ||
		    !same_value(LABEL_CONTAINER_ID, labels, above))
			break;
		cgroup = cgroup->parent;
	}
	return cgroup;
}

bool row_covers(const struct report_request *request, struct cgroup *anchor, struct cgroup *cgroup)
{
	if (!cgroup_is_real(anchor) || !cgroup_is_real(cgroup))
		return anchor == cgroup;
	if (request->shape.grouped)
		return member_is_selected(request, cgroup) &&
		       members_of_one_group(request, anchor, cgroup);
	if (request->shape.own)
		return member_owner(request, cgroup) == anchor;
	while (cgroup->depth > anchor->depth)
		cgroup = cgroup->parent;
	return cgroup == anchor;
}

bool row_has_anchor(const struct report_request *request, const struct row *row,
		    struct cgroup *anchor)
{
	if (row->cgroup || !cgroup_is_real(anchor))
		return row->cgroup == anchor;
	return members_of_one_group(request, row->anchor, anchor);
}

void row_paths(const struct report_request *request, struct cgroup *anchor, struct strings *paths)
{
	cgroup_each(each, request->feed->tree)
		if (cgroup_is_real(each) && !each->removed_ns &&
		    row_covers(request, anchor, each) &&
		    !(each->parent && row_covers(request, anchor, each->parent)))
			strings_add(paths, each->path);
}
