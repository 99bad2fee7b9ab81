#include "tally/wait_counts.h"

#include "tally/task_tally.h"

/* The columns say what holds for the victim alone. The rows layer knows what else is in a row. */
static enum event_role role_of(const struct cause *cause, const struct cgroup *victim)
{
	switch (cause->kind) {
	case CAUSE_RAN:
		return cause->cgroup == victim ? ROLE_WAIT_SELF : ROLE_WAIT_NEIGHBOURS;
	case CAUSE_OTHERS:
		return ROLE_WAIT_NEIGHBOURS;
	case CAUSE_THROTTLED:
		return ROLE_WAIT_THROTTLED;
	case CAUSE_IDLE:
		return ROLE_WAIT_IDLE;
	default:
		return ROLE_WAIT_UNKNOWN;
	}
}

void wait_counts_add_cause(struct cell *cell, const struct columns *columns, struct cause cause)
{
	struct cgroup *victim = cgroup_of_node(cell->key.cgroup);
	uint64_t ns = wait_sum(cause.by_length, 0);
	enum event_role role;

	if (!ns)
		return;
	if (!cause.cgroup && cause.kind == CAUSE_RAN)
		cause.kind = CAUSE_UNKNOWN;
	waits_add_cause(&cell->waits, victim, &cause);
	role = role_of(&cause, victim);
	for (size_t i = 0; i < columns->len; i++)
		if (columns->at[i].role == role || columns->at[i].role == ROLE_WAIT)
			cell->counts[i].value += ns;
}

void wait_counts_move_to_self(struct count *counts, const struct columns *columns, uint64_t ns)
{
	for (size_t i = 0; ns && i < columns->len; i++) {
		if (columns->at[i].role == ROLE_WAIT_SELF)
			counts[i].value += ns;
		if (columns->at[i].role == ROLE_WAIT_NEIGHBOURS)
			counts[i].value -= MIN(ns, counts[i].value);
	}
}

static struct cause cause_of(const struct wait_reading *reading, const struct cgroup_tree *tree)
{
	struct cause cause = { .kind = reading->kind };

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

static void add_reading(struct cell *cell, const struct columns *columns,
			const struct wait_reading *reading, const struct cgroup_tree *tree)
{
	if (reading->is_lengths)
		add_lengths(&cell->waits, reading);
	else
		wait_counts_add_cause(cell, columns, cause_of(reading, tree));
}

static void add_to_tasks(struct tally *tally, struct cgroup *victim,
			 const struct wait_reading *reading, const struct cgroup_tree *tree)
{
	if (reading->victim_task)
		add_reading(task_tally_cell(tally, &reading->victim_task->node, reading->cpu),
			    tally->columns, reading, tree);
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

static void prefetch_wait_columns(const struct cell *cell, const struct columns *columns)
{
	for (size_t i = 0; i < columns->len; i++)
		if (column_is_wait(&columns->at[i]))
			prefetch_line(&cell->counts[i].value);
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
		prefetch_wait_columns(run->cell, tally->columns);
	}
	for (struct victim_run *run = runs; run < runs + len; run++)
		waits_prefetch(&run->cell->waits);
}

static void add_run(struct tally *tally, const struct cgroup_tree *tree,
		    const struct victim_run *run)
{
	run->cell->active = true;
	for (const struct wait_reading *reading = run->first; reading < run->end; reading++) {
		add_reading(run->cell, tally->columns, reading, tree);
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
	for (size_t i = 0; i < tally->columns->len; i++)
		if (column_is_wait(&tally->columns->at[i]))
			column_cpus_add(&tally->cpus[i], &snapshot->wait_cpus);
}

void wait_counts_trim(struct tally *tally)
{
	uint64_t noticeable = tally->elapsed_ns / NEGLIGIBLE_ONE_IN;

	cell_each_with(cell, tally, CELL_WAITS) {
		uint64_t ns = 0;

		vec_each(cause, &cell->waits.causes)
			ns += wait_harm(cause->by_length);
		waits_trim(&cell->waits, cell->key.cgroup,
			   ns > noticeable ? KEPT_CULPRITS : KEPT_CULPRITS_IF_HARMLESS);
	}
}
