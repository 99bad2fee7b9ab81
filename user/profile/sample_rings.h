/* Perf rings on each CPU, carrying BPF's records and the kernel's own, read in order of time. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct sample_ring {
	int cpu, fd;
	bool has_stacks; /* its samples come with registers and a copy of the stack */
	struct perf_event_mmap_page *page;
	size_t size;   /* of the data */
	uint64_t next; /* the first record that was not gathered */
};

/* A zeroed one is empty. */
struct sample_rings {
	VEC(struct sample_ring) all;
	VEC(struct gathered) gathered;
	void *whole; /* for a record that wraps around */
};

struct ring_options {
	size_t size;	     /* wished for; a power of two. Less is taken if less may be locked */
	uint32_t stack_size; /* of each sample's copy. With 0, the kernel's records come here */
};

/* Every record starts or ends with pid, tid and time. Call this on any event that shares a ring. */
void sample_rings_prepare(struct perf_event_attr *attr);

/* Returns the descriptor of the new ring, which stays its own, or a negative errno. */
int sample_rings_add(struct sample_rings *rings, int cpu, const struct ring_options *options,
		     struct error *err);

/* Closes the rings of one CPU. Nothing may be gathered and not yet delivered. */
void sample_rings_remove(struct sample_rings *rings, int cpu);

/* For how long the ring with this descriptor has been taking records; 0 if that is unknown. */
uint64_t sample_ring_enabled_ns(int fd);

/* Decides which records the next sample_rings_deliver() hands over. */
void sample_rings_gather(struct sample_rings *rings);

/* No record comes before one that led to it, such as a sample before the mmap of its code. */
void sample_rings_deliver(struct sample_rings *rings,
			  void (*handle)(void *context, const struct sample_ring *ring,
					 struct perf_event_header *record),
			  void *context);

void sample_rings_free(struct sample_rings *rings);
