/*
 * Why a cgroup lost time. BPF, tallies and recorded history all use these numbers, so new ones go
 * at the end. user/event/reason_table.c has the words for each.
 */
#pragma once

#include <linux/types.h>

/* A comment names the other cgroup, where a reason can have one. */
enum reason {
	REASON_CPU_RAN = 0,   /* who ran; it may be the victim itself */
	REASON_CPU_LIMIT = 2, /* the limit's holder */
	REASON_CPU_IDLE,
	REASON_CPU_UNKNOWN,
	REASON_REPLY, /* the server */
	REASON_REPLY_REMOTE,
	REASON_DISK_DEVICE, /* who had requests on it */
	REASON_DISK_LIMIT,  /* the limit's holder */
	REASON_DISK_DIRTY,
	REASON_MEMORY_LIMIT, /* the limit's holder */
	REASON_MEMORY_HOST,
	REASON_LOCK, /* its holder */
	REASON_KERNEL,
	REASON_FROZEN, /* the frozen ancestor */
	REASON_SIGNAL,
	REASON_IRQ, /* whose traffic it was */
	REASON_STEAL,
	REASON_RECLAIM_LIMIT, /* the limit's holder */
	REASON_RECLAIM_HOST,
	REASON_OOM_LIMIT, /* the limit's holder. These two count kills, and not time */
	REASON_OOM_HOST,
	REASON_SIBLING,	      /* who ran on the core's other thread */
	REASON_SIBLING_PAIRS, /* the same. It is no share, and its sums are an enum pair_sum's */
	REASON_COUNT
};

typedef __u64 reason_set;

#define REASON_BIT(reason) (1ULL << (reason))
#define REASON_RANGE(first, last) (REASON_BIT((last) + 1) - REASON_BIT(first))

#define REASONS_CPU_WAIT \
	(REASON_BIT(REASON_CPU_RAN) | REASON_RANGE(REASON_CPU_LIMIT, REASON_CPU_UNKNOWN))
#define REASONS_MEMORY REASON_RANGE(REASON_MEMORY_LIMIT, REASON_MEMORY_HOST)
#define REASONS_RECLAIM REASON_RANGE(REASON_RECLAIM_LIMIT, REASON_RECLAIM_HOST)
#define REASONS_OOM REASON_RANGE(REASON_OOM_LIMIT, REASON_OOM_HOST)
#define REASONS_ALL (REASONS_CPU_WAIT | REASON_RANGE(REASON_REPLY, REASON_SIBLING))

/*
 * A pair of samples gives a victim's instructions in 2^PAIR_RATE_BITS ns, alone on its core and
 * beside one neighbour. The last sum is of the squares of the difference.
 */
enum pair_sum { PAIR_COUNT, PAIR_ALONE, PAIR_BESIDE, PAIR_SQUARES };
enum { PAIR_RATE_BITS = 10 };

/* Pairs go wherever sibling-time goes. */
static inline reason_set reason_wanted_with(enum reason reason)
{
	return REASON_BIT(reason == REASON_SIBLING_PAIRS ? REASON_SIBLING : reason);
}
