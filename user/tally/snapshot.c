#include "tally/source.h"

void snapshot_init(struct snapshot *snapshot, const struct plan *plan)
{
	*snapshot = (struct snapshot){ 0 };
	vec_each(group, &plan->groups)
		snapshot->counters += group->counters.len;
	snapshot->cpus = xcalloc(snapshot->counters, sizeof(*snapshot->cpus));
}

void snapshot_clear(struct snapshot *snapshot)
{
	/* Memory taken for a burst goes back once the burst is over. */
	if (snapshot->slices.len < snapshot->slices.cap / 8) {
		vec_free(&snapshot->slices);
		vec_free(&snapshot->readings);
	}
	if (snapshot->waits.len < snapshot->waits.cap / 8)
		vec_free(&snapshot->waits);
	snapshot->slices.len = snapshot->readings.len = snapshot->waits.len = 0;
	snapshot->wait_gaps.len = 0;
	snapshot->wait_cpus = (struct column_cpus){ 0 };
	snapshot->tasks_incomplete = false;
	snapshot->read_errors = snapshot->unseen_switches = snapshot->hook_ns = 0;
	memset(snapshot->cpus, 0, snapshot->counters * sizeof(*snapshot->cpus));
}

void snapshot_free(struct snapshot *snapshot)
{
	vec_free(&snapshot->slices);
	vec_free(&snapshot->readings);
	vec_free(&snapshot->waits);
	vec_free(&snapshot->wait_gaps);
	free(snapshot->cpus);
}

struct reading *snapshot_add(struct snapshot *snapshot, uint64_t owner, int cpu)
{
	size_t first = snapshot->readings.len;

	vec_push(&snapshot->slices, (struct slice){ .owner = owner, .cpu = cpu });
	vec_reserve(&snapshot->readings, first + snapshot->counters);
	snapshot->readings.len += snapshot->counters;
	return memset(snapshot->readings.at + first, 0,
		      snapshot->counters * sizeof(struct reading));
}
