/* What a sampler is to sample, where, and into what. */
#pragma once

#include "cgroup/task_list.h"
#include "counting/cgroup_watch.h"
#include "plan/plan.h"
#include "profile/recorder.h"
#include "profile/scope.h"
#include "profile_abi.h"

/* All borrowed for the sampler's life. */
struct sampler_request {
	const struct plan *plan;   /* its first column is sampled; NULL for time off the CPU */
	struct topology *topology; /* is kept current */
	const char *sysfs;
	const struct cpuset *cpus;  /* all online; NULL for every CPU, now or later */
	uint64_t frequency, period; /* one of them is 0 */
	bool measures_period;	    /* of a clock: a sample weighs the time since the last */
	enum profile_unwinder unwinder;
	uint32_t stack_size; /* the bytes in a copy of a stack */
	const struct cgroup_mount *mount;
	const struct scope *scope;
	const struct task_list *listed; /* if it has any, only these tasks are sampled */
	struct cgroup_watch *watch;	/* of the scope's tree */
	struct recorder *recorder;
};

/* On a hybrid CPU, each kind of core has its own. NULL if this one has none; -1 is any CPU. */
const struct plan_counter *sampler_counter_on(const struct plan *plan, int cpu);

/* A tracepoint can be sampled only by period. */
bool sampler_is_tracepoint(const struct plan *plan);
