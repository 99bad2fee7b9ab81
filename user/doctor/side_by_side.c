#include "doctor/side_by_side.h"

#include "doctor/cgroup_events.h"
#include "tally/scale.h"

static void add_slice(const struct plan *plan, const struct slice *slice,
		      const struct count *scaled, struct count *counts)
{
	vec_each(group, &plan->groups) {
		vec_each(counter, &group->counters) {
			struct count *count = &counts[counter->column];

			if (slice->doubt) {
				count->doubt += scaled->value;
			} else {
				count->value += scaled->value;
				count->enabled += scaled->enabled;
				count->running += scaled->running;
			}
			scaled++;
		}
	}
}

static void add_slices(struct side_by_side *both, const struct snapshot *snapshot,
		       const struct test_tasks *tasks)
{
	struct count *scaled = xcalloc(snapshot->readings.len, sizeof(*scaled));

	scale_snapshot(snapshot, false, scaled);
	for (size_t i = 0; i < snapshot->slices.len; i++)
		for (int task = 0; task < TEST_TASKS; task++)
			if (snapshot->slices.at[i].owner == tasks->at[task].cgroup_id)
				add_slice(&both->plans[SIDE_CGPERF], &snapshot->slices.at[i],
					  scaled + i * snapshot->counters,
					  both->counts[SIDE_CGPERF][task]);
	free(scaled);
}

static int take_ours(struct side_by_side *both, struct source *source,
		     const struct test_tasks *tasks, struct error *err)
{
	struct snapshot snapshot;
	int ret;

	snapshot_init(&snapshot, &both->plans[SIDE_CGPERF]);
	ret = source->take(source, &snapshot, err);
	if (!ret)
		add_slices(both, &snapshot, tasks);
	snapshot_free(&snapshot);
	return ret;
}

/* Scaled here, as perf does it, so that the two sides share no arithmetic. */
static void take_kernels(const struct cgroup_events *events, size_t columns, struct count *counts)
{
	struct reading *readings = xcalloc(columns, sizeof(*readings));

	cgroup_events_read(events, readings);
	for (size_t i = 0; i < columns; i++) {
		const struct reading *read = &readings[i];
		double factor = read->running ? (double)read->enabled / (double)read->running : 0;

		counts[i] = (struct count){ .value = (uint64_t)((double)read->value * factor),
					    .enabled = read->enabled,
					    .running = read->running };
	}
	free(readings);
}

static int run_tasks(struct side_by_side *both, const struct side_by_side_setup *setup,
		     const struct test_tasks *tasks, struct error *err)
{
	const struct plan *plan = &both->plans[SIDE_KERNEL];
	struct cgroup_events events[TEST_TASKS] = { 0 };
	int ret = 0;

	for (int i = 0; !ret && i < TEST_TASKS; i++)
		ret = cgroup_events_open(&events[i], plan, tasks->at[i].perf_cgroup, setup->cpu,
					 err);
	for (int run = 0; !ret && run < setup->runs; run++)
		ret = test_tasks_run(tasks, setup->with_faults, err);
	for (int i = 0; i < TEST_TASKS; i++) {
		take_kernels(&events[i], plan->columns.len, both->counts[SIDE_KERNEL][i]);
		cgroup_events_close(&events[i]);
	}
	return ret;
}

int side_by_side_count(struct side_by_side *both, const struct side_by_side_setup *setup,
		       const struct test_tasks *tasks, struct error *err)
{
	struct cpuset one = { 0 };
	const struct counting_setup counting = { .plan = &both->plans[SIDE_CGPERF],
						 .paths = setup->paths,
						 .mount = setup->mount,
						 .topology = setup->topology,
						 .tree = cgroup_tree_new(setup->mount->root_id),
						 .cpus = &one };
	struct source *source;
	int ret;

	for (int side = 0; side < SIDES; side++)
		for (int i = 0; i < TEST_TASKS; i++)
			both->counts[side][i] =
				xcalloc(both->plans[side].columns.len, sizeof(struct count));
	cpuset_add(&one, setup->cpu);
	ret = counting_open(&counting, &source, err);
	if (!ret) {
		ret = run_tasks(both, setup, tasks, err) ?: take_ours(both, source, tasks, err);
		source->close(source);
	}
	cgroup_tree_free(counting.tree);
	return ret;
}

void side_by_side_free(struct side_by_side *both)
{
	for (int side = 0; side < SIDES; side++) {
		plan_free(&both->plans[side]);
		for (int i = 0; i < TEST_TASKS; i++)
			free(both->counts[side][i]);
	}
}
