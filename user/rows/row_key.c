#include "rows/row_key.h"

#include "container/lasting_name.h"
#include "rows/members.h"

/* What the cgroups of one row have in common: a cgroup, or else a group's name. */
struct identity {
	struct cgroup *cgroup;
	const char *space, *name; /* either may be NULL */
	char *owned;
};

static bool in_one_container(const struct labels *a, const struct labels *b)
{
	return a->value[LABEL_CONTAINER] &&
	       labels_equal(a->value[LABEL_CONTAINER], b->value[LABEL_CONTAINER]) &&
	       labels_equal(a->value[LABEL_CONTAINER_ID], b->value[LABEL_CONTAINER_ID]);
}

/* by_name goes by what restarts and deploys do not change, and by no deeper a cgroup than shows. */
static struct identity identity_of(const struct report_request *request, struct cgroup *cgroup)
{
	const struct shape *shape = &request->shape;
	const struct labels *labels;
	const char *value;

	if (!cgroup_is_real(cgroup) || shape_is_tree(shape))
		return (struct identity){ .cgroup = cgroup };
	if (shape->by_name) {
		char *name;

		for (int depth = member_last_depth(request, cgroup); cgroup->depth > depth;)
			cgroup = cgroup->parent;
		name = lasting_name(member_labels(request, cgroup));
		return (struct identity){ .name = name ?: cgroup->path, .owned = name };
	}
	labels = member_labels(request, cgroup);
	value = labels->value[shape->group_by];
	if (shape->grouped && value && label_needs_namespace(shape->group_by))
		return (struct identity){ .space = labels->value[LABEL_NAMESPACE], .name = value };
	if (shape->grouped)
		return (struct identity){ .name = value };
	while (cgroup->parent && member_is_selected(request, cgroup->parent) &&
	       in_one_container(labels, member_labels(request, cgroup->parent)))
		cgroup = cgroup->parent;
	return (struct identity){ .cgroup = cgroup };
}

static bool in_one_row(const struct report_request *request, struct cgroup *a, struct cgroup *b)
{
	struct identity x = identity_of(request, a), y = identity_of(request, b);
	bool same = x.cgroup == y.cgroup && labels_equal(x.space, y.space) &&
		    labels_equal(x.name, y.name);

	free(x.owned);
	free(y.owned);
	return same;
}

/* The key's digit tells a missing label from one that is spelled the same. */
static struct group *find(struct report *report, struct cgroup *cgroup, bool add)
{
	struct identity id = identity_of(&report->request, cgroup);
	struct group *group;
	char *key;

	if (id.cgroup)
		return NULL;
	key = xasprintf("%d%s%s%s", !id.name, id.space ?: "", id.space ? "/" : "",
			id.name ?: "(none)");
	free(id.owned);
	HASH_FIND_STR(report->groups, key, group);
	if (group || !add) {
		free(key);
		return group;
	}
	group = xcalloc(1, sizeof(*group));
	*group = (struct group){ .key = key, .title = key + 1, .anchor = cgroup };
	HASH_ADD_STR(report->groups, key, group);
	return group;
}

struct group *group_of(struct report *report, struct cgroup *cgroup)
{
	return report->request.shape.grouped ? find(report, cgroup, true) : NULL;
}

struct cgroup *row_key(struct report *report, struct cgroup *cgroup)
{
	const struct report_request *request = &report->request;
	const struct group *group;

	if (request->only && row_covers(request, request->only, cgroup))
		cgroup = request->only;
	group = group_of(report, cgroup);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only a group's identity owns anything */
	return group ? group->anchor : identity_of(request, cgroup).cgroup;
}

bool row_covers(const struct report_request *request, struct cgroup *anchor, struct cgroup *cgroup)
{
	if (!cgroup_is_real(anchor) || !cgroup_is_real(cgroup))
		return anchor == cgroup;
	if (!shape_is_tree(&request->shape))
		return member_is_selected(request, cgroup) && in_one_row(request, anchor, cgroup);
	while (cgroup->depth > anchor->depth)
		cgroup = cgroup->parent;
	return cgroup == anchor;
}

/* In a flat row they do if they inherit what it goes by. */
bool row_covers_subtree(const struct report_request *request, struct cgroup *anchor,
			struct cgroup *cgroup)
{
	const struct shape *shape = &request->shape;
	enum label label = shape->grouped && !shape->by_name ? shape->group_by : LABEL_CONTAINER;

	return row_covers(request, anchor, cgroup) &&
	       (shape_is_tree(shape) ||
		(shape->by_name && cgroup->depth >= member_last_depth(request, cgroup)) ||
		(label != LABEL_KIND && member_labels(request, cgroup)->value[label]));
}

bool row_has_anchor(const struct report_request *request, const struct row *row,
		    struct cgroup *anchor)
{
	return row->cgroup ? row->cgroup == anchor : in_one_row(request, row->anchor, anchor);
}

void row_paths(const struct report_request *request, struct cgroup *anchor, struct strings *paths)
{
	cgroup_each(each, request->feed->tree)
		if (cgroup_is_real(each) && !each->removed_ns &&
		    row_covers(request, anchor, each) &&
		    !(each->parent && row_covers(request, anchor, each->parent)))
			strings_add(paths, each->path);
}

/* Over the whole tree, because members that did not run still hold memory. */
void groups_find_subtrees(struct report *report)
{
	const struct report_request *request = &report->request;

	cgroup_each(cgroup, request->feed->tree) {
		bool inner = cgroup->parent && member_is_selected(request, cgroup->parent);
		struct group *group;

		if (!cgroup_is_real(cgroup) || !member_is_selected(request, cgroup) ||
		    (inner && in_one_row(request, cgroup, cgroup->parent)))
			continue;
		if ((group = find(report, cgroup, false)))
			vec_push(&group->tops, cgroup);
		if (inner && (group = find(report, cgroup->parent, false)))
			vec_push(&group->holes, cgroup);
	}
}

static void group_free(struct group *group)
{
	vec_free(&group->tops);
	vec_free(&group->holes);
	free(group->key);
	free(group);
}

void groups_free(struct report *report)
{
	hash_release(report->groups, group_free);
}
