#include "counting/counting.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/watchlist.h"
#include "counting/cgroup_watch.h"
#include "counting/drain.h"
#include "counting/libbpf_setup.h"
#include "counting/perf.h"
#include "counting/producers.h"
#include "counting/ring.h"
#include "counting/siblings.h"
#include "counting/sleepers.h"
#include "counting/wait_table.h"
#include "host/pmu.h"

struct counting {
	struct source source;
	struct counting_setup setup;
	struct cgroup_watch *watch;
	struct counter_set set;
	struct count_program program;
	struct drain drain;
	struct task_split tasks;
	struct ring wakeups;
	struct cpuset live;    /* being counted */
	struct cpuset missing; /* were once, or should be, and are not */
	reason_set reasons;    /* that the next program is to measure */
	uint64_t wakeups_missed, next_search_ns;
	int refused_cpus; /* for which larger maps could not be had */
	bool take_due;
};

static bool is_wanted(const struct counting *self, int cpu)
{
	return !self->setup.cpus || cpuset_has(self->setup.cpus, cpu);
}

/* BPF writes these while we do, so the order of our writes to them matters. */
static void publish(uint32_t *flag, uint32_t value)
{
	__atomic_store_n(flag, value, __ATOMIC_SEQ_CST);
}

/* Switches can come before the first flush. Both measure from zero, so the rows are thrown away. */
static int start_cpu(struct counting *self, int cpu, struct error *err)
{
	struct cpu_state *state = count_program_state(&self->program, cpu);
	int list;

	state->owner = OWNER_LOST;
	state->task = state->task_key = state->suspect.task = 0;
	state->walk = (struct queue_walk){ 0 };
	state->sampler = (struct sampler){ 0 };
	state->sample.since = 0;
	siblings_pair(&self->program, self->setup.paths->sysfs, cpu);
	publish(&state->active, 1);
	list = count_program_flush(&self->program, cpu, FLUSH_FIRST);
	if (list < 0) {
		publish(&state->active, 0);
		return libbpf_explain(err, list, "run a BPF program on each CPU");
	}
	drain_cpu(&self->drain, cpu, list, NULL);
	wait_table_drain(&self->program, cpu, state->left_waits, NULL);
	cpuset_add(&self->live, cpu);
	cpuset_remove(&self->missing, cpu);
	return 0;
}

/* Once a program has run there or the CPU is seen offline, no earlier one is still at work. */
static void stop_cpu(struct counting *self, int cpu, int code, struct snapshot *snapshot)
{
	struct cpu_state *state = count_program_state(&self->program, cpu);

	publish(&state->active, 0);
	count_program_flush(&self->program, cpu, FLUSH_ONLY);
	drain_cpu(&self->drain, cpu, state->newest, snapshot);
	wait_table_drain(&self->program, cpu, state->newest_wait, snapshot);
	state->newest = state->used = state->newest_wait = state->used_waits = 0;
	count_program_unbind_cpu(&self->program, cpu);
	counter_set_close_cpu(&self->set, cpu);
	cpuset_remove(&self->live, cpu);
	cpuset_add(&self->missing, cpu);
	log_warn("CPU %d stopped counting (%s); counts are partial until it is back", cpu,
		 code == -ENXIO ? "it went offline" : strerror(-code));
}

/* On a hybrid machine the kernel learns a CPU's kind, and lists it, only once it is online. */
static void add_to_its_pmu(struct counting *self, int cpu)
{
	vec_each(group, &self->setup.plan->groups)
		if (group->grows_with &&
		    pmu_lists_cpu(self->setup.paths->sysfs, group->grows_with, cpu))
			cpuset_add(&group->cpus, cpu);
}

