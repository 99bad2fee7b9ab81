/*
 * The few kernel fields that the counting programs read. libbpf finds their offsets in the running
 * kernel's BTF, so only names and types matter here, and a misspelt one shows only at load time.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include "scheduler.h"

#ifdef __bpf__
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
#endif

struct kernfs_node {
	const char *name;
	unsigned int hash; /* of the name */
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
	__u64 serial_nr;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct cfs_bandwidth cfs_bandwidth;
};

enum cgroup_subsys_id { perf_event_cgrp_id, memory_cgrp_id, io_cgrp_id };

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct file {
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	unsigned int __state; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
	long state;	      /* its name before Linux 5.14 */
	unsigned int flags;
	int exit_state;
	int prio;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	__u64 start_time;
	unsigned long nvcsw, nivcsw;
	char comm[16];
	struct sched_entity se;
	struct sched_rt_entity rt;
	struct sched_dl_entity dl;
	struct sched_ext_entity scx;
	struct sched_info sched_info;
	bool throttled;
	unsigned int sched_migrated : 1;
	unsigned long min_flt, maj_flt;
	struct reclaim_state *reclaim_state;
	struct css_set *cgroups;
	struct files_struct *files;
};

struct sock_cgroup_data {
	struct cgroup *cgroup;
	__u64 val; /* before Linux 5.15: that pointer, or with its lowest bit set something else */
};

struct sock {
	struct sock_cgroup_data sk_cgrp_data;
};

struct raw_spinlock {
	char opaque;
};

struct spinlock {
	struct raw_spinlock rlock;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

/* Wrappers around one 64-bit word. */
typedef struct {
	__u64 word;
} local64_t;

struct perf_event {
	local64_t count;
	__u64 id;
};

#ifdef __bpf__
#pragma clang attribute pop
#endif
