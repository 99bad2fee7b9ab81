#include "rows/own_waits.h"

#include "rows/members.h"
#include "tally/wait_counts.h"

static bool is_behind_another(const struct cause *cause, const struct cell *cell)
{
	return cause->cgroup &&
	       (cause->kind == CAUSE_OTHERS ||
		(cause->kind == CAUSE_RAN && cause->cgroup != cgroup_of_node(cell->key.cgroup)));
}

/* CAUSE_OTHERS names an ancestor. A flat row has that subtree only if it inherits the label. */
bool cause_is_in_row(const struct report_request *request, struct cgroup *anchor,
		     const struct cause *cause)
{
	const struct shape *shape = &request->shape;
	enum label label = shape->grouped ? shape->group_by : LABEL_CONTAINER;

	if (!cause->cgroup || cause->kind > CAUSE_OTHERS ||
	    !row_covers(request, anchor, cause->cgroup))
		return false;
	if (shape->by_name)
		return cause->kind == CAUSE_RAN || member_passes_name_down(request, cause->cgroup);
	return cause->kind == CAUSE_RAN || (!shape->grouped && !shape->own) ||
	       (label != LABEL_KIND && member_labels(request, cause->cgroup)->value[label]);
}

void own_waits_of_cell(const struct report_request *request, struct row *row,
		       const struct cell *cell)
{
	uint64_t ns = 0;

	vec_each(cause, &cell->waits.causes)
		if (is_behind_another(cause, cell) && cause_is_in_row(request, row->anchor, cause))
			ns += wait_sum(cause->by_length, 0);
	wait_counts_move_to_self(row->counts, &request->plan->columns, ns);
}

static void move_from_common_ancestor(struct total *total, const struct columns *columns,
				      const struct cause *cause)
{
	const struct cgroup *common = cgroup_common_ancestor(total->key.cgroup, cause->cgroup);

	for (; common && total; total = total->parent)
		if (total->key.cgroup->depth <= common->depth)
			wait_counts_move_to_self(total->counts, columns,
						 wait_sum(cause->by_length, 0));
}

void own_waits_of_tree(struct rollup *rollup)
{
	cell_each_with(cell, rollup->tally, CELL_WAITS) {
		struct total *total;

		if (!cell->waits.causes.len)
			continue;
		total = (struct total *)rollup_find(rollup, cell->key.cgroup, (int)cell->key.place);
		vec_each(cause, &cell->waits.causes)
			if (is_behind_another(cause, cell))
				move_from_common_ancestor(total, rollup->tally->columns, cause);
	}
}
