/*
 * Turns the records of the sample rings, and the counts that stay in BPF's slots, into a profile.
 */
#pragma once

#include <linux/perf_event.h>

#include "profile/recorder.h"
#include "profile/scope.h"
#include "profile_abi.h"

/* Everything is borrowed, and set by the sampler. */
struct sample_reader {
	struct recorder *recorder;
	const struct scope *scope;
	bool copies_stack;
	int max_stack; /* kernel.perf_event_max_stack */
	uint64_t now;
	uint64_t epoch_ns; /* from monotonic time to the time of day */

	/* Shared with BPF. */
	__u64 *salt, *ignored;
	struct profile_cpu *cpus;
	int cpu_limit;

	struct stack **tenants; /* of each slot of each CPU; NULL where the counts are unwanted */
};

/* A handler for sample_rings_deliver(). */
void sample_reader_handle(void *context, int cpu, struct perf_event_header *record);

/* The samples so far, those that are still in slots included. */
uint64_t sample_reader_count(const struct sample_reader *reader);

/* Adds what is in the slots. Call it once, when sampling has stopped and the rings are empty. */
void sample_reader_finish(struct sample_reader *reader);
