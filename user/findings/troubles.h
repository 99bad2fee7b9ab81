/* What can hold a service back: the `reason` of a finding. */
#pragma once

enum trouble {
	TROUBLE_CPU_NEIGHBOUR,
	TROUBLE_CPU_LIMIT,
	TROUBLE_CPUSET,
	TROUBLE_SATURATED,
	TROUBLE_MORE_CPU, /* the last that more CPU time would cure */
	TROUBLE_INTERRUPTS,
	TROUBLE_STEAL,
	TROUBLE_SIBLING,
	TROUBLE_DISK,
	TROUBLE_DISK_LIMIT,
	TROUBLE_MEMORY_LIMIT,
	TROUBLE_MEMORY_HOST,
	TROUBLE_OOM_KILL,
	TROUBLE_LOCK,
	TROUBLE_STOPPED,
	TROUBLE_KERNEL,
	TROUBLE_REPLY,
	TROUBLE_COUNT,
	TROUBLE_NONE = TROUBLE_COUNT
};

/* Rates are seconds a second, summed over threads. */
struct trouble_info {
	const char *name;
	double most_usual;     /* history excuses no more than this: a limit is never just usual */
	double assumed;	       /* what is taken to be usual when there is no history */
	const char *blame_for; /* the value of blame's --for that has the detail, or NULL */
};

const struct trouble_info *trouble_info(enum trouble trouble);
