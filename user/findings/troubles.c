#include "findings/troubles.h"

#include <math.h>
#include <stddef.h>

const struct trouble_info *trouble_info(enum trouble trouble)
{
	static const struct trouble_info table[TROUBLE_COUNT] = {
		[TROUBLE_CPU_NEIGHBOUR] = { "cpu-neighbour", 0.1, 0, "cpu" },
		[TROUBLE_CPU_LIMIT] = { "cpu-limit", 0, 0, "cpu" },
		[TROUBLE_CPUSET] = { "cpuset", 0, 0, "cpu" },
		[TROUBLE_SATURATED] = { "saturated", INFINITY, 0, NULL },
		[TROUBLE_MORE_CPU] = { "more-cpu", INFINITY, 0, NULL },
		[TROUBLE_INTERRUPTS] = { "interrupts", 0.1, 0, "interrupts" },
		[TROUBLE_STEAL] = { "steal", 0.1, 0, "all" },
		[TROUBLE_SIBLING] = { "sibling", INFINITY, INFINITY, "sibling" },
		[TROUBLE_DISK] = { "disk", INFINITY, 0.15, "disk" },
		[TROUBLE_DISK_LIMIT] = { "disk-limit", 0, 0, "disk" },
		[TROUBLE_MEMORY_LIMIT] = { "memory-limit", 0, 0, "memory" },
		[TROUBLE_MEMORY_HOST] = { "memory-host", 0, 0, "memory" },
		[TROUBLE_OOM_KILL] = { "oom-kill", 0, 0, NULL },
		[TROUBLE_LOCK] = { "lock", INFINITY, 0.05, "lock" },
		[TROUBLE_STOPPED] = { "stopped", 0, 0, "all" },
		[TROUBLE_KERNEL] = { "kernel", INFINITY, 0.15, NULL },
		[TROUBLE_REPLY] = { "reply", INFINITY, 0.15, "reply" },
	};

	return &table[trouble];
}
