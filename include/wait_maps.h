/*
 * The table in which bpf/waits.bpf.h sums lost time. Each CPU has two, which are swapped
 * with its tables of counts. A row is found by its victim and its key, and is one of two things:
 *
 *   a cause    sums[] is nanoseconds, by the class of the whole wait's length
 *   an octave  sums[] is how many waits ended with a length in each quarter of that octave
 */
#pragma once

#include "reasons.h"

/*
 * A key is an owner that had the CPU, OWNER_IDLE, OWNER_LOST for "unknown", or one of these two
 * plus a number.
 */
#define KEY_OCTAVE (1ULL << 61)
#define KEY_REASON (2ULL << 61)
#define KEY_TYPE_MASK (7ULL << 61)

/* `other` is a cgroup's id, or 0 for none. */
enum { KEY_CGROUP_BITS = 53 };
#define KEY_CGROUP_MASK ((1ULL << KEY_CGROUP_BITS) - 1)
#define KEY_OF(reason, other) (KEY_REASON | (__u64)(reason) << KEY_CGROUP_BITS | (other))
#define KEY_THROTTLED KEY_OF(REASON_CPU_LIMIT, 0)

/* The victim was on the other thread of the core, and not on the CPU that has the row. */
#define KEY_ON_SIBLING (1ULL << 60)

static inline enum reason reason_of_key(__u64 key)
{
	return (enum reason)((key & ~(KEY_TYPE_MASK | KEY_ON_SIBLING)) >> KEY_CGROUP_BITS);
}

/* Octave 0 is up to 2^FIRST_OCTAVE_BITS ns, and each later one doubles. The last has no end. */
enum { WAIT_ROW_SUMS = 4, FIRST_OCTAVE_BITS = 10, WAIT_OCTAVES = 32 };

/* The classes of length begin at 0 and at these. */
enum { WAIT_CLASS_1_NS = 1000000, WAIT_CLASS_2_NS = 10000000, WAIT_CLASS_3_NS = 100000000 };

/* After the rows that are found by hashing, a table has these, whose victim is OWNER_LOST. */
enum { LOST_WAIT_ROW, EXTRA_WAIT_ROWS };

/* The sizes of the maps in bpf/notes.bpf.h and bpf/disks.bpf.h. */
enum { NOTE_BITS = 15, DISK_SLOTS = 256 };

struct wait_row {
	__u64 victim; /* 0 while the row is free */
	__u64 key;
	__u64 older; /* the list of a table's rows, as in struct row_head */
	union {
		__u64 longest;	   /* of an octave: its longest wait, even if that has not ended */
		reason_set missed; /* of LOST_WAIT_ROW: the reasons that lack some time */
	};
	__u64 sums[WAIT_ROW_SUMS];
};
