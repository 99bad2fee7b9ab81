/* What this host offers, found by trying it. Without privilege, what needs none. */
#pragma once

#include <sys/utsname.h>

#include "counting/counting.h"
#include "counting/libbpf_setup.h"
#include "counting/privilege.h"
#include "doctor/read_cost.h"

/* A core PMU. Fixed counters, such as the one for cycles, are not in these numbers. */
struct pmu_survey {
	char name[64];
	int cpu;      /* where it was tried; -1 if it was not */
	int counters; /* the largest group that opens */
	int free;     /* the largest group that runs */
	struct read_cost read_cost;
};

/* Each error is empty if there was none. */
struct survey {
	struct utsname system;
	struct error btf_error;
	struct cgroup_mount mount;
	struct error mount_error;
	const char *unsupported[CGROUP_STAT_COUNT]; /* as cgroup_stat_unsupported() has it */
	const char *no_steal;			    /* likewise */
	struct privileges privileges;
	enum lockdown lockdown;
	int cpu;			 /* one that we may run on */
	int cpus;			 /* how many are online */
	struct cpuset tickless, ticking; /* those of them that are nohz_full, and the rest */
	bool has_smt, is_virtual;
	VEC(struct pmu_survey) pmus;
	double switch_rate;  /* a second, on all CPUs; measured only if reads are slow */
	int nmi_watchdog;    /* -1 if the kernel has none */
	bool tried_counting; /* not if privilege, BTF or cgroups are missing */
	struct error counting_error;
	struct read_path read_path;
	uint64_t reading_ns; /* of the default hardware events at one switch; 0 if there are none */
};

/* Fails only if sysfs cannot be read. Free the survey in either case. */
int survey_take(struct survey *survey, const struct host_paths *paths, struct error *err);
void survey_free(struct survey *survey);
