/*
 * bpf/count.bpf.c compiled for the host, under a scheduler that does as a test tells it.
 * There are two CPUs. Each has three counters: page faults, migrations, and a tracepoint.
 */
#pragma once

#include "count_maps.h"
#include "unit/unit.h"
#include "vmlinux.h"
#include "wait_maps.h"

enum { FAKE_CPUS = 2, FAKE_TABLE_BITS = 8, FAKE_WAIT_BITS = 7 };
enum { FAKE_FAULTS, FAKE_MIGRATIONS, FAKE_MARKS, FAKE_WORDS };

/* Starts afresh: both CPUs are idle and being counted, and CPU 0 is the current one. */
void fake_boot(void);
void fake_use_cpu(int cpu);

/* A sleeping thread of process `tgid`. It lasts until the next boot. */
struct task_struct *fake_task(int tgid, uint64_t cgroup);

/* Puts it on the current CPU's run queue. */
void fake_wake(struct task_struct *task);
void fake_wake_real_time(struct task_struct *task);

/* Pulls a waiting task over to the current CPU. */
void fake_migrate(struct task_struct *task);

/* Time passes on both CPUs, and the current one's task causes these events. */
void fake_run(uint64_t ns, uint64_t faults, uint64_t marks);

/* The running task goes to sleep unless PREEMPTED. `next` is woken if need be; NULL is idle. */
enum { UNTRACED = 1, PREEMPTED = 2 };
void fake_switch(struct task_struct *next, int how);

/* Flushes the current CPU and swaps its tables. */
void fake_take(void);

/* From the last take. fake_row() is all zeros for an owner that fake_has_row() denies. */
bool fake_has_row(uint64_t owner);
const struct row_head *fake_row(uint64_t owner);
const struct wait_row *fake_wait_row(uint64_t victim, uint64_t key);
const struct cpu_state *fake_state(void);

/* The ring of wake-ups refuses the next `count`. */
void fake_fill_ring(int count);
int fake_wakeups_sent(void);
uint64_t fake_wakeups_missed(void);
void fake_hotplug(void);
