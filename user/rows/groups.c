#include "rows/groups.h"

#include "rows/members.h"

/* A digit, and then the group's title. */
static char *key_of(const struct report_request *request, struct cgroup *cgroup)
{
	const struct labels *labels = member_labels(request, cgroup);
	enum label by = request->shape.group_by;
	const char *value = labels->value[by], *space = labels->value[LABEL_NAMESPACE];
	bool spaced = value && space && label_needs_namespace(by);
	char *name = request->shape.by_name ? member_name(request, cgroup) : NULL;
	/* The digit tells a missing label from one that is spelled the same. */
	char *key = name ? xasprintf("0%s", name)
			 : xasprintf("%d%s%s%s", !value, spaced ? space : "", spaced ? "/" : "",
				     value ?: "(none)");

	free(name);
	return key;
}

static struct group *find(struct report *report, struct cgroup *cgroup, bool add)
{
	char *key = key_of(&report->request, cgroup);
	struct group *group;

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
	return find(report, cgroup, true);
}

/* Over the whole tree, because members that did not run still hold memory. */
void groups_find_subtrees(struct report *report)
{
	const struct report_request *request = &report->request;

	cgroup_each(cgroup, request->feed->tree) {
		bool inner = cgroup->parent && member_is_selected(request, cgroup->parent);
		struct group *group;

		if (!cgroup_is_real(cgroup) || !member_is_selected(request, cgroup) ||
		    (inner && members_of_one_group(request, cgroup, cgroup->parent)))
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
