/* Samples one event on this machine, into a recorder. */
#pragma once

#include "kernel/cgroup_watch.h"
#include "plan/plan.h"
#include "profile/recorder.h"
#include "profile/scope.h"

/* All borrowed for the sampler's life. */
struct sampler_request {
	const struct plan *plan; /* its first column is sampled */
	const struct topology *topology;
	const struct cpuset *cpus;  /* all online */
	uint64_t frequency, period; /* one of them is 0 */
	uint32_t stack_size;	    /* bytes to copy for unwinding; 0 follows frame pointers */
	const struct cgroup_mount *mount;
	const struct scope *scope;
	struct cgroup_watch *watch; /* of the scope's tree */
	struct recorder *recorder;
};

struct sampler;

/* A tracepoint can be sampled only by period. */
bool sampler_is_tracepoint(const struct plan *plan);

/* Call libbpf_prepare() first. Returns -EOPNOTSUPP if the event can be counted but not sampled. */
int sampler_open(const struct sampler_request *request, struct sampler **out, struct error *err);
void sampler_close(struct sampler *sampler);

int sampler_start(struct sampler *sampler, struct error *err);

/*
 * Waits for some milliseconds, or until fd is readable, and takes in what has arrived. Call it
 * without pause: the files of a container can be opened only while it lives.
 */
int sampler_poll(struct sampler *sampler, int fd, uint64_t deadline_ns, struct error *err);

uint64_t sampler_count(const struct sampler *sampler);

/* Stops, and takes in all the rest. */
int sampler_stop(struct sampler *sampler, struct error *err);
