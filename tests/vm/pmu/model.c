/*
 * A model of Intel's and AMD's PMUs, over which an unmodified Linux runs its real drivers.
 * $PMU_MODEL chooses the machine:
 *
 *   spr   Sapphire Rapids, with slots and PERF_METRICS
 *   adl   Alder Lake; odd CPUs are E-cores
 *   skx   Skylake server; CPUs 2n and 2n + 1 are the threads of one core
 *   zen   Zen 4
 *
 * It has user and kernel filters and overflow interrupts, and a halted CPU counts nothing. It has
 * no uncore, PEBS or LBR. It follows the manuals, and has never been compared with silicon.
 */
#include <stdlib.h>
#include <string.h>

#include "vm/pmu/counters.h"
#include "vm/pmu/hooks.h"

enum { MAX_CPUS = 8, MAX_SPACES = 32, TURN_NS = 50000, SAMPLING_NS = 20000000 };
enum { EAX, EBX, ECX, EDX };

static struct {
	const struct pmu_host *host;
	enum { SPR, ADL, SKX, ZEN } name;
	struct cpu {
		struct pmu pmu;
		uint64_t space;
		uint32_t rdpmcs, wrmsrs;
	} cpus[MAX_CPUS];
	struct {
		uint64_t space;
		enum mix mix; /* MIX_OTHER if the entry is free */
	} spaces[MAX_SPACES];
	int64_t alarm_ns, delay_ns, interrupt_ns;
	bool reads_broken;
} machine;

static void start(const struct pmu_host *host)
{
	static const char *const names[] = { "spr", "adl", "skx", "zen" };
	static const enum core cores[] = { GOLDEN_COVE, GOLDEN_COVE, SKYLAKE, ZEN4 };

	machine.host = host;
	machine.alarm_ns = INT64_MAX;
	while (strcmp(names[machine.name], getenv("PMU_MODEL") ?: "") != 0)
		if (++machine.name > ZEN)
			abort();
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		machine.cpus[cpu].pmu.thread = (struct thread){
			.core = machine.name == ADL && cpu % 2 ? GRACEMONT : cores[machine.name],
			.halted = cpu > 0,
			.sibling = machine.name == SKX ? &machine.cpus[cpu ^ 1].pmu.thread : NULL,
		};
}

/* A change to one thread of a core changes the other's rates. */
static struct cpu *before_change(int cpu)
{
	int64_t now = machine.host->now_ns();

	pmu_advance(&machine.cpus[cpu].pmu, now);
	if (machine.name == SKX)
		pmu_advance(&machine.cpus[cpu ^ 1].pmu, now);
	return &machine.cpus[cpu];
}

/*
 * QEMU runs one CPU until the next timer, and the others stand still for as long, even in the
 * middle of an interrupt. While a workload is sampled beside another CPU, frequent alarms keep
 * those turns short. Otherwise they stay long, so that no CPU runs while another rotates its
 * groups.
 */
static bool needs_short_turns(int64_t now_ns)
{
	int running = 0, working = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		const struct thread *thread = &machine.cpus[cpu].pmu.thread;

		running += !thread->halted;
		working += thread_is_working(thread);
	}
	return working && running > 1 && now_ns < machine.interrupt_ns + SAMPLING_NS;
}

/* The alarm only moves forward in alarm(), so it may come early, which is harmless. */
static void arm(const struct pmu *pmu)
{
	int64_t due = pmu_next_interrupt(pmu);

	if (needs_short_turns(pmu->now_ns) && due > pmu->now_ns + TURN_NS)
		due = pmu->now_ns + TURN_NS;
	if (due >= machine.alarm_ns)
		return;
	machine.alarm_ns = due;
	machine.host->set_alarm(due);
}

static void after_change(int cpu)
{
	for (int other = 0; other <= (machine.name == SKX); other++) {
		struct pmu *pmu = &machine.cpus[cpu ^ other].pmu;

		pmu_set_rates(pmu);
		if (machine.reads_broken)
			pmu->counters[machine.name == ZEN ? 0 : GENERAL].rate /= 2;
		arm(pmu);
	}
}

static void alarm(void)
{
	machine.alarm_ns = INT64_MAX;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct pmu *pmu = &before_change(cpu)->pmu;

		if (pmu->interrupt_due && machine.host->interrupt(cpu))
			machine.interrupt_ns = pmu->now_ns;
		pmu->interrupt_due = false;
		arm(pmu);
	}
}

static enum mix mix_of(uint64_t space)
{
	for (int i = 0; i < MAX_SPACES; i++)
		if (machine.spaces[i].mix && machine.spaces[i].space == space)
			return machine.spaces[i].mix;
	return MIX_OTHER;
}

