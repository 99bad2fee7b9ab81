/* The metrics that need no catalogue. */
#pragma once

#include "host/cpuid.h"
#include "host/pmu.h"
#include "metric/definition.h"

/* These give a table that ends in an entry with no name. */
const struct metric_definition *builtin_general(void);

/* Where the CPU has no top-down, these name events that it lacks, and so are not supported. */
const struct metric_definition *builtin_topdown_level1(const struct cpuid *id,
						       const struct pmus *pmus);
const struct metric_definition *builtin_topdown_level2(const struct pmus *pmus);

/* The operations that a core can dispatch in a cycle, or 0 if only its PMU could say. */
int builtin_pipeline_width(const struct cpuid *id);

/* perf's own names, such as insn_per_cycle. A vendor's metric of the same name comes first. */
const struct metric_definition *builtin_perf_defaults(void);
