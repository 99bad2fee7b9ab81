#include "tally/wait_counts.h"

#include "tally/task_tally.h"

static struct cause cause_of(const struct wait_reading *reading, const struct cgroup_tree *tree)
{
	struct cause cause = { .reason = reading->reason };

	if (reading->culprit)
		cause.cgroup = cgroup_tree_find(tree, reading->culprit);
	memcpy(cause.by_length, reading->sums, sizeof(cause.by_length));
	return cause;
}

static void add_lengths(struct waits *waits, const struct wait_reading *reading)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(reading->sums); i++)
		waits_add_lengths(waits, reading->first_bucket + i, reading->sums[i]);
	waits->longest = MAX(waits->longest, reading->longest);
}

static void add_reading(struct cell *cell, const struct wait_reading *reading,
			const struct cgroup_tree *tree)
{
	struct cause cause = cause_of(reading, tree);

	if (reading->is_lengths)
		add_lengths(&cell->waits, reading);
	else
		waits_add_cause(&cell->waits, cgroup_of_node(cell->key.cgroup), &cause);
}

static void add_to_tasks(struct tally *tally, struct cgroup *victim,
			 const struct wait_reading *reading, const struct cgroup_tree *tree)
{
	if (reading->victim_task)
		add_reading(task_tally_cell(tally, &reading->victim_task->node, reading->cpu),
			    reading, tree);
	if (reading->culprit_task) {
		struct cause cause = cause_of(reading, tree);

		cause.cgroup = &reading->culprit_task->node;
		waits_add_cause(&task_tally_cell(tally, victim, reading->cpu)->waits, victim,
				&cause);
	}
}

/* Readings that lie together and go to one cell. */
struct victim_run {
	const struct wait_reading *first, *end;
	struct cgroup *victim;
	struct cell *cell;
};

/* Fills up to PREFETCH_BATCH runs from `next` on, and returns how many. */
static size_t find_runs(const struct wait_reading *next, const struct wait_reading *end,
			const struct cgroup_tree *tree, struct victim_run *runs)
{
	size_t len = 0;

	for (; next < end && len < PREFETCH_BATCH; runs[len++].end = next) {
		const struct wait_reading *first = runs[len].first = next;

		pointer_map_prefetch(&tree->by_id, first->victim);
		for (; next < end && next->victim == first->victim && next->cpu == first->cpu;
		     next++)
			pointer_map_prefetch(&tree->by_id, next->culprit);
	}
	return len;
}

static void find_cells(struct tally *tally, struct cgroup_tree *tree, struct victim_run *runs,
		       size_t len)
{
	for (struct victim_run *run = runs; run < runs + len; run++) {
		run->victim = cgroup_tree_find(tree, run->first->victim) ?: tree->lost;
		tally_prefetch_key(tally, run->victim, run->first->cpu);
	}
	for (struct victim_run *run = runs; run < runs + len; run++) {
		run->cell = tally_cell(tally, run->victim, run->first->cpu);
		prefetch(run->cell, sizeof(struct cell));
	}
	for (struct victim_run *run = runs; run < runs + len; run++)
		waits_prefetch(&run->cell->waits);
}

static void add_run(struct tally *tally, const struct cgroup_tree *tree,
		    const struct victim_run *run)
{
	run->cell->active = true;
	for (const struct wait_reading *reading = run->first; reading < run->end; reading++) {
		add_reading(run->cell, reading, tree);
		add_to_tasks(tally, run->victim, reading, tree);
	}
}

void wait_counts_add(struct tally *tally, const struct snapshot *snapshot, struct cgroup_tree *tree)
{
	for (size_t done = 0; done < snapshot->waits.len;) {
		struct victim_run runs[PREFETCH_BATCH];
		size_t len = find_runs(snapshot->waits.at + done,
				       snapshot->waits.at + snapshot->waits.len, tree, runs);

		find_cells(tally, tree, runs, len);
		for (size_t i = 0; i < len; i++) {
			add_run(tally, tree, &runs[i]);
			done += runs[i].end - runs[i].first;
		}
	}
	vec_each(column, tally->columns) {
		struct column_cpus *cpus = &tally->cpus[column - tally->columns->at];

		if (column->reasons)
			column_cpus_add(cpus, &snapshot->wait_cpus);
		vec_each(gap, &snapshot->wait_gaps)
			if (gap->reasons & column->reasons)
				cpuset_add(&cpus->failed, gap->cpu);
	}
}

void wait_counts_trim(struct tally *tally)
{
	uint64_t noticeable = tally->elapsed_ns / NEGLIGIBLE_ONE_IN;

	cell_each_with(cell, tally, CELL_WAITS) {
		uint64_t ns = 0;

		vec_each(cause, &cell->waits.causes)
			ns += reason_info(cause->reason)->overlaps ? 0
								   : wait_harm(cause->by_length);
		waits_trim(&cell->waits, cell->key.cgroup,
			   ns > noticeable ? KEPT_CULPRITS : KEPT_CULPRITS_IF_HARMLESS);
	}
}