/* A CPU that is still on its way up fails here, and its next hotplug step brings us back. */
static void restart_cpu(struct counting *self, int cpu, struct snapshot *snapshot)
{
	struct error err;
	int ret = perf_reserve_descriptors(self->set.counters.len + 1, &err);

	add_to_its_pmu(self, cpu);
	if (!ret)
		ret = counter_set_open_cpu(&self->set, cpu, &err);
	if (!ret)
		ret = count_program_bind_cpu(&self->program, &self->set, cpu, &err);
	if (!ret)
		ret = start_cpu(self, cpu, &err);
	drain_note_gap(&self->drain, cpu, snapshot);
	if (!ret) {
		log_info("CPU %d is online, and is being counted", cpu);
		return;
	}
	log_debug("CPU %d: %s", cpu, err.text);
	count_program_unbind_cpu(&self->program, cpu);
	counter_set_close_cpu(&self->set, cpu);
	cpuset_add(&self->missing, cpu);
}

/* Returns 0, or a -errno if the CPU cannot be reached. */
static int swap_and_drain(struct counting *self, int cpu, struct snapshot *snapshot)
{
	int list = count_program_flush(&self->program, cpu, FLUSH_AND_SWAP);

	if (list < 0)
		return list;
	drain_cpu(&self->drain, cpu, list, snapshot);
	wait_table_drain(&self->program, cpu, count_program_state(&self->program, cpu)->left_waits,
			 snapshot);
	return 0;
}

static int room_needed(const struct topology *topology)
{
	int cpus = topology->cpu_limit;

	while (cpus > 1 && !cpuset_has(&topology->online, cpus - 1))
		cpus--;
	return cpus;
}

/* Makes room for the CPUs below `room`, and binds the counters of `cpus`. */
static int load_and_bind(struct counting *self, struct count_program *program,
			 struct read_path path, int room, const struct cpuset *cpus,
			 struct error *err)
{
	const struct count_program_setup setup = {
		.set = &self->set,
		.hierarchy = self->setup.mount->hierarchy,
		.cgroups = self->setup.tree->by_id.len,
		.path = path,
		.reasons = self->reasons,
		.tasks = self->setup.splits_tasks,
		.max_overhead = self->setup.max_overhead,
		.times_hooks = self->setup.times_hooks,
		.instructions = siblings_instructions(&self->set, &self->setup.plan->columns),
		.online_cpus = cpuset_count(&self->setup.topology->online),
		.cpus = room,
		.prepare = producers_prepare,
	};
	int ret = count_program_load(program, &setup, err);

	for (int cpu = cpuset_next(cpus, 0); !ret && cpu >= 0; cpu = cpuset_next(cpus, cpu + 1))
		ret = count_program_bind_cpu(program, &self->set, cpu, err);
	if (ret) {
		log_debug("%s", err->text);
		count_program_free(program);
	}
	return ret;
}

/* Waits that are under way lose their start, and the counts a moment, so all are partial. */
static void replace_program(struct counting *self, const struct count_program *next,
			    struct snapshot *snapshot)
{
	struct count_program old = self->program;
	struct error ignored;

	cpuset_each(cpu, &self->live) {
		int ret = swap_and_drain(self, cpu, snapshot);

		if (ret)
			stop_cpu(self, cpu, ret, snapshot);
	}
	self->program = *next;
	ring_unmap(&self->wakeups);
	self->wakeups.fd = count_program_wakeup_map(next);
	self->wakeups_missed = self->tasks.refused = 0;
	task_split_set_scope(&self->tasks, &self->tasks.scope);
	cpuset_each(cpu, &self->live) {
		int ret = start_cpu(self, cpu, &ignored);

		if (ret)
			stop_cpu(self, cpu, ret, NULL);
		drain_note_gap(&self->drain, cpu, snapshot);
	}
	/* The old program alone has seen the steps that ran while this one was loaded. */
	for (int cpu = 0; cpu < self->set.cpu_limit; cpu++)
		publish(&count_program_state(next, cpu)->hotplugged, 1);
	count_program_free(&old);
}

/* A map cannot grow. The old program goes on counting while one with larger maps is loaded. */
static void make_room(struct counting *self, int needed, struct snapshot *snapshot)
{
	int room = MIN(MAX(needed, 2 * self->program.cpus), self->set.cpu_limit);
	struct count_program next;
	struct error err;
	int ret = load_and_bind(self, &next, self->program.path, room, &self->live, &err)
			  ?: count_program_attach(&next, &err);

	if (!ret && watchlist_add(self->source.fd, count_program_wakeup_map(&next)))
		ret = error_errno(&err, "cannot set up epoll");
	if (!ret) {
		log_debug("the maps now have room for %d CPUs", room);
		replace_program(self, &next, snapshot);
		return;
	}
	log_warn("CPUs from %d on cannot be counted: %s", self->program.cpus, err.text);
	self->refused_cpus = needed;
	count_program_free(&next);
}

