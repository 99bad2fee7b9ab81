/*
 * bpf/count.bpf.c compiled for the host, under a scheduler that does as a test tells it.
 * There are two CPUs. Each has three counters: page faults, migrations, and a tracepoint.
 */
#pragma once

#include "count_maps.h"
#include "unit/unit.h"
#include "vmlinux.h"
#include "wait_maps.h"

enum { FAKE_CPUS = 2, FAKE_TABLE_BITS = 8, FAKE_WAIT_BITS = 13, FAKE_WAITERS = 2048 };
enum { FAKE_FAULTS, FAKE_MIGRATIONS, FAKE_MARKS, FAKE_WORDS };

/* Starts afresh: both CPUs are idle and being counted, and CPU 0 is the current one. */
void fake_boot(void);
void fake_use_cpu(int cpu);

/* A sleeping thread of process `tgid`. It lasts until the next boot. */
struct task_struct *fake_task(int tgid, uint64_t cgroup);

/*
 * Puts it on the current CPU's run queue, as a task of the class that its `prio` and `scx.flags`
 * say. As in Linux 6.12, a task that is queued already keeps its stamp.
 */
void fake_wake(struct task_struct *task);
void fake_wake_real_time(struct task_struct *task);

/* Pulls a queued task over to the current CPU. As in Linux 6.12, that stamps a sleeping one too. */
void fake_migrate(struct task_struct *task);

/* Gives a task a group of the cpu controller on the current CPU, with a limit, above any it has. */
struct cfs_rq *fake_limit(struct task_struct *task, uint64_t cgroup);

/* The end of a throttling is also the start of a period. */
void fake_throttle(struct task_struct *task, struct cfs_rq *group, bool on);

/* The running task moves itself to another cgroup. */
void fake_move(uint64_t cgroup);

struct rq *fake_run_queue(void);

/* The kernel has no field of this name. */
void fake_lack(const char *field);

/* The kernel does not trace wake-ups. */
void fake_hide_wakeups(void);

/* Calls `act` once, after BPF has read memory so many more times. NULL takes it back. */
void fake_interrupt(int reads, void (*act)(void));

/* Each look at the clock takes so long. `pause` is called between the steps of a reading. */
void fake_slow_readings(uint64_t ns, void (*pause)(void));

/* The two CPUs are the threads of one core; and one of them never lets go of its lock. */
void fake_share_core(void);
void fake_hold_core(int cpu);

/* Gives each thread rows of its own. */
void fake_split_threads(void);
uint64_t fake_tasks_refused(void);

/* Time passes on both CPUs, and the current one's task causes these events. */
void fake_run(uint64_t ns, uint64_t faults, uint64_t marks);

/* The running task goes to sleep unless PREEMPTED. `next` is woken if need be; NULL is idle. */
enum {
	UNTRACED = 1,
	PREEMPTED = 2,
	DROWSY = 4,  /* it is preempted after it has set its state for a sleep */
	DELAYED = 8, /* it sleeps, and stays on the run queue */
	EXITS = 16,
};
void fake_switch(struct task_struct *next, int how);

/* Why a task sleeps, from its next sleep on. Zeros say that it is idle. */
struct fake_sleep {
	uint64_t key;
	uint64_t reply; /* with SLEEP_ON_FILES: the key of the reply that it waits for */
	bool is_frozen_in_place;
};
struct fake_sleep *fake_sleep_of(struct task_struct *task);

/* Returns how many tasks it looked at. */
size_t fake_charge_sleepers(void);
void fake_enlist(void);

/* Flushes the current CPU and swaps its tables. */
void fake_take(void);

/* From the last take. fake_row() is all zeros for an owner that fake_has_row() denies. */
bool fake_has_row(uint64_t owner);
const struct row_head *fake_row(uint64_t owner);
const struct wait_row *fake_wait_row(uint64_t victim, uint64_t key);
const struct cpu_state *fake_state(void);

/* How many tasks BPF remembers. */
int fake_waiters(void);

/* The ring of wake-ups refuses the next `count`. */
void fake_fill_ring(int count);
int fake_wakeups_sent(void);
uint64_t fake_wakeups_missed(void);
void fake_hotplug(void);
