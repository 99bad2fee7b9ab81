/*
 * Counting by process or thread; see bpf/tasks.bpf.h.
 *
 * In a cgroup that is *split*, a task owns rows in the cgroup's place. Its owner value is a *key*:
 * OWNER_TASK, 38 bits of a hash of its start time and its cgroup, and its id. So a pid that is used
 * again has another key, and so has a task that was moved. Each row ends in a struct task_note.
 */
#pragma once

#include <linux/types.h>

#define OWNER_TASK (1ULL << 60)

enum { TASK_ID_BITS = 22, TASK_COMM_BYTES = 16, SPLIT_WORDS = 4096 };

static inline int owner_is_task(__u64 owner)
{
	return owner >> 60 == 1;
}

struct task_note {
	/* These are 0 in the row of a task that had the CPU when the tables were swapped. */
	__u64 cgroup;
	__u32 pid, tid;
	__u64 process_start, thread_start;

	__u64 named_ns; /* when these two were read; 0 if they were not */
	char process_comm[TASK_COMM_BYTES], thread_comm[TASK_COMM_BYTES];
};

/* Which tasks have keys. User space may change it at any time. */
struct split_rule {
	__u32 on;
	__u32 threads;	/* a key for each thread, and not one for each process */
	__u32 culprits; /* keys stand for those who cause waits, and not for those who wait */
	__u32 by_pid;	/* the bitmap has pids and tids, and not cgroup ids */

	/* Cgroups with higher ids are split, since user space has yet to judge them. */
	__u64 newest_cgroup;

	/* Ids that share a bit cost some time, and user space tells them apart. */
	__u64 bitmap[SPLIT_WORDS];
};

static inline __u64 split_word(__u64 id)
{
	return id / 64 % SPLIT_WORDS;
}

static inline __u64 split_bit(__u64 id)
{
	return 1ULL << id % 64;
}
