/* What bpf/sleep_reason.bpf.h says of a sleep that loses no time. Any other has a share's key. */
#pragma once

#include "wait_maps.h"

#define REASONS_REPLY REASON_RANGE(REASON_REPLY, REASON_REPLY_REMOTE)
#define REASONS_BLOCKED REASON_RANGE(REASON_REPLY, REASON_SIGNAL)

enum {
	SLEEP_IDLE,	   /* it waits for work or for a timer */
	SLEEP_UNEXPLAINED, /* for something else, such as a child or room in a pipe */
	SLEEP_ON_FILES,	   /* idle, unless one of them owes it a reply */
};

/* A part of a sleep, and the key that it is charged to. */
struct awaited {
	__u64 key, start, end;
	__u64 sent; /* when the last request was, if it is a wait for a reply */
};

static inline int is_blocked_key(__u64 key)
{
	return key > SLEEP_ON_FILES;
}