/* The maps follow the CPUs that are online: a virtual machine may have hundreds that never come. */
static int follow_new_cpus(struct counting *self, struct snapshot *snapshot, struct error *err)
{
	struct topology *topology = self->setup.topology;
	bool any = false;
	int ret;

	for (int cpu = self->program.cpus; cpu < topology->cpu_limit; cpu++) {
		uint32_t *flag = &count_program_state(&self->program, cpu)->hotplugged;

		/* take_cpu() clears the others. */
		any |= is_wanted(self, cpu) ? *flag
					    : __atomic_exchange_n(flag, 0, __ATOMIC_SEQ_CST);
	}
	ret = any ? topology_refresh(topology, self->setup.paths->sysfs, err) : 0;
	if (!ret && room_needed(topology) > MAX(self->program.cpus, self->refused_cpus))
		make_room(self, room_needed(topology), snapshot);
	return ret;
}

/* Takes one CPU's rows. Returns whether it may have come online. */
static bool take_cpu(struct counting *self, int cpu, struct snapshot *snapshot)
{
	struct cpu_state *state = count_program_state(&self->program, cpu);
	bool hotplugged = __atomic_exchange_n(&state->hotplugged, 0, __ATOMIC_SEQ_CST);

	if (cpuset_has(&self->live, cpu)) {
		int ret = swap_and_drain(self, cpu, snapshot);

		/* Loading a module runs hotplug steps too, so a step alone proves nothing. */
		if (!ret && !(hotplugged && counter_set_frozen(&self->set, cpu)))
			return false;
		stop_cpu(self, cpu, ret ?: -ENXIO, snapshot);
	}
	if (!cpuset_has(&self->missing, cpu))
		return hotplugged;
	drain_note_gap(&self->drain, cpu, snapshot);
	return true;
}

/* Any cgroup may be an ancestor of one whose parent is unknown, so all counts are then partial. */
static void adopt_unknown_owners(struct counting *self, struct snapshot *snapshot)
{
	bool any = false;

	vec_each(slice, &snapshot->slices)
		any |= cgroup_watch_adopt(self->watch, slice->owner);
	if (any)
		cpuset_each(cpu, &self->live)
			drain_note_gap(&self->drain, cpu, snapshot);
}

/* Without those hooks the time is still right. */
static void follow_packets(struct counting *self)
{
	struct error err;

	if (count_program_follow_packets(&self->program, now_ns(), &err))
		log_warn("interrupts are not blamed on whose packets they were: %s", err.text);
}

static int take(struct source *source, struct snapshot *snapshot, struct error *err)
{
	struct counting *self = (struct counting *)source;
	struct topology *topology = self->setup.topology;
	struct cpuset returning = { 0 };
	int ret = follow_new_cpus(self, snapshot, err);

	if (ret)
		return ret;
	self->take_due = false;
	follow_packets(self);
	sleepers_charge(&self->program, &self->live, &self->next_search_ns);
	for (int cpu = 0; cpu < topology->cpu_limit; cpu++)
		if (is_wanted(self, cpu) && take_cpu(self, cpu, snapshot))
			cpuset_add(&returning, cpu);
	snapshot->end_ns = now_ns();
	if (cpuset_count(&returning))
		ret = topology_refresh(topology, self->setup.paths->sysfs, err);
	siblings_place(&self->program, &topology->online, &self->live, snapshot);
	cpuset_and(&returning, &topology->online);
	cpuset_each(cpu, &returning)
		restart_cpu(self, cpu, snapshot);
	ret = ret ?: cgroup_watch_update(self->watch, err);
	if (!ret && self->setup.splits_tasks)
		task_split_resolve(&self->tasks, snapshot);
	if (!ret)
		adopt_unknown_owners(self, snapshot);
	return ret;
}

