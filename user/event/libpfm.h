/* libpfm4's names for the events of core PMUs, such as "INST_RETIRED:ANY_P:c=1". */
#pragma once

#include "host/cpuid.h"

struct libpfm_code {
	uint32_t type; /* means something only on this machine, and only if it is hybrid */
	uint64_t config, config1;
	bool exclude_user, exclude_kernel;
};

/* `other` is the CPU to encode for, or NULL for this one. */
bool libpfm_encode(const struct cpuid *other, const char *name, struct libpfm_code *code);

/* Visits each event, once for each of its unit masks. The strings last only for the call. */
void libpfm_each(const struct cpuid *other,
		 void (*visit)(void *context, const char *name, const char *description),
		 void *context);
