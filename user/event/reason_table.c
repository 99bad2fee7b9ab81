#include "event/reason_table.h"

#include <string.h>

#include "base/mem.h"

/* clang-format off */
static const struct reason_info reasons[REASON_COUNT + 1] = {
	[REASON_CPU_RAN] = { "cpu-wait", "neighbour", "cpu", PARTY_CULPRIT, .own_kind = "self",
		.title = { "a neighbour", "itself", "%s" },
		.phrase = { "behind a neighbour", "behind its own tasks", "behind %s" } },
	[REASON_CPU_LIMIT] = { "cpu-wait", "throttled", "cpu", PARTY_HOLDER,
		.title = { "CPU limit", "own limit", "limit of %s" },
		.phrase = { "on a CPU limit", "on its own CPU limit", "on the CPU limit of %s" } },
	[REASON_CPU_IDLE] = { "cpu-wait", "idle", "cpu",
		.title = { "CPU waking" }, .phrase = { "for an idle CPU to wake" } },
	[REASON_CPU_UNKNOWN] = { "cpu-wait", "unknown", "cpu",
		.title = { "unknown" }, .phrase = { "for an unknown reason" } },
	[REASON_REPLY] = { "blocked-reply", "reply", "reply", PARTY_CULPRIT,
		.title = { "reply", "reply from itself", "reply from %s" },
		.phrase = { "for replies from an unknown server", "for replies from its own tasks",
			    "for replies from %s" } },
	[REASON_REPLY_REMOTE] = { "blocked-reply", "remote-reply", "reply",
		.title = { "reply from another host" }, .phrase = { "for replies from another host" } },
	[REASON_DISK_DEVICE] = { "blocked-disk", "device", "disk", PARTY_CULPRIT,
		.title = { "disk", "own disk I/O", "disk I/O of %s" },
		.phrase = { "for a disk", "for its own disk I/O", "behind the disk I/O of %s" } },
	[REASON_DISK_LIMIT] = { "blocked-disk", "io-limit", "disk", PARTY_HOLDER,
		.title = { "I/O limit", "own I/O limit", "I/O limit of %s" },
		.phrase = { "on an I/O limit", "on its own I/O limit", "on the I/O limit of %s" } },
	[REASON_DISK_DIRTY] = { "blocked-disk", "dirty-pages", "disk",
		.title = { "dirty pages" }, .phrase = { "for dirty pages to be written" } },
	[REASON_MEMORY_LIMIT] = { "blocked-memory", "memory-limit", "memory", PARTY_HOLDER,
		.title = { "memory limit", "own memory limit", "memory limit of %s" },
		.phrase = { "on a memory limit", "on its own memory limit",
			    "on the memory limit of %s" } },
	[REASON_MEMORY_HOST] = { "blocked-memory", "memory-host", "memory",
		.title = { "pages that the host took" }, .phrase = { "for pages that the host took" } },
	[REASON_LOCK] = { "blocked-lock", "lock", "lock", PARTY_CULPRIT,
		.title = { "lock", "own lock", "lock of %s" },
		.phrase = { "for a lock", "for locks that its own tasks held",
			    "for locks that %s held" } },
	[REASON_KERNEL] = { "blocked-kernel", "kernel",
		.title = { "kernel" }, .phrase = { "in uninterruptible sleep" } },
	[REASON_FROZEN] = { "blocked-stopped", "frozen", NULL, PARTY_HOLDER,
		.title = { "frozen", "frozen", "frozen with %s" },
		.phrase = { "while frozen", "while frozen", "while frozen with %s" } },
	[REASON_SIGNAL] = { "blocked-stopped", "signal",
		.title = { "stopped" }, .phrase = { "while stopped by a signal" } },
	[REASON_IRQ] = { "irq-time", "interrupts", "interrupts", PARTY_CULPRIT,
		.title = { "interrupts", "own interrupts", "interrupts for %s" },
		.phrase = { "in interrupts", "in interrupts for its own traffic",
			    "in interrupts for the traffic of %s" } },
	[REASON_STEAL] = { "steal-time", "steal",
		.title = { "steal" }, .phrase = { "while the hypervisor had the CPU" } },
	[REASON_RECLAIM_LIMIT] = { "reclaim-time", "reclaim-limit", "memory", PARTY_HOLDER,
		.title = { "reclaim at a limit", "reclaim at own limit", "reclaim at limit of %s" },
		.phrase = { "in reclaim at a memory limit", "in reclaim at its own memory limit",
			    "in reclaim at the memory limit of %s" } },
	[REASON_RECLAIM_HOST] = { "reclaim-time", "reclaim-host", "memory",
		.title = { "reclaim for the host" }, .phrase = { "in reclaim for the host" } },
	[REASON_OOM_LIMIT] = { "oom-kills", "oom-limit", NULL, PARTY_HOLDER, .is_count = true,
		.title = { "OOM kill at a limit", "OOM kill at own limit", "OOM kill at limit of %s" },
		.phrase = { "at a memory limit", "at its own memory limit",
			    "at the memory limit of %s" } },
	[REASON_OOM_HOST] = { "oom-kills", "oom-host", .is_count = true,
		.title = { "OOM kill for the host" }, .phrase = { "in a shortage of the host's memory" } },
	[REASON_SIBLING] = { "sibling-time", "sibling", "sibling", PARTY_CULPRIT, .overlaps = true,
		.title = { "shared core", "beside itself", "beside %s" },
		.phrase = { "beside a neighbour", "beside its own tasks", "beside %s" } },
	[REASON_SIBLING_PAIRS] = { .party = PARTY_CULPRIT, .overlaps = true },
	[REASON_COUNT] = { .title[WHOSE_ANOTHER] = "%s", .phrase[WHOSE_ANOTHER] = "behind %s" },
};
/* clang-format on */

