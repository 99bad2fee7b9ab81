#include "counting/drain.h"

#include <sys/param.h>

#include "counting/perf.h"
#include "tally/estimate.h"

_Static_assert(OWNER_IDLE == CGROUP_ID_IDLE && OWNER_LOST == CGROUP_ID_LOST, "ids pass unchanged");

void drain_init(struct drain *drain, const struct counter_set *set,
		const struct count_program *program, struct task_split *tasks)
{
	*drain = (struct drain){ .set = set, .program = program, .tasks = tasks };
	drain->history = xcalloc(set->cpu_limit * set->counters.len, sizeof(*drain->history));
	drain->untraced = xcalloc(set->cpu_limit, sizeof(*drain->untraced));
	drain->hook_ns = xcalloc(set->cpu_limit, sizeof(*drain->hook_ns));
	drain->own = xcalloc((size_t)set->cpu_limit * program->layout.words, sizeof(*drain->own));
	drain->growth = xcalloc(set->counters.len, sizeof(*drain->growth));
}

void drain_free(struct drain *drain)
{
	free(drain->history);
	free(drain->untraced);
	free(drain->hook_ns);
	free(drain->own);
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

/* The group's clock and ours differ a little, which must not pass for multiplexing. */
static bool was_multiplexed(const struct drain *drain, int leader)
{
	const struct reading *whole = &drain->growth[leader];

	return whole->running < whole->enabled || !whole->enabled;
}

/* NULL if the row's words are whole. Those of a doubt are near enough as they are weighted. */
static const struct row_sample *sample_of(const struct count_layout *layout,
					  const struct row_head *row)
{
	const struct row_sample *sample;

	if (!layout->ns_per_cost || owner_is_doubt(row->owner))
		return NULL;
	sample = (const struct row_sample *)&row->words[layout->words - ROW_SAMPLE_WORDS];
	return sample->estimated ? sample : NULL;
}

static struct reading estimate(const struct drain *drain, int cpu, const struct row_head *row,
			       const struct row_sample *sample, size_t index)
{
	const struct count_program *program = drain->program;
	const uint64_t *own = &drain->own[(size_t)cpu * program->layout.words];
	int leader = drain->set->counters.at[index].leader;
	int word = program->word_of[index], times = program->word_of[leader];
	struct sampled_counter counter = {
		sample,
		row->ns,
		{ row->words[word], row->words[times + 1], row->words[times + 2] },
		own[times + 2] ? (double)own[word] / (double)own[times + 2] : 0,
	};

	if (!program->path.helper_has_times)
		counter.weighted.enabled =
			was_multiplexed(drain, leader)
				? sample->weighted_net_ns + sample->weighted_cost_ns
				: counter.weighted.running;
	return estimate_reading(&counter);
}

static struct reading reading_of(const struct drain *drain, int cpu, const struct row_head *row,
				 size_t index)
{
	const struct counter *counter = &drain->set->counters.at[index];
	const int *word_of = drain->program->word_of;
	uint64_t ns =
		drain->program->clock_word < 0 ? row->ns : row->words[drain->program->clock_word];
	const struct row_sample *sample = sample_of(&drain->program->layout, row);
	struct reading reading = { ns, ns, ns };

	if (counter->stand_in == STAND_IN_SWITCHES)
		reading.value = row->switches;
	if (counter->stand_in)
		return reading;
	reading.value = row->words[word_of[index]];
	if (counter->leader < 0)
		return reading;
	if (sample)
		return estimate(drain, cpu, row, sample, index);
	if (drain->program->path.helper_has_times) {
		reading.enabled = row->words[word_of[counter->leader] + 1];
		reading.running = row->words[word_of[counter->leader] + 2];
		/* A leader that could not be read has no times, yet the owner did run. */
		if (!reading.enabled && !reading.value)
			reading.enabled = ns;
		return reading;
	}
	if (was_multiplexed(drain, counter->leader))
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
			readings[i] = reading_of(drain, cpu, row, i);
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

/* Older ones fade, so that a reading which was interrupted does no lasting harm. */
static void take_calibration(struct drain *drain, int cpu, struct row_head *row, bool is_wanted)
{
	size_t words = drain->program->layout.words;
	uint64_t *own = &drain->own[cpu * words];

	for (size_t i = 0; is_wanted && row->ns && i < words; i++)
		own[i] += row->words[i] - own[i] / 4;
	memset(row, 0, drain->program->rows.stride);
}

/* Each step along the list misses the cache, so past a point it is quicker to look at every row. */
static void take_rows(struct drain *drain, int cpu, uint32_t list, struct snapshot *snapshot)
{
	size_t size = drain->program->rows.rows;
	struct table_view table = table_view_open(&drain->program->rows, list);

	if (drain->program->layout.ns_per_cost)
		take_calibration(
			drain, cpu,
			table_view_row(&table, table.first_link + size - EXTRA_ROWS + READING_ROW),
			snapshot);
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
	const struct cpu_state *state = count_program_state(drain->program, cpu);
	uint64_t untraced = state->untraced, hook_ns = state->hook_time.total_ns;

	if (snapshot) {
		snapshot->unseen_switches += untraced - drain->untraced[cpu];
		snapshot->hook_ns += hook_ns - drain->hook_ns[cpu];
	}
	drain->hook_ns[cpu] = hook_ns;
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
