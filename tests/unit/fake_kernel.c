#include "unit/fake_kernel.h"

#include <stdlib.h>

#include "unit/fake_bpf.h"

const volatile struct count_layout layout = {
	.direct = FAKE_WORDS,
	.words = FAKE_WORDS,
	.table_bits = FAKE_TABLE_BITS,
	.needs_clock = 1,
};

const volatile __u32 wait_table_bits = FAKE_WAIT_BITS;

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wtype-limits"
#include "../../bpf/count.bpf.c" /* NOLINT(bugprone-suspicious-include) */

enum { MAX_TASKS = 256, TABLE_ROWS = (1 << FAKE_TABLE_BITS) + EXTRA_ROWS };

enum { WAIT_ROWS = (1 << FAKE_WAIT_BITS) + EXTRA_WAIT_ROWS };

typedef __u64 row_memory[sizeof(struct row_head) / 8 + FAKE_WORDS];

struct fake_task {
	struct task_struct task;
	struct css_set set;
	struct cgroup cgroup;
	struct kernfs_node node;
	struct list_head *queued_by; /* its link in a list of the run queue, or NULL */
};

struct fake_cpu {
	struct rq rq;
	struct cfs_rq root;
	struct timeline timeline;
	struct cpu_throttling throttling;
	struct task_struct *idle, *running;
	struct perf_event counters[FAKE_WORDS];
	__u64 state[(sizeof(struct cpu_state) + FAKE_WORDS * sizeof(struct word_state)) / 8];
};

static struct {
	struct fake_cpu cpus[FAKE_CPUS], *cpu;
	struct fake_task tasks[MAX_TASKS];
	row_memory rows[FAKE_CPUS * 2 * TABLE_ROWS], taken[TABLE_ROWS];
	struct wait_row wait_rows[FAKE_CPUS * 2 * WAIT_ROWS];
	struct wait_row taken_waits[WAIT_ROWS];
	struct waiter waiters[1 << WAITER_BITS];
	unsigned short seed[3];
	size_t task_count, taken_count;
	__u64 now;
	int refusals, wakeups;
} kernel;

static void *bpf_map_lookup_elem(const void *map, const __u32 *index)
{
	if (map == &wait_rows)
		return &kernel.wait_rows[*index];
	if (map == &waiters)
		return &kernel.waiters[*index];
	if (map == &timelines)
		return &kernel.cpus[*index].timeline;
	if (map == &throttlings)
		return &kernel.cpus[*index].throttling;
	return map == &states ? kernel.cpus[*index].state : kernel.rows[*index];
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
	return kernel.now + 777;
}

static __u32 bpf_get_smp_processor_id(void)
{
	return kernel.cpu - kernel.cpus;
}

static __u64 bpf_get_current_task(void)
{
	return (__u64)kernel.cpu->running;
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
	kernel.cpu->idle = kernel.cpu->running = fake_task(0, 1);
	list_init(&kernel.cpu->rq.cfs_tasks);
	for (int i = 0; i < RT_PRIORITIES; i++)
		list_init(&kernel.cpu->rq.rt.active.queue[i]);
	for (int i = 0; i < FAKE_WORDS; i++)
		state->words[i] = (struct word_state){ .source = (__u64)&kernel.cpu->counters[i],
						       .counts = counts[i] };
	state->owner = OWNER_LOST;
	state->active = 1;
	fake_run(1000000, 0, 0);
}

