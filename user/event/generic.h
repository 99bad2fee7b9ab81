/* The names that the kernel's ABI defines, which are the same on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct generic_code {
	uint32_t type; /* PERF_TYPE_HARDWARE, _HW_CACHE or _SOFTWARE */
	uint64_t config;
};

struct generic_event {
	const char *name;
	const char *alias; /* or NULL */
	const char *description;
	struct generic_code code;
};

/* Takes any letter case, and all of perf's spellings. */
bool generic_find(const char *name, struct generic_code *code);

/* Visits each under its usual name. The record lasts only for the call. */
void generic_each(void (*visit)(void *context, const struct generic_event *event), void *context);
