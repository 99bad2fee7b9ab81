/* The fields of the controllers. It stands in for vmlinux.h, whose rules apply. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

enum { CSS_ONLINE = 2, V1_FREEZING = 2 | 4 };
enum cgroup_subsys_id { cpu_cgrp_id, memory_cgrp_id, io_cgrp_id, cpuset_cgrp_id, freezer_cgrp_id };
enum node_stat_item { NR_INACTIVE_FILE };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct kernfs_node {
	void *priv;
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
	unsigned int flags;
	__u64 serial_nr;
};

struct cgroup_freezer_state {
	bool freeze;
};

/* These two begin with their cgroup_subsys_state. The freezer is that of cgroup v1. */
struct freezer {
	unsigned int state;
};

struct cpumask {
	unsigned long bits[1];
};

struct cpuset {
	struct cpumask effective_cpus[1];
};

struct cpuset___off_stack {
	struct cpumask *effective_cpus;
};

struct cgroup {
	struct cgroup_freezer_state freezer;
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
	struct cgroup_subsys_state *subsys[1];
};

struct rq {
	__u64 clock;
	int cpu;
};

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	int throttled;
	__u64 throttled_clock, throttled_clock_self, throttled_clock_self_time;
	struct list_head throttled_list;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota, throttled_time;
	int nr_throttled;
	struct list_head throttled_cfs_rq;
};

/* A task_group and a mem_cgroup begin with their cgroup_subsys_state. */
struct task_group {
	struct task_group *parent;
	struct cfs_rq **cfs_rq; /* or, from Linux 7, a per-CPU pointer */
	struct cfs_bandwidth cfs_bandwidth;
};

struct inode {
	void *i_private;
};

struct file {
	struct inode *f_inode;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct task_struct {
	struct sched_entity se;
	struct files_struct *files;
};

#pragma clang attribute pop
