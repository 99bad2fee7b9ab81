#include "unit/fake_kernel.h"

#include <stdlib.h>

#include "base/vec.h"
#include "unit/fake_bpf.h"
#include "unit/fake_sleep.h"

const volatile struct count_layout layout = {
	.direct = FAKE_WORDS,
	.exact_direct = FAKE_WORDS,
	.words = FAKE_WORDS,
	.table_bits = FAKE_TABLE_BITS,
	.needs_clock = 1,
	.tasks = 1,
};

const volatile __u32 wait_table_bits = FAKE_WAIT_BITS;
const volatile reason_set wanted_reasons =
	REASON_BIT(REASON_SIBLING) | REASONS_CPU_WAIT | REASONS_BLOCKED;
const volatile __u64 most_kept_waiters = FAKE_WAITERS / 2;

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-function"
#include "../../bpf/count.bpf.c" /* NOLINT(bugprone-suspicious-include) */

enum {
	MAX_TASKS = 2 * FAKE_WAITERS,
	MAX_GROUPS = 1024,
	TABLE_ROWS = (1 << FAKE_TABLE_BITS) + EXTRA_ROWS
};

enum { ASLEEP = 1, FAIR_PRIORITY = 120 };

enum { WAIT_ROWS = (1 << FAKE_WAIT_BITS) + EXTRA_WAIT_ROWS };

typedef __u64 row_memory[(sizeof(struct row_head) + sizeof(struct task_note)) / 8 + FAKE_WORDS];

struct fake_task {
	struct task_struct task;
	struct css_set set;
	struct cgroup cgroup;
	struct kernfs_node node;
	struct list_head *queued_by; /* its link in a list of the run queue, or NULL */
	struct list_head unlisted;   /* the link of one that is in no list */
	struct waiter waiter;
	bool has_waiter;
	struct fake_sleep sleep;
};

struct fake_group {
	struct cfs_rq queue;
	struct sched_entity above; /* stands for the group below in this one */
	struct task_group group;
	struct cgroup cgroup;
	struct kernfs_node node;
	struct cgroup_root root;
};

struct fake_cpu {
	struct rq rq;
	struct cfs_rq root;
	struct timeline timeline;
	struct cpu_throttling throttling;
	struct unlisted unlisted;
	struct task_struct *idle;
	struct perf_event counters[FAKE_WORDS];
	__u64 state[(sizeof(struct cpu_state) + FAKE_WORDS * sizeof(struct word_state)) / 8];
};

static struct {
	struct fake_cpu cpus[FAKE_CPUS], *cpu;
	struct fake_task tasks[MAX_TASKS];
	row_memory rows[FAKE_CPUS * 2 * TABLE_ROWS], taken[TABLE_ROWS];
	struct wait_row wait_rows[FAKE_CPUS * 2 * WAIT_ROWS];
	struct wait_row taken_waits[WAIT_ROWS];
	struct fake_group groups[MAX_GROUPS];
	__u64 sleepers[2 * FAKE_WAITERS];
	size_t pushed, popped;
	struct core core;
	unsigned short seed[3];
	size_t task_count, group_count, taken_count;
	__u64 now;
	int refusals, wakeups, waiters, steps_left;
	void (*interrupt)(void), (*pause)(void);
	__u64 clock_cost_ns;
	const char *missing_field;
	bool hides_wakeups;
} kernel;

static void *step(void *pointer)
{
	void (*act)(void) = kernel.interrupt;
	struct fake_cpu *cpu = kernel.cpu;

	if (act && !kernel.steps_left--) {
		kernel.interrupt = NULL;
		act();
		kernel.cpu = cpu;
	}
	return pointer;
}

static bool has_field(const char *expression)
{
	return !kernel.missing_field || !strstr(expression, kernel.missing_field);
}

/* The one hash map is that of waiters, and its keys are the addresses of tasks. */
static struct fake_task *task_of_key(const void *key)
{
	return *(struct fake_task *const *)key;
}

