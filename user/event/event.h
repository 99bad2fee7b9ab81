/* Events once their names are resolved: what to open, on which PMUs, and on which counters. */
#pragma once

#include <linux/perf_event.h>

#include "cgroup/files.h"
#include "event/reason_table.h"
#include "event/role.h"
#include "host/pmu.h"

enum event_kind {
	EVENT_COUNTER,	   /* on core or software PMUs */
	EVENT_UNCORE,	   /* on uncore PMUs */
	EVENT_DURATION,	   /* duration_time; it has no encodings */
	EVENT_CGROUP_FILE, /* nor have these */
	EVENT_DERIVED,	   /* nor these */
};

/* Intel's PERF_METRICS. The same names on cpu_atom are ordinary events. */
enum topdown_part {
	TOPDOWN_NONE,
	TOPDOWN_SLOTS,	/* must lead the members; on fixed counter 3 */
	TOPDOWN_MEMBER, /* takes no counter: both masks are 0 */
};

/* Registers that the events of one PMU share. Events with equal shared_value share one. */
enum shared_register {
	SHARED_NONE,
	SHARED_OFFCORE,	 /* two of them: MSRs 0x1a6 and 0x1a7 */
	SHARED_LATENCY,	 /* one: 0x3f6 */
	SHARED_FRONTEND, /* one: 0x3f7 */
};

#define ANY_COUNTER UINT64_MAX

/* What an event needs of its PMU. Masks may name counters that the PMU lacks. */
struct counter_needs {
	uint64_t general; /* bit N: may use general counter N */
	uint64_t fixed;	  /* bit N: may use Intel's fixed counter N; bit 0 is Arm's cycle counter */
	bool guessed;	  /* nothing says which general counters: only a trial can tell */
	bool pair;	  /* AMD: takes an even counter and the next */
	bool taken_alone; /* no other event may be on a general counter */
	enum shared_register shared;
	uint64_t shared_value; /* attr.config1, except for generic cache events */
	enum topdown_part topdown;
};

struct event_encoding {
	const struct pmu *pmu; /* the resolver's */
	/* size, type, the configs, exclude_*, precise_ip, pinned and exclusive; the rest is 0 */
	struct perf_event_attr attr;
	struct counter_needs needs;
};

/* The CPUs that cpu= leaves to an event. */
struct cpu_filter {
	struct cpuset cpus;
	const struct pmu *pmu; /* if they were named by it; its list can grow */
};

struct event {
	char *name;   /* as typed, with its own modifiers and its group's; or from name= */
	char *unit;   /* "ns" for clocks, "" for plain counts, or what sysfs says */
	double scale; /* count * scale is in unit */
	enum event_kind kind;
	enum event_role role;
	enum cgroup_stat stat;		     /* for EVENT_CGROUP_FILE */
	const struct derived_event *derived; /* for EVENT_DERIVED */
	double mean_latency; /* the catalogue's mean retire latency, in cycles; or 0 */
	char *unsupported;   /* why it cannot be counted here, or NULL; then it has no encodings */
	const char *caveat;  /* why its count is not what its name suggests, or NULL; static */
	struct cpu_filter *only;	      /* NULL for every CPU of its PMUs */
	VEC(struct event_encoding) encodings; /* one for each core PMU or uncore box that has it */
};

/* An event typed outside braces is a group of one. */
struct event_group {
	VEC(struct event) events;
	bool braced;
	bool weak; /* :W, the user allows it to be split */
};

struct event_list {
	struct event_group *at;
	size_t len, cap;
};

bool event_same_cpus(const struct event *a, const struct event *b);

void event_free(struct event *event);
void event_list_free(struct event_list *list);
