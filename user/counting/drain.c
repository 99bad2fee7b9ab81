#include "counting/drain.h"

#include <sys/param.h>

#include "counting/perf.h"

_Static_assert(OWNER_IDLE == CGROUP_ID_IDLE && OWNER_LOST == CGROUP_ID_LOST, "ids pass unchanged");

void drain_init(struct drain *drain, const struct counter_set *set,
		const struct count_program *program, struct task_split *tasks)
{
	*drain = (struct drain){ .set = set, .program = program, .tasks = tasks };
	drain->history = xcalloc(set->cpu_limit * set->counters.len, sizeof(*drain->history));
	drain->untraced = xcalloc(set->cpu_limit, sizeof(*drain->untraced));
	drain->growth = xcalloc(set->counters.len, sizeof(*drain->growth));
}

void drain_free(struct drain *drain)
{
	free(drain->history);
	free(drain->untraced);
	free(drain->growth);
}

/* Uncore counters have no cgroup, and the old helper gives no times: read(2) serves both. */
static bool needs_read(const struct drain *drain, size_t index)
{
	const struct counter *counter = &drain->set->counters.at[index];

	return counter->group->kind == GROUP_UNCORE ||
	       (counter->leader == (int)index && !drain->program->path.helper_has_times);
}

/* Brings the counter's history up to date, and returns how many reads of it have failed since. */
static uint32_t update_history(struct drain *drain, int cpu, size_t index)
{
	struct counter_history *history = &drain->history[cpu * drain->set->counters.len + index];
	int word = drain->program->word_of[index], fd = counter_set_fd(drain->set, cpu, index);
	uint32_t before = history->errors;
	struct reading now;

	drain->growth[index] = (struct reading){ 0 };
	if (word >= 0)
		history->errors = count_program_state(drain->program, cpu)->words[word].errors;
	if (fd < 0 || !needs_read(drain, index))
		return history->errors - before;
	if (perf_read(fd, &now))
		return history->errors - before + 1;
	drain->growth[index] = (struct reading){ now.value - history->total.value,
						 now.enabled - history->total.enabled,
						 now.running - history->total.running };
	history->total = now;
	return history->errors - before;
}

static struct reading reading_of(const struct drain *drain, const struct row_head *row,
				 size_t index)
{
	const struct counter *counter = &drain->set->counters.at[index];
	const int *word_of = drain->program->word_of;
	uint64_t ns =
		drain->program->clock_word < 0 ? row->ns : row->words[drain->program->clock_word];
	struct reading reading = { ns, ns, ns };
	const struct reading *whole;

	if (counter->stand_in == STAND_IN_SWITCHES)
		reading.value = row->switches;
	if (counter->stand_in)
		return reading;
	reading.value = row->words[word_of[index]];
	if (counter->leader < 0)
		return reading;
	if (drain->program->path.helper_has_times) {
		reading.enabled = row->words[word_of[counter->leader] + 1];
		reading.running = row->words[word_of[counter->leader] + 2];
		/* A leader that could not be read has no times, yet the owner did run. */
		if (!reading.enabled && !reading.value)
			reading.enabled = ns;
		return reading;
	}
	/* The group's clock and ours differ a little, which must not pass for multiplexing. */
	whole = &drain->growth[counter->leader];
	if (whole->running < whole->enabled || !whole->enabled)
		reading.running = MIN(ns, row->words[word_of[counter->leader] + 2]);
	return reading;
}

static bool is_open(const struct drain *drain, int cpu, size_t index)
{
	return drain->set->counters.at[index].stand_in ||
	       counter_set_fd(drain->set, cpu, index) >= 0;
}

static void add_row(const struct drain *drain, int cpu, const struct row_head *row,
		    struct snapshot *snapshot)
{
	bool doubt = owner_is_doubt(row->owner);
	struct reading *readings =
		snapshot_add(snapshot, doubt ? row->owner ^ OWNER_DOUBT : row->owner, cpu);

	snapshot->slices.at[snapshot->slices.len - 1].doubt = doubt;
	for (size_t i = 0; i < drain->set->counters.len; i++)
		if (drain->set->counters.at[i].group->kind != GROUP_UNCORE &&
		    is_open(drain, cpu, i))
			readings[i] = reading_of(drain, row, i);
}

static void add_uncore(const struct drain *drain, int cpu, struct snapshot *snapshot)
{
	struct reading *readings = NULL;

	for (size_t i = 0; i < drain->set->counters.len; i++) {
		if (drain->set->counters.at[i].group->kind != GROUP_UNCORE ||
		    !is_open(drain, cpu, i))
			continue;
		if (!readings)
			readings = snapshot_add(snapshot, CGROUP_ID_UNCORE, cpu);
		readings[i] = drain->growth[i];
	}
}

static void check_counters(struct drain *drain, int cpu, struct snapshot *snapshot)
{
	for (size_t i = 0; i < drain->set->counters.len; i++) {
		const struct counter *counter = &drain->set->counters.at[i];
		uint32_t errors = update_history(drain, cpu, i);
		bool open = is_open(drain, cpu, i);

		if (!snapshot || !cpuset_has(&counter->group->cpus, cpu))
			continue;
		snapshot->read_errors += errors;
		if (open)
			cpuset_add(&snapshot->cpus[i].counted, cpu);
		if (!open || errors || counter->group->partial ||
		    (counter->leader >= 0 &&
		     cpuset_has(&snapshot->cpus[counter->leader].failed, cpu)))
			cpuset_add(&snapshot->cpus[i].failed, cpu);
	}
}

static void take_row(struct drain *drain, int cpu, struct row_head *row, struct snapshot *snapshot)
{
	task_split_read_note(drain->tasks, row);
	if (snapshot)
		add_row(drain, cpu, row, snapshot);
	memset(row, 0, drain->program->rows.stride);
}

/* Each step along the list misses the cache, so past a point it is quicker to look at every row. */
static void take_rows(struct drain *drain, int cpu, uint32_t list, struct snapshot *snapshot)
{
	size_t size = drain->program->rows.rows;
	struct table_view table = table_view_open(&drain->program->rows, list);

	for (size_t left = size / 128; list && left; left--) {
		struct row_head *row = table_view_row(&table, list);

		list = row->older;
		take_row(drain, cpu, row, snapshot);
	}
	for (size_t i = 0; list && i < size; i++) {
		struct row_head *row = table_view_row(&table, table.first_link + i);

		if (row->owner)
			take_row(drain, cpu, row, snapshot);
	}
	table_view_close(&table);
}

void drain_cpu(struct drain *drain, int cpu, uint32_t list, struct snapshot *snapshot)
{
	uint64_t untraced = count_program_state(drain->program, cpu)->untraced;

	if (snapshot)
		snapshot->unseen_switches += untraced - drain->untraced[cpu];
	drain->untraced[cpu] = untraced;
	check_counters(drain, cpu, snapshot);
	if (list)
		take_rows(drain, cpu, list, snapshot);
	if (snapshot)
		add_uncore(drain, cpu, snapshot);
}

void drain_note_gap(const struct drain *drain, int cpu, struct snapshot *snapshot)
{
	cpuset_add(&snapshot->wait_cpus.failed, cpu);
	for (size_t i = 0; i < drain->set->counters.len; i++)
		if (cpuset_has(&drain->set->counters.at[i].group->cpus, cpu))
			cpuset_add(&snapshot->cpus[i].failed, cpu);
}
