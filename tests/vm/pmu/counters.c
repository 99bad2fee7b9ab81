#include "vm/pmu/counters.h"

#include <math.h>
#include <stddef.h>

#define COUNTER_LIMIT (1ULL << 48)

enum { SELECT_USER = 1 << 16, SELECT_KERNEL = 1 << 17, SELECT_INT = 1 << 20, SELECT_ON = 1 << 22 };
enum { RDPMC_METRICS = 1 << 29, RDPMC_FIXED = 1 << 30 };

enum {
	MSR_COUNTER = 0xc1,
	MSR_SELECT = 0x186,
	MSR_OFFCORE = 0x1a6,
	MSR_FIXED = 0x309,
	MSR_METRICS = 0x329,
	MSR_CAPABILITIES = 0x345,
	MSR_FIXED_CONTROL = 0x38d,
	MSR_STATUS = 0x38e, /* followed by the global control, and the status's reset */
	MSR_LATENCY = 0x3f6,
	MSR_WIDE_COUNTER = 0x4c1,
};

#define MSR_AMD_STATUS 0xc0000300U /* followed by the same two */
#define MSR_AMD_SELECT 0xc0010200U /* each followed by its counter */

static uint64_t global_bit(int counter)
{
	return 1ULL << (counter < GENERAL ? counter : 32 + counter - GENERAL);
}

void pmu_advance(struct pmu *pmu, int64_t now_ns)
{
	double ns = (double)(now_ns - pmu->now_ns);

	if (ns <= 0)
		return;
	pmu->now_ns = now_ns;
	for (int i = 0; i < COUNTERS; i++) {
		struct counter *counter = &pmu->counters[i];
		double growth = counter->fraction + ns * counter->rate;

		counter->value += (uint64_t)growth;
		counter->fraction = growth - (double)(uint64_t)growth;
		if (counter->value < COUNTER_LIMIT)
			continue;
		counter->value -= COUNTER_LIMIT;
		pmu->overflowed |= global_bit(i);
		pmu->interrupt_due |= counter->interrupts;
	}
	for (int i = 0; i < SHARES; i++)
		pmu->slots_by_share[i] +=
			ns * pmu->counters[SLOTS].rate * mixes[pmu->thread.mix].shares[i];
}

/* What a general counter would be given to count the same. */
static uint64_t select_of_fixed(const struct pmu *pmu, int fixed)
{
	static const uint64_t events[FIXED] = { 0x00c0, 0x003c, 0x0300, 0x0400 };
	uint64_t bits = pmu->fixed_control >> 4 * fixed;

	return events[fixed] | SELECT_ON | (bits & 1 ? SELECT_KERNEL : 0) |
	       (bits & 2 ? SELECT_USER : 0) | (bits & 4) << 19 | (bits & 8 ? SELECT_INT : 0);
}

void pmu_set_rates(struct pmu *pmu)
{
	for (int i = 0; i < COUNTERS; i++) {
		uint64_t select = i < GENERAL ? pmu->select[i] : select_of_fixed(pmu, i - GENERAL);
		bool on = select & SELECT_ON && pmu->global_control & global_bit(i) &&
			  select & (pmu->in_kernel ? SELECT_KERNEL : SELECT_USER);

		pmu->counters[i].rate = on ? CYCLES_PER_NS * event_rate(&pmu->thread, select) : 0;
		pmu->counters[i].interrupts = select & SELECT_INT;
	}
}

int64_t pmu_next_interrupt(const struct pmu *pmu)
{
	const double far_ns = 1e15;
	double ns = pmu->interrupt_due ? 0 : far_ns;

	for (int i = 0; i < COUNTERS; i++) {
		const struct counter *counter = &pmu->counters[i];

		if (counter->interrupts && counter->rate > 0)
			ns = fmin(ns, (double)(COUNTER_LIMIT - counter->value) / counter->rate + 1);
	}
	return ns < far_ns ? pmu->now_ns + (int64_t)ns : INT64_MAX;
}