const struct reason_info *reason_info(enum reason reason)
{
	return &reasons[reason];
}

reason_set reasons_of_lost_time(void)
{
	reason_set set = 0;

	reason_each(reason, REASONS_ALL)
		if (!reasons[reason].overlaps && !reasons[reason].is_count)
			set |= REASON_BIT(reason);
	return set;
}

const struct derived_event *derived_events(void)
{
	static const struct derived_event events[] = {
		{ "cpu-wait", .description = "Time for which tasks were runnable and not running" },
		{ "cpu-wait-neighbours", "The part of cpu-wait in which another cgroup had the CPU",
		  REASON_BIT(REASON_CPU_RAN), DERIVED_OTHERS },
		{ "cpu-wait-self", "The part of cpu-wait in which the cgroup itself had the CPU",
		  REASON_BIT(REASON_CPU_RAN), DERIVED_OWN },
		{ "cpu-wait-throttled", "The part of cpu-wait that a CPU limit caused",
		  .part_of = REASON_BIT(REASON_CPU_LIMIT) },
		{ "cpu-wait-idle", "The part of cpu-wait in which the CPU was waking up",
		  .part_of = REASON_BIT(REASON_CPU_IDLE) },
		{ "cpu-wait-unknown", "The part of cpu-wait that has no known cause",
		  .part_of = REASON_BIT(REASON_CPU_UNKNOWN) },
		{ LOST_TIME,
		  .description = "cpu-wait, blocked time, interrupts, steal and reclaim" },
		{ "blocked-reply", .description = "Time blocked on the answer to a request" },
		{ "blocked-disk",
		  .description = "Time blocked on a disk, an I/O limit or dirty pages" },
		{ "blocked-memory",
		  .description = "Time blocked on reclaim, swap or an evicted page" },
		{ "blocked-lock", .description = "Time blocked on a lock that another task holds" },
		{ "blocked-kernel", .description = "Time in any other uninterruptible sleep" },
		{ "blocked-stopped", .description = "Time frozen, or stopped by a signal" },
		{ "irq-time", .description = "The part of cpu-clock that interrupts took" },
		{ "steal-time", .description = "The part of cpu-clock that the hypervisor took" },
		{ "reclaim-time", .description = "The part of cpu-clock that direct reclaim took" },
		{ "sibling-time",
		  .description = "The part of cpu-clock with another cgroup on the core" },
		{ "oom-kills", .description = "Processes that were killed for lack of memory" },
		{ 0 },
	};

	return events;
}

reason_set derived_event_reasons(const struct derived_event *event)
{
	reason_set set = strcmp(event->name, LOST_TIME) ? event->part_of : reasons_of_lost_time();

	reason_each(reason, REASONS_ALL)
		if (strcmp(reasons[reason].event, event->name) == 0)
			set |= REASON_BIT(reason);
	return set;
}

const char *derived_event_unit(const struct derived_event *event)
{
	return reasons[__builtin_ctzll(derived_event_reasons(event))].is_count ? "" : "ns";
}

static const struct topic topics[] = {
	{ "cpu", "waited", "waits for a CPU" },
	{ "disk", "waited", "disks" },
	{ "memory", "lost", "a lack of memory" },
	{ "reply", "waited", "replies" },
	{ "lock", "waited", "locks" },
	{ "interrupts", "lost", "interrupts" },
	{ "sibling", "shared a core", "a shared core" },
	{ "all", "lost", "anything" },
};

_Static_assert(ARRAY_SIZE(topics) == sizeof((const char *[]){ TOPIC_WORDS }) / sizeof(char *),
	       "each word has a topic");

const struct topic *topic_at(unsigned int index)
{
	return &topics[index];
}

reason_set topic_reasons(const struct topic *topic)
{
	reason_set set = 0;

	reason_each(reason, REASONS_ALL)
		if (reasons[reason].topic && strcmp(reasons[reason].topic, topic->word) == 0)
			set |= REASON_BIT(reason);
	return set ?: reasons_of_lost_time();
}
