#include "rows/members.h"

#include <limits.h>

int member_last_depth(const struct report_request *request, const struct cgroup *cgroup)
{
	const struct shape *shape = &request->shape;
	const struct chosen *above =
		request->selection ? selection_covering(request->selection, cgroup) : NULL;

	if (above)
		return above->cgroup->depth + (shape->has_depth ? MIN(shape->depth, PATH_MAX) : 0);
	return shape->has_depth && !request->selection ? shape->depth : INT_MAX;
}

bool member_is_wanted(const struct report_request *request, const struct cgroup *cgroup)
{
	return member_is_selected(request, cgroup) &&
	       (request->shape.grouped || cgroup->depth <= member_last_depth(request, cgroup));
}
