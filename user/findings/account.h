/* Where one service's time went in a span. Times are nanoseconds, summed over threads. */
#pragma once

#include "findings/services.h"
#include "findings/troubles.h"
#include "reasons.h"

struct loss {
	/*
	 * As in include/reasons.h, and the service itself where the reason is its own doing. It is
	 * NULL if there is none, and for culprits that are too small to matter.
	 */
	struct service *other;
	enum reason reason;
	float by_length[WAIT_CLASSES]; /* for an OOM kill, a count */
};

/* Each is 0 if it is not set or not known. */
enum level {
	LEVEL_CPU_LIMIT,
	LEVEL_CPUSET,
	LEVEL_MEMORY_LIMIT,
	LEVEL_MEMORY_HIGH,
	LEVEL_READ_LIMIT,
	LEVEL_WRITE_LIMIT,
	LEVEL_READ_OPS_LIMIT,
	LEVEL_WRITE_OPS_LIMIT,
	LEVEL_LIMITS, /* those above */
	LEVEL_WORKING_SET = LEVEL_LIMITS,
	LEVEL_COUNT
};

enum amount {
	AMOUNT_CPU, /* with the interrupts, steal and reclaim that are parts of it */
	AMOUNT_SWITCHES,
	AMOUNT_THROTTLED,
	AMOUNT_READ_BYTES,
	AMOUNT_WRITE_BYTES,
	AMOUNT_COUNT
};

/* The event that each is read from, and its unit. */
struct account_event {
	const char *name, *unit;
};

const struct account_event *level_event(enum level level);
const struct account_event *amount_event(enum amount amount);

/* A zeroed one is empty. */
struct account {
	float amounts[AMOUNT_COUNT];
	float levels[LEVEL_COUNT];
	uint16_t inner_levels; /* in one step: a bit for each that is of a cgroup inside it */
	bool is_left_out;      /* of a saved file, wholly or in part */
	uint64_t cgroup_id;    /* of its newest top cgroup that has counts; a restart changes it */
	VEC(struct loss) losses; /* one for each reason and other, in no order */
};

void account_add_loss(struct account *account, const struct loss *loss);

/* `more` is the later one. */
void account_add(struct account *sum, const struct account *more);
void account_free(struct account *account);

static inline double loss_total(const struct loss *loss)
{
	double sum = 0;

	for (int i = 0; i < WAIT_CLASSES; i++)
		sum += loss->by_length[i];
	return sum;
}

/* TROUBLE_NONE for what is no loss, such as the interrupts of its own traffic. */
enum trouble loss_trouble(const struct loss *loss, const struct service *service);

/* The sum of the losses of these reasons. */
double account_lost(const struct account *account, reason_set reasons);

/* The CPU time in which its own work got done. */
double account_work(const struct account *account, const struct service *service);

/* The time in which it was not idle: it ran, waited for a CPU, or was blocked. */
double account_busy(const struct account *account);

#define REASONS_KILLS REASON_RANGE(REASON_OOM_LIMIT, REASON_OOM_HOST)

/* These are parts of the time on a CPU. */
#define REASONS_ON_CPU (REASON_RANGE(REASON_IRQ, REASON_RECLAIM_HOST) | REASON_BIT(REASON_SIBLING))
