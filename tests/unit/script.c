#include "unit/script.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"

void script_init(struct script *script, struct script_machine machine)
{
	int dies = MAX(machine.dies, 1), cores = MAX(machine.cores, 1);
	int all_cores = MAX(machine.sockets, 1) * dies * cores;
	struct topology *topology = &script->topology;

	*script =
		(struct script){ .tree = cgroup_tree_new(SCRIPT_ROOT), .now_ns = 100 * NS_PER_SEC };
	topology->cpu_limit = all_cores * MAX(machine.threads, 1);
	topology->cpus = xcalloc(topology->cpu_limit, sizeof(*topology->cpus));
	for (int cpu = 0; cpu < topology->cpu_limit; cpu++) {
		int core = cpu % all_cores, die = core / cores;

		topology->cpus[cpu] = (struct cpu_location){
			.socket = die / dies,
			.die = die % dies,
			.cluster = core / 2,
			.core = core % cores,
			.node = die / dies,
			.cache_level = 3,
			.cache = die,
		};
		cpuset_add(&topology->online, cpu);
	}
	topology->known = topology->online;
}

static int service(struct source *source, struct error *err)
{
	(void)source, (void)err;
	return 0;
}

static int take(struct source *source, struct snapshot *snapshot, struct error *err)
{
	struct script *script = (struct script *)source;
	struct snapshot cleared = *snapshot;
	struct column_cpus *cpus = script->next.cpus;

	(void)err;
	vec_each(group, &script->plan->groups) {
		for (size_t i = 0; i < group->counters.len; i++, cpus++) {
			cpus->counted = group->cpus;
			cpuset_and(&cpus->counted, &script->topology.online);
		}
	}
	*snapshot = script->next;
	snapshot->end_ns = script->now_ns;
	script->next = cleared;
	return 0;
}

static void close_source(struct source *source)
{
	snapshot_free(&((struct script *)source)->next);
}

static void check(int ret, const struct error *err)
{
	if (ret) {
		log_info("%s", err->text);
		abort();
	}
}

void script_start(struct script *script, const struct plan *plan, bool no_scale)
{
	const struct collector_setup setup = {
		.plan = plan,
		.topology = &script->topology,
		.tree = script->tree,
		.source = &script->source,
		.no_scale = no_scale,
	};
	struct error err;

	script->source = (struct source){ -1, script->now_ns, service, take, close_source };
	script->plan = plan;
	snapshot_init(&script->next, plan);
	check(collector_open(&setup, &script->feed, &err), &err);
}

void script_free(struct script *script)
{
	if (script->feed)
		script->feed->close(script->feed);
	cgroup_tree_free(script->tree);
	topology_free(&script->topology);
}

uint64_t script_mkdir(struct script *script, uint64_t parent, const char *name)
{
	return cgroup_tree_add(script->tree, 100 + script->tree->serial, parent, name)->id;
}

struct reading *script_slice(struct script *script, uint64_t owner, int cpu)
{
	return snapshot_add(&script->next, owner, cpu);
}

void script_ran(struct script *script, uint64_t owner, int cpu, uint64_t ns, const uint64_t *values)
{
	struct reading *reading = script_slice(script, owner, cpu);

	vec_each(group, &script->plan->groups) {
		bool counts = cpuset_has(&group->cpus, cpu) &&
			      (group->kind == GROUP_UNCORE) == (owner == CGROUP_ID_UNCORE);

		vec_each(counter, &group->counters) {
			if (counts)
				*reading = (struct reading){ values[counter->column], ns, ns };
			reading++;
		}
	}
}

void script_fail_read(struct script *script, size_t counter, int cpu)
{
	cpuset_add(&script->next.cpus[counter].failed, cpu);
	script->next.read_errors++;
}

void script_read(struct script *script, uint64_t ns, struct tally *tally)
{
	struct error err;

	script->now_ns += ns;
	check(script->feed->read(script->feed, FEED_NO_WAIT, tally, &err), &err);
}