static long bpf_map_update_elem(const void *map, const void *key, const void *value, __u64 flags)
{
	struct fake_task *task = task_of_key(step((void *)key));

	assert_true(map == &waiters && flags == BPF_NOEXIST);
	if (task->has_waiter || kernel.waiters == FAKE_WAITERS)
		return -1;
	task->waiter = *(const struct waiter *)value;
	task->has_waiter = true;
	kernel.waiters++;
	return 0;
}

static long bpf_map_delete_elem(const void *map, const void *key)
{
	assert_true(map == &waiters && task_of_key(key)->has_waiter);
	task_of_key(key)->has_waiter = false;
	kernel.waiters--;
	return 0;
}

static void *bpf_map_lookup_elem(const void *map, const void *key)
{
	const __u32 *index = step((void *)key);

	if (map == &cores)
		return &kernel.core;
	if (map == &wait_rows)
		return &kernel.wait_rows[*index];
	if (map == &waiters)
		return task_of_key(key)->has_waiter ? &task_of_key(key)->waiter : NULL;
	if (map == &unlisted)
		return &kernel.cpus[*index].unlisted;
	if (map == &timelines)
		return &kernel.cpus[*index].timeline;
	if (map == &throttlings)
		return &kernel.cpus[*index].throttling;
	return map == &states ? kernel.cpus[*index].state : kernel.rows[*index];
}

static long bpf_map_push_elem(const void *map, const void *value, __u64 flags)
{
	assert_true(map == &sleepers);
	if (kernel.pushed - kernel.popped == ARRAY_SIZE(kernel.sleepers)) {
		if (flags != BPF_EXIST)
			return -1;
		kernel.popped++;
	}
	kernel.sleepers[kernel.pushed++ % ARRAY_SIZE(kernel.sleepers)] = *(const __u64 *)value;
	return 0;
}

static long bpf_map_pop_elem(const void *map, void *value)
{
	assert_true(map == &sleepers);
	if (kernel.pushed == kernel.popped)
		return -1;
	*(__u64 *)value = kernel.sleepers[kernel.popped++ % ARRAY_SIZE(kernel.sleepers)];
	return 0;
}

struct fake_sleep *fake_sleep_of(struct task_struct *task)
{
	return &((struct fake_task *)task)->sleep;
}

static __u64 probe_sleep(__u64 task)
{
	return fake_sleep_of((void *)task)->key;
}

static bool is_frozen_in_place(struct task_struct *task)
{
	return fake_sleep_of(task)->is_frozen_in_place;
}

static bool find_reply(__u64 task, struct awaited *span)
{
	span->key = fake_sleep_of((void *)task)->reply;
	return span->key;
}

static long bpf_ringbuf_output(const void *map, const void *data, __u64 size, __u64 flags)
{
	(void)map, (void)data, (void)size, (void)flags;
	if (kernel.refusals)
		return -kernel.refusals--;
	kernel.wakeups++;
	return 0;
}

/* The run queue's clock has another origin. */
static __u64 bpf_ktime_get_ns(void)
{
	kernel.now += kernel.clock_cost_ns;
	return kernel.now + 777;
}

static __u32 bpf_get_smp_processor_id(void)
{
	return kernel.cpu - kernel.cpus;
}

static __u64 bpf_get_current_task(void)
{
	return (__u64)kernel.cpu->rq.curr;
}

static __u32 bpf_get_prandom_u32(void)
{
	return (__u32)jrand48(kernel.seed);
}

static void list_init(struct list_head *head)
{
	head->next = head->prev = head;
}

static void boot_cpu(int cpu)
{
	static const __u8 counts[FAKE_WORDS] = { COUNTS_FAULTS, COUNTS_MIGRATIONS, COUNTS_OTHER };
	struct cpu_state *state = (struct cpu_state *)kernel.cpus[cpu].state;

	fake_use_cpu(cpu);
	kernel.cpu->root.rq = &kernel.cpu->rq;
	kernel.cpu->rq.cpu = cpu;
	kernel.cpu->idle = kernel.cpu->rq.curr = fake_task(0, 1);
	list_init(&kernel.cpu->rq.cfs_tasks);
	list_init(&kernel.cpu->rq.scx.runnable_list);
	for (int i = 0; i < RT_PRIORITIES; i++)
		list_init(&kernel.cpu->rq.rt.active.queue[i]);
	for (int i = 0; i < FAKE_WORDS; i++)
		state->words[i] = (struct word_state){ .source = (__u64)&kernel.cpu->counters[i],
						       .counts = counts[i] };
	state->owner = OWNER_LOST;
	state->active = 1;
	fake_run(1000000, 0, 0);
}