static void set_mix(int cpu, enum mix mix)
{
	struct cpu *self = before_change(cpu);
	bool known = mix_of(self->space);

	for (int i = 0; i < MAX_SPACES; i++) {
		if (known ? machine.spaces[i].space != self->space : machine.spaces[i].mix)
			continue;
		machine.spaces[i].space = mix ? self->space : 0;
		machine.spaces[i].mix = self->pmu.thread.mix = mix;
		after_change(cpu);
		return;
	}
	abort();
}

static void set_slowdown(double slowdown, enum mix by)
{
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		struct thread *thread = &before_change(cpu)->pmu.thread;

		thread->slowdown = slowdown;
		thread->slowed_by = by;
		after_change(cpu);
	}
}

static void set_state(int cpu, enum pmu_state state, uint64_t value)
{
	struct cpu *self = before_change(cpu);

	if (state == PMU_ADDRESS_SPACE) {
		self->space = value >> 13; /* with page table isolation a process has two roots */
		self->pmu.thread.mix = mix_of(self->space);
	} else if (state == PMU_PRIVILEGE) {
		self->pmu.in_kernel = value == 0;
	} else {
		self->pmu.thread.halted = value;
	}
	if (state == PMU_PRIVILEGE)
		self->pmu.thread.has_task |= value != 0;
	else if (state == PMU_ADDRESS_SPACE || value)
		self->pmu.thread.has_task = false;
	after_change(cpu);
}

static void describe_intel(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t *answer)
{
	enum { HAS_CAPABILITIES = 1 << 15, HYBRID = 1 << 15, ATOM = 0x20, CORE = 0x40, BITS = 48 };
	/* Alder Lake reports what both kinds of core have, and Linux adds the rest. */
	uint32_t general = machine.name == SKX ? 4 : machine.name == ADL ? 6 : 8;
	uint32_t fixed = machine.name == SPR ? 4 : 3, version = machine.name == SKX ? 4 : 5;

	if (leaf == 1) {
		answer[ECX] |= HAS_CAPABILITIES;
	} else if (leaf == 7 && !subleaf && machine.name == ADL) {
		answer[EDX] |= HYBRID;
	} else if (leaf == 0x1a && machine.name == ADL) {
		answer[EAX] = (cpu % 2 ? ATOM : CORE) << 24 | 1;
	} else if (leaf == 0xa) {
		answer[EAX] = version | general << 8 | BITS << 16 | 8 << 24;
		answer[EBX] = 0;
		answer[ECX] = version < 5 ? 0 : (1 << fixed) - 1;
		answer[EDX] = fixed | BITS << 5;
	}
}

static void describe_amd(uint32_t leaf, uint32_t *answer)
{
	enum { CORE_COUNTERS = 1 << 23, PERFMON_V2 = 1 };

	if (leaf == 0x80000001) {
		answer[ECX] |= CORE_COUNTERS;
	} else if (leaf == 0x80000022) {
		answer[EAX] = PERFMON_V2;
		answer[EBX] = 6;
	}
}

static void cpuid(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t answer[4])
{
	if (leaf == LEAF_SET_MIX) {
		set_mix(cpu, subleaf % MIXES);
	} else if (leaf == LEAF_ACCESSES) {
		answer[EAX] = machine.cpus[cpu].rdpmcs;
		answer[EBX] = machine.cpus[cpu].wrmsrs;
	} else if (leaf == LEAF_SET_DELAY) {
		machine.delay_ns = subleaf;
	} else if (leaf == LEAF_BREAK_READS) {
		machine.reads_broken = subleaf;
	} else if (leaf == LEAF_SET_SLOWDOWN) {
		set_slowdown(subleaf % 256 / 100.0, subleaf / 256 % MIXES);
	} else if (machine.name == ZEN) {
		describe_amd(leaf, answer);
	} else {
		describe_intel(cpu, leaf, subleaf, answer);
	}
}

static bool msr(int cpu, uint32_t number, uint64_t *value, bool write)
{
	struct cpu *self = before_change(cpu);

	if (!pmu_access_msr(&self->pmu, number, value, write))
		return false;
	if (write) {
		self->wrmsrs++;
		after_change(cpu);
		machine.host->stall(machine.delay_ns);
	}
	return true;
}

static uint64_t rdpmc(int cpu, uint32_t index)
{
	struct cpu *self = before_change(cpu);

	self->rdpmcs++;
	machine.host->stall(machine.delay_ns);
	return pmu_rdpmc(&self->pmu, index);
}

const struct pmu_model pmu_model = { start, alarm, set_state, cpuid, msr, rdpmc };