static int on_wakeup(void *context, void *data, size_t size)
{
	struct counting *self = context;
	const struct wakeup *wakeup = data;

	if (size >= sizeof(*wakeup) && wakeup->reason == WAKE_PACKETS)
		return 0;
	if (size < sizeof(*wakeup) || wakeup->reason != WAKE_TASK_MOVED) {
		self->take_due = true;
		return 0;
	}
	/* Any thread of the process may have moved. If its CPU is gone, the next take finds out. */
	cpuset_each(cpu, &self->live) {
		const struct cpu_state *state = count_program_state(&self->program, cpu);

		/* The previous task may be back, by a switch that was not traced. */
		if (state->tgid == wakeup->tgid || state->previous_tgid == wakeup->tgid)
			count_program_flush(&self->program, cpu, FLUSH_ONLY);
	}
	return 0;
}

static int service(struct source *source, struct error *err)
{
	struct counting *self = (struct counting *)source;
	int ret = ring_consume(&self->wakeups);
	uint64_t missed = count_program_wakeups_missed(&self->program);

	if (ret < 0)
		return libbpf_explain(err, ret, "read BPF's notices");
	/* A take flushes every CPU and looks for hotplug, so it answers any wake-up. */
	if (missed != self->wakeups_missed) {
		log_debug("wake-ups found no room; reading every CPU");
		self->take_due = true;
	}
	self->wakeups_missed = missed;
	follow_packets(self);
	ret = cgroup_watch_update(self->watch, err);
	return ret ? ret : self->take_due;
}

static void close_source(struct source *source)
{
	struct counting *self = (struct counting *)source;

	if (source->fd >= 0)
		close(source->fd);
	ring_unmap(&self->wakeups);
	drain_free(&self->drain);
	task_split_free(&self->tasks);
	count_program_free(&self->program);
	counter_set_free(&self->set);
	cgroup_watch_close(self->watch);
	free(self);
}

/* On return, cpus holds those whose counters are open. */
static int open_counters(struct counting *self, struct cpuset *cpus, struct error *err)
{
	const struct counting_setup *setup = &self->setup;
	int ret;

	*cpus = setup->topology->online;
	if (setup->cpus)
		cpuset_and(cpus, setup->cpus);
	counter_set_init(&self->set, setup->plan, setup->topology->cpu_limit, !setup->force_helper);
	ret = perf_reserve_descriptors(cpuset_count(cpus) * (self->set.counters.len + 1), err);
	for (int cpu = cpuset_next(cpus, 0); !ret && cpu >= 0; cpu = cpuset_next(cpus, cpu + 1))
		ret = counter_set_open_cpu(&self->set, cpu, err);
	if (!ret)
		counter_set_mark_unsupported(&self->set, &setup->plan->columns);
	counter_set_expect_later(&self->set);
	return ret;
}

/* Tries the ways of reading software counters, the cheapest first. */
static int load_program(struct counting *self, const struct cpuset *cpus, struct error *err)
{
	int ret = count_program_helper_has_times(err), room = room_needed(self->setup.topology);
	struct read_path path = { self->setup.force_helper ? SOFTWARE_HELPER : SOFTWARE_LOAD, ret };

	if (ret < 0)
		return ret;
	while ((ret = load_and_bind(self, &self->program, path, room, cpus, err)) &&
	       path.software != SOFTWARE_HELPER)
		path.software++;
	return ret;
}

static bool is_refusal(int code)
{
	return code == -EINVAL || code == -EACCES || code == -E2BIG || code == -ESRCH;
}