static void take(__u64 how);

void fake_boot(void)
{
	memset(&kernel, 0, sizeof(kernel));
	suspect_tgid = 1;
	wakeups_missed = kept_waiters = tasks_refused = 0;
	split.on = waiters_are_scarce = sleeps_missed = 0;
	loose_waiters = sleeps_began = reading_ns = 0;
	for (int cpu = 0; cpu < FAKE_CPUS; cpu++)
		boot_cpu(cpu);
	for (int cpu = FAKE_CPUS; cpu--;) {
		fake_use_cpu(cpu);
		take(FLUSH_FIRST);
	}
}

void fake_use_cpu(int cpu)
{
	kernel.cpu = &kernel.cpus[cpu];
}

struct task_struct *fake_task(int tgid, uint64_t cgroup)
{
	struct fake_task *made = &kernel.tasks[kernel.task_count++];

	assert_true(kernel.task_count < MAX_TASKS);
	made->node.id = cgroup;
	made->cgroup.kn = &made->node;
	made->set.dfl_cgrp = &made->cgroup;
	made->task.cgroups = &made->set;
	made->task.tgid = tgid;
	made->task.pid = tgid ? (int)kernel.task_count : 0;
	made->task.group_leader = &made->task;
	made->task.start_time = kernel.now;
	made->task.prio = FAIR_PRIORITY;
	made->task.__state = ASLEEP;
	made->task.se.cfs_rq = &kernel.cpu->root;
	return &made->task;
}

static void link_task(struct task_struct *task)
{
	struct rq *rq = &kernel.cpu->rq;
	struct list_head *link = &task->se.group_node, *head = &rq->cfs_tasks;

	if (task->prio < 0) {
		link = head = &((struct fake_task *)task)->unlisted;
		list_init(head);
	} else if (task->prio < RT_PRIORITIES) {
		link = &task->rt.run_list, head = &rq->rt.active.queue[task->prio];
		rq->rt.rt_nr_running++;
	} else if (task->scx.flags) {
		link = &task->scx.runnable_node, head = &rq->scx.runnable_list;
	}
	*link = (struct list_head){ head->next, head };
	head->next = head->next->prev = link;
	((struct fake_task *)task)->queued_by = link;
}

static void enqueue(struct task_struct *task)
{
	if (task->se.cfs_rq->rq != &kernel.cpu->rq) {
		task->se.cfs_rq = &kernel.cpu->root;
		task->se.parent = NULL;
		task->sched_migrated = 1;
	}
	task->rt.rt_rq = &kernel.cpu->rq.rt;
	if (!((struct fake_task *)task)->queued_by)
		link_task(task);
	if (!task->sched_info.last_queued)
		task->sched_info.last_queued = kernel.now;
}

static void dequeue(struct task_struct *task)
{
	struct list_head *link = ((struct fake_task *)task)->queued_by;

	link->prev->next = link->next;
	link->next->prev = link->prev;
	list_init(link);
	((struct fake_task *)task)->queued_by = NULL;
}

void fake_wake(struct task_struct *task)
{
	__u64 args[1] = { (__u64)task };

	enqueue(task);
	task->__state = task->se.sched_delayed = 0;
	if (!kernel.hides_wakeups)
		cgperf_wakeup(args);
}

void fake_wake_real_time(struct task_struct *task)
{
	task->prio = RT_PRIORITIES / 2;
	fake_wake(task);
}

static void end_stamp(struct task_struct *task)
{
	if (task->sched_info.last_queued)
		task->sched_info.run_delay += kernel.now - task->sched_info.last_queued;
	task->sched_info.last_queued = 0;
}

