/*
 * What the patched QEMU and the model of a PMU offer each other. QEMU loads the model as a shared
 * library, so only a change to this file, qemu_hooks.c.in or qemu.py makes it be built again.
 * All calls come from QEMU's one CPU thread. `cpu` is the guest's number for that CPU.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pmu_host {
	int64_t (*now_ns)(void);       /* virtual time */
	void (*set_alarm)(int64_t ns); /* replaces the last one */
	void (*stall)(int64_t ns);     /* makes that much virtual time pass at once */
	bool (*interrupt)(int cpu);    /* only during an alarm; false if the guest has it masked */
};

enum pmu_state {
	PMU_ADDRESS_SPACE, /* CR3 */
	PMU_PRIVILEGE,	   /* 0 to 3 */
	PMU_HALTED,	   /* 0 or 1 */
};

struct pmu_model {
	void (*start)(const struct pmu_host *host);
	void (*alarm)(void);
	void (*set_state)(int cpu, enum pmu_state state, uint64_t value);
	/* May change QEMU's answer: eax, ebx, ecx and edx. */
	void (*cpuid)(int cpu, uint32_t leaf, uint32_t subleaf, uint32_t answer[4]);
	/* False for a register that is not the PMU's. */
	bool (*msr)(int cpu, uint32_t msr, uint64_t *value, bool write);
	uint64_t (*rdpmc)(int cpu, uint32_t index);
};

/* The one symbol that QEMU looks up, in the library that $PMU_MODEL_LIBRARY names. */
extern const struct pmu_model pmu_model;
