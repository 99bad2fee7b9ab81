#include "rows/culprits.h"

static void add_victim(struct tally *turned, int cpu, struct cgroup *victim, struct cause cause)
{
	struct cell *cell = tally_cell(turned, cause.cgroup, cpu);

	cell->active = true;
	cause.cgroup = victim;
	waits_add_cause(&cell->waits, cell->key.cgroup, &cause);
}

struct tally *tally_of_culprits(const struct tally *tally, reason_set reasons)
{
	struct tally *turned =
		tally_new(tally->columns, tally->places.kind, tally->places.topology);

	tally_merge_span(turned, tally);
	cell_each(cell, tally)
		vec_each(cause, &cell->waits.causes)
			if (reasons & reason_wanted_with(cause->reason) &&
			    cause_has_culprit(cause) && !cause->several &&
			    cause->cgroup != cell->key.cgroup)
				add_victim(turned, cell_cpu(tally, cell), cell->key.cgroup, *cause);
	return turned;
}
