/* The kernel fields that tell one program image from another. See vmlinux.h. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct mnt_namespace {
	struct ns_common ns;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct mm_struct {
	unsigned long start_stack;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

/* libbpf ignores what follows three underscores. */
struct task_struct___process {
	struct task_struct___process *group_leader;
	__u64 start_time;
	__u64 self_exec_id;
	struct mm_struct *mm;
	struct nsproxy *nsproxy;
	struct pid *thread_pid;
	int on_cpu;
	char comm[16];
};

/* A program's context. The registers before the period differ in size between architectures. */
struct bpf_perf_event_data {
	__u64 sample_period;
};

#pragma clang attribute pop
