#include "doctor/shared_core.h"

#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "counting/perf.h"
#include "counting/siblings.h"
#include "doctor/cgroup_events.h"
#include "host/cpuid.h"
#include "tally/slowdown.h"

#define ALLOWED_POINTS 5.0

enum { VICTIM, NEIGHBOUR };
enum { ROUNDS = 3, PINNED_MS = 150, SETTLING_MS = 20, ESTIMATING_MS = 1500 };

struct scene {
	const struct side_by_side_setup *setup;
	struct test_tasks tasks;
	struct cpuset cpus;
	struct plan plan; /* its first column is instructions */
	volatile bool *naps;
};

static void add_pinned(const struct scene *scene, const struct cgroup_events *events, int signal,
		       struct reading *sum)
{
	struct reading before[2] = { 0 }, after[2] = { 0 };

	kill(scene->tasks.at[NEIGHBOUR].pid, signal);
	usleep(SETTLING_MS * 1000);
	cgroup_events_read(events, before);
	usleep(PINNED_MS * 1000);
	cgroup_events_read(events, after);
	sum->value += after->value - before->value;
	sum->running += after->running - before->running;
}

/* By the kernel's count, while the neighbour is stopped and while it spins without a pause. */
static int measure_truth(const struct scene *scene, double *percent, struct error *err)
{
	struct reading alone = { 0 }, beside = { 0 };
	struct cgroup_events events = { 0 };
	int ret = cgroup_events_open(&events, &scene->plan, scene->tasks.at[VICTIM].perf_cgroup,
				     scene->setup->cpu, err);

	for (int round = 0; !ret && round < ROUNDS; round++) {
		add_pinned(scene, &events, SIGSTOP, &alone);
		add_pinned(scene, &events, SIGCONT, &beside);
	}
	cgroup_events_close(&events);
	*percent = NAN;
	if (alone.value && beside.running)
		*percent = 100 * (1 - (double)beside.value / (double)beside.running *
					      (double)alone.running / (double)alone.value);
	return ret;
}

static struct slowdown_figure figure_in(const struct snapshot *snapshot,
					const struct test_tasks *tasks)
{
	uint64_t pairs[WAIT_CLASSES] = { 0 }, ns = 0;
	struct slowdown slowdown;

	vec_each(wait, &snapshot->waits) {
		if (wait->victim != tasks->at[VICTIM].cgroup_id ||
		    wait->culprit != tasks->at[NEIGHBOUR].cgroup_id)
			continue;
		if (wait->reason == REASON_SIBLING_PAIRS)
			wait_add(pairs, wait->sums);
		else
			ns += wait_sum(wait->sums, 0);
	}
	slowdown = slowdown_of_pairs(pairs, ns);
	return slowdown_figure(&slowdown, ns);
}

static int estimate(struct scene *scene, struct slowdown_figure *figure, struct error *err)
{
	const struct counting_setup counting = { .plan = &scene->plan,
						 .paths = scene->setup->paths,
						 .mount = scene->setup->mount,
						 .topology = scene->setup->topology,
						 .tree = cgroup_tree_new(
							 scene->setup->mount->root_id),
						 .cpus = &scene->cpus };
	struct snapshot snapshot;
	struct source *source;
	int ret = counting_open(&counting, &source, err);

	*scene->naps = true;
	snapshot_init(&snapshot, &scene->plan);
	if (!ret) {
		nanosleep((struct timespec[]){ timespec_of(ESTIMATING_MS * NS_PER_MS) }, NULL);
		ret = source->take(source, &snapshot, err);
		*figure = figure_in(&snapshot, &scene->tasks);
		source->close(source);
	}
	snapshot_free(&snapshot);
	cgroup_tree_free(counting.tree);
	return ret;
}

static int compare(struct scene *scene, struct comparisons *all, struct error *err)
{
	struct comparison result = { "sibling", scene->tasks.at[VICTIM].name,
				     .cpu = scene->setup->cpu, .coverage = { 1, 1 } };
	struct slowdown_figure figure = { 0 };
	int ret = measure_truth(scene, &result.values[SIDE_KERNEL], err)
			  ?: estimate(scene, &figure, err);

	if (ret)
		return ret;
	result.figure = xstrdup("slowdown");
	result.unit = xstrdup("%");
	result.values[SIDE_CGPERF] = figure.is_known ? 100 * figure.share : NAN;
	result.allowed = ALLOWED_POINTS + 100 * figure.share_margin;
	comparisons_judge(all, &result);
	return 0;
}

static int build_plan(struct scene *scene, struct error *err)
{
	const struct plan_target target = { scene->setup->paths, scene->setup->topology,
					    &scene->cpus, .trial = perf_trial };
	struct plan_request request = { 0 };
	int ret;

	strings_add(&request.events, "instructions,sibling-time");
	ret = plan_build(&scene->plan, &request, &target, err);
	plan_request_free(&request);
	return ret;
}

int verify_shared_core(struct comparisons *all, struct strings *skipped,
		       const struct side_by_side_setup *setup, struct error *err)
{
	const int cpus[] = { setup->cpu, siblings_other_thread(setup->paths->sysfs, setup->cpu) };
	struct scene scene = { .setup = setup };
	struct cpuset allowed = { 0 };
	int ret;

	if (cpuset_get_affinity(&allowed) || !cpuset_has(&allowed, cpus[NEIGHBOUR]))
		return 0;
	if (cpuid_is_virtual()) {
		strings_add(skipped, "sibling: " VIRTUAL_CORES);
		return 0;
	}
	scene.naps = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (scene.naps == MAP_FAILED)
		out_of_memory();
	cpuset_add(&scene.cpus, cpus[VICTIM]);
	cpuset_add(&scene.cpus, cpus[NEIGHBOUR]);
	ret = build_plan(&scene, err);
	if (!ret && scene.plan.columns.at->unsupported) {
		vec_push(skipped, xasprintf("sibling on CPU %d: %s", setup->cpu,
					    scene.plan.columns.at->unsupported));
	} else if (!ret) {
		ret = test_tasks_start_spinning(&scene.tasks, setup->mount, cpus, scene.naps, err)
			      ?: compare(&scene, all, err);
		test_tasks_stop(&scene.tasks);
	}
	plan_free(&scene.plan);
	munmap((void *)scene.naps, 1);
	return ret;
}
