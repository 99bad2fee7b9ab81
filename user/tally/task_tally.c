#include "tally/task_tally.h"

struct cell *task_tally_cell(struct tally *tally, struct cgroup *node, int cpu)
{
	struct tally *tasks = tally->tasks;

	if (!tasks)
		tasks = tally->tasks =
			tally_new(tally->columns, tally->places.kind, tally->places.topology);
	if (tasks->cells.len >= MAX_TASK_CELLS && task_of_node(node) &&
	    !tally_find(tasks, node, places_of_cpu(&tasks->places, cpu))) {
		/* It has a cell in another place, with which this one may be summed. */
		tally->tasks_incomplete |= node->holds && tasks->places.kind != PLACE_ALL;
		node = node->parent;
	}
	return tally_cell(tasks, node, cpu);
}

void task_tally_merge(struct tally *tally, const struct tally *more)
{
	tally->tasks_incomplete |= more->tasks_incomplete;
	if (!more->tasks)
		return;
	cell_each(cell, more->tasks) {
		struct cell *sum =
			task_tally_cell(tally, cell->key.cgroup, cell_cpu(more->tasks, cell));

		cell_merge_into(sum->counts, cell, tally);
		waits_merge(&sum->waits, cgroup_of_node(cell->key.cgroup), &cell->waits);
	}
}