void fake_migrate(struct task_struct *task)
{
	__u64 args[2] = { (__u64)task, bpf_get_smp_processor_id() };

	dequeue(task);
	end_stamp(task);
	cgperf_migrate(args);
	enqueue(task);
}

struct cfs_rq *fake_limit(struct task_struct *task, uint64_t cgroup)
{
	struct fake_group *made = &kernel.groups[kernel.group_count++];
	struct sched_entity *entity = &task->se;

	assert_true(kernel.group_count < MAX_GROUPS);
	made->node.id = cgroup;
	made->cgroup = (struct cgroup){ .kn = &made->node, .root = &made->root };
	/* Others are made and removed in between. */
	made->group.css = (struct cgroup_subsys_state){ &made->cgroup,
							.serial_nr = 1 + nrand48(kernel.seed) };
	made->queue = (struct cfs_rq){ &kernel.cpu->rq, &made->group, .runtime_enabled = 1 };
	while (entity->parent)
		entity = entity->parent;
	made->above.cfs_rq = entity->cfs_rq;
	entity->cfs_rq = &made->queue;
	entity->parent = &made->above;
	return &made->queue;
}

void fake_throttle(struct task_struct *task, struct cfs_rq *group, bool on)
{
	for (struct sched_entity *entity = &task->se;; entity = entity->parent) {
		entity->cfs_rq->throttle_count = on;
		if (!on)
			entity->cfs_rq->throttled_clock_self_time +=
				kernel.now - group->throttled_clock;
		if (entity->cfs_rq == group)
			break;
	}
	group->throttled = on;
	group->throttled_clock = on ? kernel.now : 0;
	if (!on)
		group->tg->cfs_bandwidth.period_timer._softexpires = (__s64)bpf_ktime_get_ns();
}

void fake_move(uint64_t cgroup)
{
	struct fake_task *task = (struct fake_task *)kernel.cpu->rq.curr;
	struct cgroup_root root = { 0 };
	struct cgroup to = { .root = &root };
	__u64 args[3] = { (__u64)&to, 0, (__u64)task };

	task->node.id = cgroup;
	cgperf_moved(args);
}

struct rq *fake_run_queue(void)
{
	return &kernel.cpu->rq;
}

void fake_lack(const char *field)
{
	kernel.missing_field = field;
}

void fake_hide_wakeups(void)
{
	kernel.hides_wakeups = true;
}

void fake_interrupt(int reads, void (*act)(void))
{
	kernel.steps_left = reads;
	kernel.interrupt = act;
}

void fake_slow_readings(uint64_t ns, void (*pause)(void))
{
	kernel.clock_cost_ns = ns;
	kernel.pause = pause;
}

void fake_share_core(void)
{
	for (int cpu = 0; cpu < FAKE_CPUS; cpu++)
		((struct cpu_state *)kernel.cpus[cpu].state)->sibling = 1 + !cpu;
}

void fake_hold_core(int cpu)
{
	kernel.core.wanted[cpu] = 1;
}

void fake_split_threads(void)
{
	split.on = split.threads = 1;
}

uint64_t fake_tasks_refused(void)
{
	return tasks_refused;
}

int fake_waiters(void)
{
	return kernel.waiters;
}

void fake_run(uint64_t ns, uint64_t faults, uint64_t marks)
{
	kernel.now += ns;
	for (int cpu = 0; cpu < FAKE_CPUS; cpu++) {
		kernel.cpus[cpu].rq.clock = kernel.now;
		kernel.cpus[cpu].rq.clock_pelt += ns;
		if (kernel.cpus[cpu].rq.curr)
			kernel.cpus[cpu].rq.curr->se.sum_exec_runtime += ns;
	}
	kernel.cpu->rq.curr->min_flt += faults;
	kernel.cpu->counters[FAKE_FAULTS].count.word += faults;
	kernel.cpu->counters[FAKE_MARKS].count.word += marks;
}