void fake_boot(void)
{
	memset(&kernel, 0, sizeof(kernel));
	suspect_tgid = 1;
	wakeups_missed = 0;
	for (int cpu = 0; cpu < FAKE_CPUS; cpu++)
		boot_cpu(cpu);
	for (int cpu = FAKE_CPUS; cpu--;) {
		fake_use_cpu(cpu);
		fake_take();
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
	made->task.se.cfs_rq = &kernel.cpu->root;
	return &made->task;
}

static void enqueue(struct task_struct *task, struct list_head *link, struct list_head *head)
{
	if (task->se.cfs_rq->rq != &kernel.cpu->rq) {
		task->se.cfs_rq = &kernel.cpu->root;
		task->sched_migrated = 1;
	}
	*link = (struct list_head){ head->next, head };
	head->next = head->next->prev = link;
	((struct fake_task *)task)->queued_by = link;
	task->sched_info.last_queued = kernel.now;
}

static void dequeue(struct task_struct *task)
{
	struct list_head *link = ((struct fake_task *)task)->queued_by;

	link->prev->next = link->next;
	link->next->prev = link->prev;
	((struct fake_task *)task)->queued_by = NULL;
}

void fake_wake(struct task_struct *task)
{
	enqueue(task, &task->se.group_node, &kernel.cpu->rq.cfs_tasks);
}

void fake_wake_real_time(struct task_struct *task)
{
	enqueue(task, &task->rt.run_list, &kernel.cpu->rq.rt.active.queue[RT_PRIORITIES / 2]);
	kernel.cpu->rq.rt.rt_nr_running++;
}

void fake_migrate(struct task_struct *task)
{
	__u64 args[2] = { (__u64)task, bpf_get_smp_processor_id() };

	dequeue(task);
	task->sched_info.run_delay += kernel.now - task->sched_info.last_queued;
	task->sched_info.last_queued = 0;
	cgperf_migrate(args);
	fake_wake(task);
}

void fake_run(uint64_t ns, uint64_t faults, uint64_t marks)
{
	kernel.now += ns;
	for (int cpu = 0; cpu < FAKE_CPUS; cpu++) {
		kernel.cpus[cpu].rq.clock = kernel.now;
		if (kernel.cpus[cpu].running)
			kernel.cpus[cpu].running->se.sum_exec_runtime += ns;
	}
	kernel.cpu->running->min_flt += faults;
	kernel.cpu->counters[FAKE_FAULTS].count.word += faults;
	kernel.cpu->counters[FAKE_MARKS].count.word += marks;
}

/* As in the kernel, this comes after the tracepoint. */
static void arrive(struct task_struct *task)
{
	task->sched_info.run_delay += kernel.now - task->sched_info.last_queued;
	task->sched_info.last_queued = 0;
	task->sched_info.last_arrival = kernel.now;
	task->sched_info.pcount++;
	kernel.cpu->counters[FAKE_MIGRATIONS].count.word += task->sched_migrated;
	task->sched_migrated = 0;
}

void fake_switch(struct task_struct *next, int how)
{
	struct task_struct *prev = kernel.cpu->running;
	__u64 args[3] = { how & PREEMPTED, (__u64)prev, (__u64)(next ?: kernel.cpu->idle) };

	if (next && !((struct fake_task *)next)->queued_by)
		fake_wake(next);
	if (prev->tgid && !(how & PREEMPTED))
		dequeue(prev);
	kernel.cpu->rq.nr_switches++;
	if (!(how & UNTRACED))
		cgperf_switch(args);
	if (prev->tgid && how & PREEMPTED)
		prev->sched_info.last_queued = kernel.now;
	if (next)
		arrive(next);
	kernel.cpu->running = next ?: kernel.cpu->idle;
}

static void take_waits(void)
{
	struct wait_row *copy = memset(kernel.taken_waits, 0, sizeof(kernel.taken_waits));

	for (__u64 link = fake_state()->left_waits; link; link = copy++->older) {
		*copy = kernel.wait_rows[link - 1];
		kernel.wait_rows[link - 1] = (struct wait_row){ 0 };
	}
}

void fake_take(void)
{
	__u64 how = FLUSH_AND_SWAP, link = cgperf_flush(&how);

	for (kernel.taken_count = 0; link; kernel.taken_count++) {
		__u64 *row = kernel.rows[link - 1];

		link = ((struct row_head *)row)->older;
		memcpy(kernel.taken[kernel.taken_count], row, sizeof(row_memory));
		memset(row, 0, sizeof(row_memory));
	}
	take_waits();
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
