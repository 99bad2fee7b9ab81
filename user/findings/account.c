#include "findings/account.h"

#include <math.h>

const struct account_event *level_event(enum level level)
{
	static const struct account_event events[LEVEL_COUNT] = {
		[LEVEL_CPU_LIMIT] = { "cpu-limit", "CPUs" },
		[LEVEL_CPUSET] = { "cpuset-cpus", "CPUs" },
		[LEVEL_MEMORY_LIMIT] = { "memory-limit", "B" },
		[LEVEL_MEMORY_HIGH] = { "memory-high", "B" },
		[LEVEL_READ_LIMIT] = { "io-read-limit", "B" },
		[LEVEL_WRITE_LIMIT] = { "io-write-limit", "B" },
		[LEVEL_READ_OPS_LIMIT] = { "io-read-ops-limit", "" },
		[LEVEL_WRITE_OPS_LIMIT] = { "io-write-ops-limit", "" },
		[LEVEL_WORKING_SET] = { "memory-working-set", "B" },
	};

	return &events[level];
}

const struct account_event *amount_event(enum amount amount)
{
	static const struct account_event events[AMOUNT_COUNT] = {
		[AMOUNT_CPU] = { "cpu-clock", "ns" },
		[AMOUNT_SWITCHES] = { "context-switches", "" },
		[AMOUNT_THROTTLED] = { "throttled-time", "ns" },
		[AMOUNT_READ_BYTES] = { "io-read-bytes", "B" },
		[AMOUNT_WRITE_BYTES] = { "io-write-bytes", "B" },
	};

	return &events[amount];
}

void account_add_loss(struct account *account, const struct loss *loss)
{
	vec_each(same, &account->losses) {
		if (same->reason != loss->reason || same->other != loss->other)
			continue;
		for (int i = 0; i < WAIT_CLASSES; i++)
			same->by_length[i] += loss->by_length[i];
		return;
	}
	vec_push(&account->losses, *loss);
}

void account_add(struct account *sum, const struct account *more)
{
	for (int i = 0; i < AMOUNT_COUNT; i++)
		sum->amounts[i] += more->amounts[i];
	for (int i = 0; i < LEVEL_COUNT; i++)
		sum->levels[i] = more->levels[i] ?: sum->levels[i];
	sum->is_left_out |= more->is_left_out;
	sum->cgroup_id = more->cgroup_id ?: sum->cgroup_id;
	vec_each(loss, &more->losses)
		account_add_loss(sum, loss);
}

void account_free(struct account *account)
{
	vec_free(&account->losses);
}

enum trouble loss_trouble(const struct loss *loss, const struct service *service)
{
	bool own = loss->other == service;

	switch (loss->reason) {
	case REASON_CPU_RAN:
		return own ? TROUBLE_SATURATED : TROUBLE_CPU_NEIGHBOUR;
	case REASON_CPU_LIMIT:
		return TROUBLE_CPU_LIMIT;
	case REASON_REPLY:
	case REASON_REPLY_REMOTE:
		return own ? TROUBLE_NONE : TROUBLE_REPLY;
	case REASON_DISK_DEVICE:
	case REASON_DISK_DIRTY:
		return TROUBLE_DISK;
	case REASON_DISK_LIMIT:
		return TROUBLE_DISK_LIMIT;
	case REASON_MEMORY_LIMIT:
	case REASON_RECLAIM_LIMIT:
		return TROUBLE_MEMORY_LIMIT;
	case REASON_MEMORY_HOST:
	case REASON_RECLAIM_HOST:
		return TROUBLE_MEMORY_HOST;
	case REASON_LOCK:
		return TROUBLE_LOCK;
	case REASON_KERNEL:
		return TROUBLE_KERNEL;
	case REASON_FROZEN:
	case REASON_SIGNAL:
		return TROUBLE_STOPPED;
	case REASON_IRQ:
		return own ? TROUBLE_NONE : TROUBLE_INTERRUPTS;
	case REASON_STEAL:
		return TROUBLE_STEAL;
	case REASON_OOM_LIMIT:
	case REASON_OOM_HOST:
		return TROUBLE_OOM_KILL;
	case REASON_SIBLING:
		return own ? TROUBLE_NONE : TROUBLE_SIBLING;
	default:
		return TROUBLE_NONE;
	}
}

double account_lost(const struct account *account, reason_set reasons)
{
	double sum = 0;

	vec_each(loss, &account->losses)
		if (reasons & REASON_BIT(loss->reason))
			sum += loss_total(loss);
	return sum;
}

double account_work(const struct account *account, const struct service *service)
{
	double work = account->amounts[AMOUNT_CPU];

	vec_each(loss, &account->losses)
		if (REASON_BIT(loss->reason) & REASONS_ON_CPU && loss->reason != REASON_SIBLING &&
		    loss_trouble(loss, service) != TROUBLE_NONE)
			work -= loss_total(loss);
	return fmax(work, 0);
}

double account_busy(const struct account *account)
{
	return account->amounts[AMOUNT_CPU] +
	       account_lost(account, REASONS_ALL & ~(REASONS_ON_CPU | REASONS_KILLS));
}
