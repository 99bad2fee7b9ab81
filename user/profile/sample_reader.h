/*
 * Turns the records of the sample rings, and the counts that stay in BPF's slots, into a profile.
 */
#pragma once

#include <linux/perf_event.h>

#include "profile/recorder.h"
#include "profile/sample_rings.h"
#include "profile/scope.h"
#include "profile_abi.h"

/* The sampler sets and owns all but `user_stacks`. */
struct sample_reader {
	struct recorder *recorder;
	const struct scope *scope;
	int max_stack; /* kernel.perf_event_max_stack */
	uint64_t now;
	uint64_t epoch_ns; /* from monotonic time to the time of day */

	/* Shared with BPF. */
	__u64 *salt, *ignored;
	struct profile_rule *rules; /* NULL unless BPF unwinds by them */
	struct profile_cpu *cpus;
	int cpu_limit;

	struct stack **slot_stacks; /* of each slot of each CPU; NULL where counts are unwanted */
	struct user_stack *user_stacks;
};

/* A handler for sample_rings_deliver(). */
void sample_reader_handle(void *context, const struct sample_ring *ring,
			  struct perf_event_header *record);

/* Takes a record that no ring carried. `sample` has what a ring would: pids, time and stack. */
void sample_reader_add(struct sample_reader *reader, struct profile_record *raw,
		       struct sample sample);

/* The cgroup that this one's samples go to. If none, BPF is told to ignore it. */
struct cgroup *sample_reader_owner(struct sample_reader *reader, uint64_t cgroup_id);

/* The kernel's records were missed, so no address can be trusted to mean what it did. */
void sample_reader_invalidate(struct sample_reader *reader);

/* The samples so far, those that are still in slots included. */
uint64_t sample_reader_count(const struct sample_reader *reader);

/* Adds what is in the slots. Call it once, when sampling has stopped and the rings are empty. */
void sample_reader_finish(struct sample_reader *reader);
void sample_reader_free(struct sample_reader *reader);