/* As in the kernel, this comes after the tracepoint. */
static void arrive(struct task_struct *task)
{
	if (task->sched_info.last_queued) {
		task->sched_info.last_arrival = kernel.now;
		task->sched_info.pcount++;
	}
	end_stamp(task);
	kernel.cpu->counters[FAKE_MIGRATIONS].count.word += task->sched_migrated;
	task->sched_migrated = 0;
}

void fake_switch(struct task_struct *next, int how)
{
	struct task_struct *prev = kernel.cpu->rq.curr;
	__u64 args[3] = { !!(how & PREEMPTED), (__u64)prev, (__u64)(next ?: kernel.cpu->idle) };

	if (next && !((struct fake_task *)next)->queued_by)
		fake_wake(next);
	if (prev->tgid && !(how & (PREEMPTED | DELAYED)))
		dequeue(prev);
	prev->__state = how & PREEMPTED && !(how & DROWSY) ? 0 : ASLEEP;
	prev->se.sched_delayed = !!(how & DELAYED);
	prev->exit_state = how & EXITS;
	prev->nvcsw++;
	kernel.cpu->rq.nr_switches++;
	if (!(how & UNTRACED))
		cgperf_switch(args);
	if (prev->tgid && !prev->__state)
		prev->sched_info.last_queued = kernel.now;
	if (next)
		arrive(next);
	kernel.cpu->rq.curr = next ?: kernel.cpu->idle;
}

static void take_waits(void)
{
	struct wait_row *copy = memset(kernel.taken_waits, 0, sizeof(kernel.taken_waits));

	for (__u64 link = fake_state()->left_waits; link; link = copy++->older) {
		*copy = kernel.wait_rows[link - 1];
		kernel.wait_rows[link - 1] = (struct wait_row){ 0 };
	}
}

static void take(__u64 how)
{
	__u64 link;

	while ((link = cgperf_flush(&how)) == FLUSH_AGAIN)
		if (kernel.pause)
			kernel.pause();
	for (kernel.taken_count = 0; link; kernel.taken_count++) {
		__u64 *row = kernel.rows[link - 1];

		link = ((struct row_head *)row)->older;
		memcpy(kernel.taken[kernel.taken_count], row, sizeof(row_memory));
		memset(row, 0, sizeof(row_memory));
	}
	take_waits();
}

void fake_take(void)
{
	take(FLUSH_AND_SWAP);
}

size_t fake_charge_sleepers(void)
{
	size_t before = kernel.popped;

	for (__u64 is_first = true; cgperf_sleepers(&is_first);)
		is_first = false;
	return kernel.popped - before - 1;
}

void fake_enlist(void)
{
	sleeps_missed = 0;
	for (size_t i = FAKE_CPUS; i < kernel.task_count; i++)
		cgperf_enlist(&(struct bpf_iter__task){ .task = &kernel.tasks[i].task });
}

const struct row_head *fake_row(uint64_t owner)
{
	static const row_memory none;

	for (size_t i = 0; i < kernel.taken_count; i++)
		if (((struct row_head *)kernel.taken[i])->owner == owner)
			return (struct row_head *)kernel.taken[i];
	return (const struct row_head *)none;
}

bool fake_has_row(uint64_t owner)
{
	return fake_row(owner)->owner;
}

const struct wait_row *fake_wait_row(uint64_t victim, uint64_t key)
{
	static const struct wait_row none;

	for (size_t i = 0; i < WAIT_ROWS; i++)
		if (kernel.taken_waits[i].victim == victim && kernel.taken_waits[i].key == key)
			return &kernel.taken_waits[i];
	return &none;
}

const struct cpu_state *fake_state(void)
{
	return (struct cpu_state *)kernel.cpu->state;
}

void fake_fill_ring(int count)
{
	kernel.refusals = count;
}

int fake_wakeups_sent(void)
{
	return kernel.wakeups;
}

uint64_t fake_wakeups_missed(void)
{
	return wakeups_missed;
}

void fake_hotplug(void)
{
	__u64 cpu = bpf_get_smp_processor_id();

	cgperf_hotplug(&cpu);
}
