/* One run of `cgperf profile`, from its options to a named profile. */
#pragma once

#include <sys/utsname.h>

#include "cgroup/workload.h"
#include "profile/options.h"
#include "profile/sampler.h"

/* Start with a zeroed one, which must not move. */
struct profile_run {
	const struct profile_options *options;
	int signals;
	struct utsname machine;
	struct topology topology;
	struct cpuset cpus;
	struct plan plan;
	struct cgroup_mount mount;
	struct scope scope;
	struct cgroup_watch *watch;
	struct workload workload;
	struct profile profile;
	struct recorder recorder;
	struct sampler *sampler;
};

/* Does all that can fail for want of privilege or support. Close the run in every case. */
int profile_run_open(struct profile_run *run, const struct profile_options *options,
		     struct error *err);

/* Samples until the duration is over, the command ends or a signal comes. */
int profile_run_sample(struct profile_run *run, struct error *err);
void profile_run_close(struct profile_run *run);
