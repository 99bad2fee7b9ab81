/*
 * The maps of bpf/count.bpf.c, which user space reads through mmap.
 *
 * Each CPU has a state and two tables of rows. BPF adds to the active table; user space has the CPU
 * swap them, then empties the other. A row is one owner's time, its switches, and its growth in
 * each *word*. The words are:
 *
 *   direct   software counters and top-down members, loaded from their struct perf_event
 *   plain    counters read through the helper
 *   timed    group leaders read through the helper, three words each: value, enabled, running
 *
 * With a budget, software counters come first among the direct and the plain words, and the last
 * words are a struct row_sample.
 */
#pragma once

#include <linux/types.h>

#define OWNER_IDLE (~0ULL)
#define OWNER_LOST (~0ULL - 1)
/* Flipped in an owner, it names the row that says how far that owner's counts may be off. */
#define OWNER_DOUBT (1ULL << 62)
#define NO_TGID (~0U)

/* The kernel counts these just after our hook, and they belong to the task that is leaving. */
enum { TICKS_AT_SWITCH = 1, TICKS_AT_CGROUP_SWITCH = 2 };

/* Where the helper gives no times, a clock in the group stands this far after its leader's slot. */
enum { GROUP_CLOCK_SLOT = 2 };

/* After the rows that are found by hashing, each table has these. Only the first is in a list. */
enum { LOST_ROW, SCRATCH_ROW, READING_ROW, EXTRA_ROWS };

/* Events of which the scheduler knows enough to split them after an untraced switch. */
enum { COUNTS_OTHER, COUNTS_TIME, COUNTS_SWITCHES, COUNTS_FAULTS, COUNTS_MIGRATIONS };

struct word_state {
	__u64 source; /* 0 if this CPU lacks the counter; if direct, its struct perf_event */
	__u64 last;
	__u32 errors;
	__u8 ticks;
	__u8 counts; /* one of COUNTS_* */
	__u16 stale; /* the last read failed, so the next has nothing to be compared with */
};

/* A task that may leave untraced, and the kernel's statistics as it arrived. */
struct suspect {
	__u64 task;
	__u64 switches, clock; /* of the run queue */
	__u64 ns;
	__u64 runs, runtime, faults, migrated;
};

/* A task has about `likely` of a counter's growth, give or take `doubt`. */
struct share {
	__u64 likely, doubt;
};

/* What is known of the latest untraced switches, apart from the counters. */
struct evidence {
	__u64 missed;			 /* how many there were */
	struct share second_time;	 /* of the task that was found running */
	struct share faults, migrations; /* of the task that left untraced */
};

/* How far a reading has got with the tasks that wait for the CPU; see bpf/queue_walk.bpf.h. */
struct queue_walk {
	__u32 list, visited, restarts;
	__u64 node, turn; /* the last that was visited, and its task's turn */
	__u64 step_ns;	  /* when this step began */
};

enum { BUDGET_FRACTION_BITS = 8, COST_FRACTION_BITS = 4 };

/* Which slices have their hardware counters read; see bpf/count_sample.bpf.h. Times are ns. */
struct sampler {
	__u64 weight;	    /* of the slice under way; 0 if it is not read */
	__u64 since;	    /* when it began */
	__u64 reading_ns;   /* how much of it went on reading */
	__u64 usual_cost;   /* of a reading, with COST_FRACTION_BITS */
	__u64 spent_until;  /* the readings have used up the budget until then */
	__u64 wanted_until; /* the same, had every slice been read */
};

/* A slice's *net* time is without that of reading the hardware counters. */
struct row_sample {
	__u64 slices;
	__u64 estimated; /* how many of them were not read, or not with a weight of 1 */
	__u64 net_ns;
	__u64 read_ns; /* the length of those that were read */
	__u64 weighted_net_ns;
	__u64 weighted_cost_ns; /* the usual cost of a reading, for each */
};

enum { ROW_SAMPLE_WORDS = sizeof(struct row_sample) / sizeof(__u64) };

/* See bpf/hook_time.bpf.h. */
struct hook_time {
	__s32 countdown; /* of runs, to the next that is timed */
	__u32 hook;	 /* that is being timed, or 0 */
	__u64 began, total_ns;
};

