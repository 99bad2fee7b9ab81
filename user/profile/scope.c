#include "profile/scope.h"

static bool awaits_name(const struct cgroup *cgroup)
{
	for (; cgroup; cgroup = cgroup->parent)
		if (!cgroup->labels || !cgroup->labels->settled)
			return true;
	return false;
}

struct cgroup *scope_owner(const struct scope *scope, uint64_t cgroup_id, uint64_t now)
{
	struct cgroup *cgroup = cgroup_tree_find(scope->tree, cgroup_id);
	const struct chosen *chosen;

	if (!scope->selection) {
		cgroup = cgroup ?: scope->tree->lost;
	} else if (cgroup) {
		chosen = selection_covering(scope->selection, cgroup);
		if (chosen)
			cgroup = chosen->cgroup;
		else if (!scope->by_label || !awaits_name(cgroup))
			cgroup = NULL;
	}
	/* Now, since a runtime deletes its files along with the container. */
	if (cgroup)
		namer_labels(scope->namer, cgroup, now);
	return cgroup;
}

void scope_settle(const struct scope *scope, struct profile *profile, uint64_t now)
{
	vec_each(each, &profile->stacks) {
		struct stack *stack = *each;

		if (scope->selection) {
			const struct chosen *chosen =
				selection_covering(scope->selection, stack->cgroup);

			stack->cgroup = chosen ? chosen->cgroup : NULL;
		}
		if (stack->cgroup)
			namer_labels(scope->namer, stack->cgroup, now);
	}
}
