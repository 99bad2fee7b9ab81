/* What the tests on the model of an x86 PMU share. pmu/guest_abi.h has the right answers. */
#pragma once

#include "vm/guest.h"
#include "vm/pmu/guest_abi.h"

/* Without this option there is none. */
#define CATALOG_DIRECTORY "/catalog"
#define CATALOG "--catalog " CATALOG_DIRECTORY

#define CYCLES_PER_MS (CYCLES_PER_NS * 1e6)

/* Whether the guest's PMU is one of these, such as "spr adl". */
bool model_is(const char *names);

/* Spins for ms each, at once: MIX_COMPUTE in the cgroup "compute", MIX_MEMORY in "memory". */
void spin_both(struct live *t, int ms, int compute_cpu, int memory_cpu);
void spin_one(struct live *t, int ms, enum mix mix, int cpu);

/* The row of the cgroup in which that mix spun. */
json_t *row_of(struct live *t, const json_t *rows, enum mix mix);

/* By the kernel's time for that cgroup. A spinner overruns while the emulator runs other CPUs. */
double cycles_of(struct live *t, enum mix mix, int least_ms);

#define assert_within(value, wanted, share) assert_near(value, wanted, (wanted) * (share))

/* That the four parts of level 1 are the mix's, to so many percentage points, and add up. */
void assert_level1(const json_t *row, enum mix mix, double points);

/* The same with other shares than a mix's own, from RETIRING to BACKEND_BOUND. */
void assert_shares(const json_t *row, const double *shares, double points);

/* What `cgperf plan --format json` prints with these options. */
json_t *plan_of(struct live *t, const char *options);
size_t groups_on(const json_t *plan, const char *pmu);

/* A test, and the PMUs that have what it is about. */
struct model_test {
	const char *models;
	struct CMUnitTest test;
};

#define ALL_MODELS "spr adl zen skx"

/* Runs those that are for this guest. Returns main's status. */
int run_model_tests(const struct model_test *tests, size_t count);
