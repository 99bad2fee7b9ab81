/*
 * A BPF ring buffer that is in memory only while records come. The kernel maps a ring twice over,
 * and all of that is resident, though most rings here are large only for a rare burst.
 */
#pragma once

#include <bpf/libbpf.h>

/* Start with the first three set. */
struct ring {
	int fd; /* of the map, and borrowed; readable while there are records */
	ring_buffer_sample_fn handler;
	void *context;
	struct ring_buffer *mapped;
};

/* Hands each record to the handler. Returns how many there were, or a -errno. */
int ring_consume(struct ring *ring);
void ring_unmap(struct ring *ring);
