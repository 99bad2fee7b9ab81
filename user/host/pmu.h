/* The performance monitoring units that sysfs describes. */
#pragma once

#include "base/cpuset.h"
#include "base/vec.h"

enum pmu_kind {
	PMU_SOFTWARE, /* on every CPU and never multiplexed: software, tracepoint, msr */
	PMU_CORE,     /* "cpu", or one that lists its `cpus` */
	PMU_UNCORE,   /* has a `cpumask`: one CPU for each socket, die or cache */
};

enum { PMU_CONFIG_WORDS = 3 }; /* config, config1, config2 */

/* Where a term such as "umask" goes. */
struct pmu_format {
	char *name;
	int word;      /* 0 for config, 1 for config1... */
	uint64_t bits; /* filled from the lowest up; they need not be adjacent */
};

/* An event that the kernel names. */
struct pmu_alias {
	char *name;
	char *terms;   /* "event=0x3c,umask=0x1" */
	char *unit;    /* "" if it has none */
	double scale;  /* count * scale is in unit */
	bool is_level; /* a reading is the value itself, and differences mean nothing */
};

struct pmu_formats {
	struct pmu_format *at;
	size_t len, cap;
};

struct pmu_aliases {
	struct pmu_alias *at;
	size_t len, cap;
};

struct pmu {
	char *name;
	char *directory;
	uint32_t type;
	enum pmu_kind kind;
	struct cpuset cpus; /* its `cpus` or `cpumask`, or else every possible CPU */

	/* Read when first asked for. Use pmu_formats() and pmu_aliases(). */
	struct pmu_formats formats;
	struct pmu_aliases aliases;
	bool has_formats, has_aliases;
};

/* Core PMUs come first, and each kind is in version order of names. The array never moves. */
struct pmus {
	struct pmu *at;
	size_t len, cap;
	size_t core_count; /* 0 in most virtual machines; 2 or more on a hybrid CPU */
};

/* "software" and "tracepoint" are always there. Free the list whether or not this succeeds. */
int pmus_load(struct pmus *pmus, const char *sysfs, struct error *err);
void pmus_free(struct pmus *pmus);

/* Lookups by name take any letter case, and give NULL if there is none. */
struct pmu *pmus_find(const struct pmus *pmus, const char *name);
const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name);
const struct pmu_alias *pmu_find_alias(struct pmu *pmu, const char *name);

const struct pmu_formats *pmu_formats(struct pmu *pmu);
const struct pmu_aliases *pmu_aliases(struct pmu *pmu);

/* Whether the `cpus` of the PMU of this name has cpu now. */
bool pmu_lists_cpu(const char *sysfs, const char *name, int cpu);

/* A number in the PMU's caps/, such as Arm's "slots". Returns 0 or a negative errno. */
int pmu_read_cap(const struct pmu *pmu, const char *name, uint64_t *value);

/* Whether two PMUs are boxes of one kind, as uncore_imc_0 and uncore_imc_1 are. */
bool pmu_same_family(const struct pmu *a, const struct pmu *b);

/* Whether name, which may be a glob, stands for pmu: "imc" does for "uncore_imc_3". */
bool pmu_matches(const struct pmu *pmu, const char *name);
