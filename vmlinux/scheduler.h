/* The scheduler's fields. Each may be missing, by the kernel's configuration. See vmlinux.h. */
#pragma once

#include <linux/types.h>

#ifdef __bpf__
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
#endif

struct list_head {
	struct list_head *next, *prev;
};

/* Times are on the clock of the task's run queue. */
struct sched_info {
	unsigned long pcount;
	unsigned long long run_delay, last_arrival, last_queued;
};

struct hrtimer {
	__s64 _softexpires;
	__u8 is_soft;
};

struct cfs_bandwidth {
	__s64 period;
	struct hrtimer period_timer;
};

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	int runtime_enabled, throttled, throttle_count;
	__u64 throttled_clock;
	__u64 throttled_clock_self_time, throttled_clock_pelt_time, throttled_clock_task_time;
};

struct sched_entity {
	struct list_head group_node;
	unsigned char sched_delayed;
	__u64 sum_exec_runtime;
	struct sched_entity *parent;
	struct cfs_rq *cfs_rq;
};

enum { RT_PRIORITIES = 100 };

struct rt_prio_array {
	struct list_head queue[RT_PRIORITIES];
};

struct rt_rq {
	struct rt_prio_array active;
	unsigned int rt_nr_running;
	int rt_throttled;
};

struct sched_rt_entity {
	struct list_head run_list;
	struct sched_rt_entity *parent;
	struct rt_rq *rt_rq, *my_q;
};

/* `deadline` is on the clock of the task's run queue, and the other two are spans. */
struct sched_dl_entity {
	__u64 dl_deadline, dl_period, deadline;
	unsigned int dl_throttled : 1;
};

enum { SCX_TASK_QUEUED = 1 };

struct sched_ext_entity {
	__u32 flags;
	struct list_head runnable_node;
};

struct scx_rq {
	struct list_head runnable_list;
};

struct rq {
	__u64 nr_switches, clock, clock_task, clock_pelt;
	unsigned long lost_idle_time;
	__u64 prev_steal_time, prev_steal_time_rq;
	int cpu;
	struct list_head cfs_tasks;
	struct rt_rq rt;
	struct scx_rq scx;
	struct task_struct *curr;
	unsigned int core_enabled, clock_update_flags;
};

#ifdef __bpf__
#pragma clang attribute pop
#endif
