/*
 * The maps of bpf/count.bpf.c, which user space reads through mmap.
 *
 * Each CPU has a state and two tables of rows. BPF adds to the active table; user space has the CPU
 * swap them, then empties the other. A row is one owner's time, its switches, and its growth in
 * each *word*. The words are:
 *
 *   direct   software counters, loaded from their struct perf_event
 *   plain    counters read through the helper
 *   timed    group leaders read through the helper, three words each: value, enabled, running
 */
#pragma once

#include <linux/types.h>

#define OWNER_IDLE (~0ULL)
#define OWNER_LOST (~0ULL - 1)
#define NO_TGID (~0U)

/* The kernel counts these just after our hook, and they belong to the task that is leaving. */
enum { TICKS_AT_SWITCH = 1, TICKS_AT_CGROUP_SWITCH = 2 };

/* Where the helper gives no times, a clock in the group stands this far after its leader's slot. */
enum { GROUP_CLOCK_SLOT = 2 };

struct word_state {
	__u64 source; /* 0 if this CPU lacks the counter; if direct, its struct perf_event */
	__u64 last;
	__u32 errors;
	__u16 ticks;
	__u16 stale; /* the last read failed, so the next has nothing to be compared with */
};

struct cpu_state {
	__u64 owner; /* of the time since last_ns */
	__u64 last_ns;
	__u64 switches;	      /* since then */
	__u64 untraced;	      /* how often the running task was not the one that we saw arrive */
	__u64 previous_owner; /* of the task that ran before this one */
	__u32 previous_tgid;  /* that task's, or NO_TGID once the CPU has been flushed */
	__u32 tgid;	      /* of the running task */
	__u32 active;	      /* set by user space while the CPU's counters are open */
	__u32 table;	      /* which of the two is being added to */
	__u32 used;	      /* rows in it */
	__u32 newest;	      /* the head of the list of those rows */
	__u32 hotplugged;     /* a hotplug step ran since user space cleared this */
	struct word_state words[];
};

/* Lists of rows hold an index into the map plus one, so that 0 ends them. */
struct row_head {
	__u64 owner; /* 0 while the row is free */
	__u32 older;
	__u32 blurred; /* an untraced switch mixed its counts with another owner's */
	__u64 ns, switches;
	__u64 words[];
};

struct count_layout {
	__u32 direct, plain, timed; /* how many counters of each kind */
	__u32 words;
	__u32 table_bits;  /* a table is 2^table_bits rows found by hashing, and one for [lost] */
	__u32 needs_clock; /* 0 if a word has the time already */
	__u32 helper_has_times;
	__u32 any_cgroup_switches;
};

/* Why user space is woken. */
struct wakeup {
	enum { WAKE_TABLE_FILLING, WAKE_TASK_MOVED, WAKE_HOTPLUG } reason;
	__u32 tgid; /* of the moved task */
};

enum { FLUSH_ONLY, FLUSH_AND_SWAP };

/* What the locating program found behind a descriptor. */
struct located_event {
	__u64 address, id, count;
};
