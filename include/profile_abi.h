/*
 * Between the sampling programs and user space.
 *
 * Each CPU has a direct-mapped table of the stacks that it saw last. A stack that is there only
 * raises a count. Any other takes over the slot, and is sent to user space along with the count of
 * the stack that it evicts. So the table cannot fill, and is read without a system call, during
 * which the kernel would skip sampling programs.
 *
 * BPF cannot read unwinding tables, so it starts by sending copies of user stacks. User space
 * unwinds each, and leaves the rule for every address that it met in a table that BPF can read.
 * Once all of a stack's addresses have rules, BPF unwinds it alone, and counts its repeats.
 */
#pragma once

#include "unwind_rule.h"

enum {
	PROFILE_KERNEL_FRAMES = 128,
	PROFILE_USER_FRAMES = 512,
	PROFILE_SLOTS = 1024,
	PROFILE_IGNORED = 16384,
	PROFILE_RULES = 65536,
	PROFILE_CONNECTIONS = 32768,
	PROFILE_THREADS = 131072,
	PROFILE_TASK_REGS = 34, /* words at the start of a struct pt_regs, on any architecture */
};

enum profile_unwinder { PROFILE_BY_RULES, PROFILE_BY_POINTERS, PROFILE_BY_COPY };

/* How a record's user frames were found. */
enum profile_walk {
	PROFILE_WALK_POINTERS,
	PROFILE_WALK_RULES,
	PROFILE_WALK_STUCK,
	PROFILE_WALK_GUESS
};

/* An entry is at the index of its key, or beside it. One that is half written matches no key. */
struct profile_rule {
	__u64 check; /* the key, xor the rule */
	__u64 rule;  /* a union unwind_rule */
};

struct profile_slot {
	__u64 hash, reason;
	__u64 samples, period, cpu_wait, idle; /* since the record that was sent */
};

struct profile_cpu {
	__u64 enabled; /* set by user space */
	__u64 lost;    /* samples for which there was no room */
	__u64 hits;    /* of a tracepoint, since its last sample */
	__u64 last_tick_ns;
	struct profile_slot slots[PROFILE_SLOTS];
	__u64 sent_stacks[PROFILE_SLOTS]; /* ids of user stacks that user space has been told */
};

/*
 * A thread that leaves the CPU gives a USER_STACK, with an id. When it returns, it gives a WAIT,
 * with that id, its kernel stack and the time that it was away.
 */
enum profile_kind { PROFILE_SAMPLE, PROFILE_USER_STACK, PROFILE_WAIT };

/* Set in the id of a user stack that only one wait will refer to. */
#define PROFILE_SINGLE_USE 1ULL

/* Set in a key of the map of listed tasks that is the id of a thread, and not of a process. */
#define PROFILE_LISTED_THREAD (1U << 31)

/* Only the frames that are in use are sent. */
struct profile_record {
	struct profile_slot evicted;
	__u64 period, cpu_wait;
	__u64 idle; /* the part of a wait's period that lost no time */
	__u32 slot, kind;
	/* The rest is hashed. */
	__u64 cgroup_id, stack_id;
	__u64 reason;	       /* for the rest of it; see sleep_keys.h */
	__u64 precise_address; /* of a precise event; otherwise 0 */
	__u64 started_ns, stack_start;
	__u32 tgid, exec_id;
	__u32 mount_ns;
	__u16 user_depth;
	__u8 kernel_depth, walk;
	char comm[16];
	__u64 frames[PROFILE_KERNEL_FRAMES + PROFILE_USER_FRAMES]; /* the kernel's first */
};

/* What BPF keeps for each thread, by the address of its task_struct. */
struct profile_thread {
	__u64 left_ns;	   /* 0 while it is on a CPU */
	__u64 woken_ns;	   /* 0 while it is blocked */
	__u64 runnable_ns; /* its total on CPUs and run queues when it left */
	__u64 cgroup_id, stack_id;
	__u64 reason; /* as it left */
};

/* The iterators write this, and then a record, for each thread that is off the CPU. */
struct profile_sleeper {
	__u64 task;
	__u32 pid, tid; /* in the reader's namespace */
	__u64 regs[PROFILE_TASK_REGS];
};

static inline __u64 profile_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* The key of a rule is profile_mix() of this and the address. */
static inline __u64 profile_process_key(const struct profile_record *record, __u64 salt)
{
	__u64 hash = profile_mix(profile_mix(salt, record->started_ns), record->stack_start);

	return profile_mix(hash, (__u64)record->tgid << 32 | record->exec_id);
}