/* How long the core's other thread was at work during a sample; see bpf/slowdown.bpf.h. */
struct exposure {
	__u64 neighbour; /* the other cgroup that it mostly ran, or 0 */
	__u64 neighbour_ns, others_ns;
};

/* The sample of instructions that is under way. */
struct open_sample {
	__u64 since; /* 0 if there is none */
	__u64 owner, row_owner;
	__u64 instructions, running;
	struct exposure exposure; /* once it has ended */
};

/* The last one of a row, which comes before its struct row_sample. */
struct past_sample {
	__u64 end, length; /* 0 if there is none, or it is part of a pair */
	__u64 neighbour, share, rate;
};

enum { PAST_SAMPLE_WORDS = sizeof(struct past_sample) / sizeof(__u64) };

/* Tasks are told apart by address, since a thread that calls exec changes its id. */
struct cpu_state {
	__u64 owner;	/* of the time since last_ns */
	__u64 task_key; /* stands for the owner, unless it is 0; see task_maps.h */
	__u64 last_ns;
	__u64 switches;	     /* since then */
	__u64 task;	     /* that we saw arrive; 0 until a switch or a flush */
	__u64 previous_task; /* that ran before it, or 0 once the CPU has been flushed */
	__u64 previous_owner;
	__u32 previous_tgid;	       /* or NO_TGID */
	__u32 tgid;		       /* of the running task */
	__u32 active;		       /* set by user space while the CPU's counters are open */
	__u32 table;		       /* which of the two is being added to */
	__u32 used;		       /* rows in it */
	__u32 newest;		       /* the head of the list of those rows */
	__u32 used_waits, newest_wait; /* the same of its table of waits; see wait_maps.h */
	__u32 left_waits;	       /* the list of the table of waits that the last swap left */
	__u32 hotplugged;	       /* a hotplug step ran since user space cleared this */
	__u32 sibling;	/* 1 + the other thread of its core, or 0; set by user space */
	__u64 untraced; /* how many switches the kernel did not trace */
	__u64 stolen;	/* by the hypervisor, as far as it has been charged */
	struct hook_time hook_time;
	struct suspect suspect;
	struct evidence evidence;
	struct queue_walk walk;
	struct sampler sampler;
	struct open_sample sample;
	struct word_state words[];
};

/* Lists of rows hold an index into the map plus one, so that 0 ends them. */
struct row_head {
	__u64 owner; /* 0 while the row is free */
	__u64 older;
	__u64 ns, switches;
	__u64 words[];
};

static inline int owner_is_doubt(__u64 owner)
{
	return (owner >> 63) != (owner >> 62 & 1);
}

struct count_layout {
	__u32 direct, plain, timed;	 /* how many counters of each kind */
	__u32 exact_direct, exact_plain; /* how many of them are read whatever the budget */
	__u32 ns_per_cost; /* the inverse of the budget, with BUDGET_FRACTION_BITS; 0 for none */
	__u32 estimates_slowdown;		 /* which takes a budget, if only of 100% */
	__u32 instructions, instructions_leader; /* for that: their words */
	__u32 words;
	__u32 table_bits;  /* a table is 2^table_bits rows found by hashing, and EXTRA_ROWS */
	__u32 needs_clock; /* 0 if a word has the time already */
	__u32 helper_has_times;
	__u32 any_cgroup_switches;
	__u32 tasks; /* each row has room for a struct task_note after its words */
};

/* Why user space is woken. */
struct wakeup {
	enum { WAKE_TABLE_FILLING, WAKE_TASK_MOVED, WAKE_HOTPLUG, WAKE_PACKETS } reason;
	__u32 tgid; /* of the moved task */
};

/* FLUSH_FIRST swaps too, and marks the time from which the CPU's waits are measured. */
enum { FLUSH_ONLY, FLUSH_AND_SWAP, FLUSH_FIRST };

/* What a flush returns if it has not swapped yet, so as to let interrupts in or a hook finish. */
enum { FLUSH_AGAIN = 0x7fffffff };

/* What the locating program found behind a descriptor. */
struct located_event {
	__u64 address, id, count;
};