/* As in hardware, eight fractions of the slots counter, of one byte each. */
static uint64_t read_metrics(const struct pmu *pmu)
{
	double slots = (double)pmu->counters[SLOTS].value;
	uint64_t bytes = 0;

	for (int i = 0; i < SHARES && slots > 0; i++)
		bytes |= (uint64_t)fmin(255, round(pmu->slots_by_share[i] / slots * 255)) << 8 * i;
	return bytes;
}

static void write_metrics(struct pmu *pmu, uint64_t bytes)
{
	for (int i = 0; i < SHARES; i++)
		pmu->slots_by_share[i] =
			(double)pmu->counters[SLOTS].value * (double)(bytes >> 8 * i & 0xff) / 255;
}

static struct counter *counter_at(struct pmu *pmu, uint32_t msr)
{
	if (msr - MSR_AMD_SELECT < 12 && msr & 1)
		return &pmu->counters[(msr - MSR_AMD_SELECT) / 2];
	if (msr - MSR_COUNTER < GENERAL)
		return &pmu->counters[msr - MSR_COUNTER];
	if (msr - MSR_WIDE_COUNTER < GENERAL)
		return &pmu->counters[msr - MSR_WIDE_COUNTER];
	return msr - MSR_FIXED < FIXED ? &pmu->counters[GENERAL + msr - MSR_FIXED] : NULL;
}

/* A register that reads as it was written. */
static uint64_t *word_at(struct pmu *pmu, uint32_t msr)
{
	if (msr - MSR_AMD_SELECT < 12)
		return &pmu->select[(msr - MSR_AMD_SELECT) / 2];
	if (msr - MSR_SELECT < GENERAL)
		return &pmu->select[msr - MSR_SELECT];
	if (msr - MSR_OFFCORE < 2)
		return &pmu->extra[msr - MSR_OFFCORE];
	if (msr - MSR_LATENCY < 2)
		return &pmu->extra[2 + msr - MSR_LATENCY];
	if (msr == MSR_STATUS + 1 || msr == MSR_AMD_STATUS + 1)
		return &pmu->global_control;
	return msr == MSR_FIXED_CONTROL ? &pmu->fixed_control : NULL;
}

static bool read_special(const struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	enum { WIDE_WRITES = 1 << 13, HAS_METRICS = 1 << 15 };

	if (msr == MSR_STATUS || msr == MSR_AMD_STATUS)
		*value = pmu->overflowed;
	else if (msr == MSR_CAPABILITIES)
		*value = WIDE_WRITES | (pmu->thread.core == SKYLAKE ? 0 : HAS_METRICS);
	else if (msr == MSR_METRICS)
		*value = read_metrics(pmu);
	else
		return false;
	return true;
}

static bool write_special(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	if (msr == MSR_METRICS) {
		write_metrics(pmu, value);
		return true;
	}
	if (msr != MSR_STATUS + 2 && msr != MSR_AMD_STATUS + 2)
		return false;
	pmu->overflowed &= ~value;
	pmu->interrupt_due &= pmu->overflowed != 0;
	return true;
}

bool pmu_access_msr(struct pmu *pmu, uint32_t msr, uint64_t *value, bool write)
{
	struct counter *counter = counter_at(pmu, msr);
	uint64_t *word = counter ? &counter->value : word_at(pmu, msr);

	if (!word)
		return write ? write_special(pmu, msr, *value) : read_special(pmu, msr, value);
	if (write)
		*word = counter ? *value % COUNTER_LIMIT : *value;
	else
		*value = *word;
	return true;
}

uint64_t pmu_rdpmc(const struct pmu *pmu, uint32_t index)
{
	if (index & RDPMC_METRICS)
		return read_metrics(pmu);
	return pmu->counters[index & RDPMC_FIXED ? GENERAL + index % FIXED : index % GENERAL].value;
}
