/* The rings and the sampled event of each CPU, for as long as it is online. */
#pragma once

#include "profile/sample_rings.h"
#include "profile/sampler_request.h"

#include "profile.skel.h"

struct sampled_cpu {
	int ring, event;     /* descriptors, or -1 */
	uint64_t enabled_ns; /* of the ring, at the last look; it stops when the CPU goes offline */
};

/* Set the first two fields, which are borrowed, and zero the rest. */
struct sample_cpus {
	const struct sampler_request *request;
	struct profile_bpf *bpf;

	struct sample_rings rings;
	struct sampled_cpu *cpus; /* by number */
	VEC(int) tracepoint;	  /* its one event, which serves all CPUs */
	bool enabled;
};

/* Close them in every case. */
int sample_cpus_open(struct sample_cpus *cpus, struct error *err);
void sample_cpus_close(struct sample_cpus *cpus);

/* Starts or stops the events. */
int sample_cpus_enable(struct sample_cpus *cpus, bool on, struct error *err);

/* The CPUs whose rings and events have stopped for good, because they were offline. */
struct cpuset sample_cpus_find_stopped(struct sample_cpus *cpus);

/* Closes those, whose rings must be empty, and opens all that are online. True if any opened. */
bool sample_cpus_reopen(struct sample_cpus *cpus, const struct cpuset *stopped);
