/* Which CPU model this is, spelled as the event catalogue spells it. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "host/paths.h"

enum cpu_vendor { CPU_UNKNOWN, CPU_INTEL, CPU_AMD, CPU_OTHER_X86, CPU_ARM };

struct cpuid {
	char text[64]; /* "GenuineIntel-6-8F-8", or a MIDR: "0x00000000410fd0c0"; "" if unknown */
	enum cpu_vendor vendor;		      /* Hygon counts as AMD; every MIDR is CPU_ARM */
	unsigned int family, model, stepping; /* x86 */
	uint64_t midr;			      /* arm64 */
};

/* Takes either spelling in any letter case. The stepping may be left out. */
int cpuid_parse(struct cpuid *id, const char *text, struct error *err);

/* paths->cpuid if it is set, or else the MIDR of `cpu` in sysfs, or else what this x86 says. */
int cpuid_read(struct cpuid *id, const struct host_paths *paths, int cpu, struct error *err);

/* Whether this x86 processor says that it has a hypervisor. */
bool cpuid_is_virtual(void);

#define VIRTUAL_CORES                                                                          \
	"in a virtual machine, CPUs that seem to share a core may not do so on the host, and " \
	"others may"

/* How many general counters this Intel processor says that it has; 0 if it does not say. */
int cpuid_general_counters(void);

/*
 * As in mapfile.csv and strcmp_cpuid_str(): on x86 pattern is a regular expression, with or without
 * a stepping; on arm64 it is a MIDR, whose variant and revision are a minimum.
 */
bool cpuid_matches(const struct cpuid *id, const char *pattern);

/* The pipeline slots of an Arm core that is known to have the STALL_SLOT events; or 0. */
int cpuid_arm_slots(const struct cpuid *id);