/* Gives up the columns of each producer that the kernel refuses, or that does not work on it. */
static int try_producers(struct counting *self, const struct cpuset *cpus, struct error *err)
{
	struct columns *columns = &self->setup.plan->columns;
	reason_set working = 0;

	for (const struct producer *each = producers(); each->reasons; each++) {
		reason_set wanted = producers_reasons(columns_reasons(columns)) & each->reasons;
		const char *obstacle = NULL;
		char refused[128];
		int ret = -EINVAL;

		if (!wanted)
			continue;
		snprintf(refused, sizeof(refused),
			 "this kernel refuses the program that measures %s; -v shows why",
			 each->what);
		self->reasons = working | wanted;
		if (!(each->needs & ~working))
			ret = load_program(self, cpus, err);
		if (ret && !is_refusal(ret))
			return ret;
		if (ret || (each->obstacle && (obstacle = each->obstacle(&self->program))))
			columns_give_up(columns, each->reasons, obstacle ?: refused);
		else
			working = self->reasons;
		count_program_free(&self->program);
	}
	self->reasons = working;
	return 0;
}

static bool meets_obstacle(const struct count_program *program)
{
	for (const struct producer *each = producers(); each->reasons; each++)
		if (each->reasons & program->reasons && each->obstacle && each->obstacle(program))
			return true;
	return false;
}

/* Where the kernel cannot give a reason, the rest goes on. */
static int load_with_reasons(struct counting *self, const struct cpuset *cpus, struct error *err)
{
	struct columns *columns = &self->setup.plan->columns;
	int ret;

	siblings_check(columns, self->setup.paths->sysfs, cpus);
	self->reasons = producers_reasons(columns_reasons(columns));
	ret = load_program(self, cpus, err);
	if (!self->reasons || (ret ? !is_refusal(ret) : !meets_obstacle(&self->program)))
		return ret;
	count_program_free(&self->program);
	return try_producers(self, cpus, err) ?: load_program(self, cpus, err);
}

static int listen_to_kernel(struct counting *self, struct error *err)
{
	self->wakeups =
		(struct ring){ count_program_wakeup_map(&self->program), on_wakeup, self, NULL };
	self->source.fd = watchlist_open(self->wakeups.fd, cgroup_watch_fd(self->watch), err);
	return self->source.fd < 0 ? self->source.fd : 0;
}

static int start(struct counting *self, struct error *err)
{
	struct cpuset cpus = { 0 };
	int ret = libbpf_prepare(err);

	if (!ret)
		ret = open_counters(self, &cpus, err);
	if (!ret)
		ret = cgroup_watch_open(self->setup.mount, self->setup.tree, &self->watch, err);
	if (!ret)
		ret = load_with_reasons(self, &cpus, err);
	if (!ret)
		ret = listen_to_kernel(self, err);
	/*
	 * After the counters, so that a sched_switch tracepoint among them ticks before our hook.
	 */
	if (!ret)
		ret = count_program_attach(&self->program, err);
	if (ret)
		return ret;
	self->tasks = (struct task_split){ .program = &self->program, .tree = self->setup.tree };
	drain_init(&self->drain, &self->set, &self->program, &self->tasks);
	for (int cpu = cpuset_next(&cpus, 0); !ret && cpu >= 0; cpu = cpuset_next(&cpus, cpu + 1))
		ret = start_cpu(self, cpu, err);
	self->source.start_ns = now_ns();
	return ret;
}

int counting_open(const struct counting_setup *setup, struct source **out, struct error *err)
{
	struct counting *self = xcalloc(1, sizeof(*self));
	int ret;

	self->source = (struct source){ -1, 0, service, take, close_source };
	self->setup = *setup;
	ret = start(self, err);
	if (ret)
		close_source(&self->source);
	*out = ret ? NULL : &self->source;
	return ret;
}

void counting_split_tasks(struct source *source, const struct task_scope *scope)
{
	task_split_set_scope(&((struct counting *)source)->tasks, scope);
}

uint64_t counting_reading_cost(const struct source *source, int cpu)
{
	const struct count_program *program = &((const struct counting *)source)->program;

	/* The cost is a moving average, which takes a number of readings to settle. */
	for (int i = 0; program->layout.ns_per_cost && i < 8 << COST_FRACTION_BITS; i++)
		count_program_flush(program, cpu, FLUSH_ONLY);
	return count_program_state(program, cpu)->sampler.usual_cost >> COST_FRACTION_BITS;
}

struct read_path counting_read_path(const struct source *source)
{
	return ((const struct counting *)source)->program.path;
}
