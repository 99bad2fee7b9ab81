/* The threads that are off the CPU as an off-CPU profile starts or ends. No hook sees them. */
#pragma once

#include "profile/sample_reader.h"

#include "profile.skel.h"

/* Takes their user stacks, from stack_size bytes each. The hooks are attached already. */
int sleepers_begin(struct profile_bpf *bpf, struct sample_reader *reader, size_t stack_size,
		   struct error *err);

/* What an iterator wrote. */
struct sleepers {
	char *bytes;
	size_t len;
};

/* Lists the waits that are not over, while the hooks are still attached. */
int sleepers_list_at_end(struct profile_bpf *bpf, struct sleepers *sleepers, struct error *err);

/* Counts and frees them, once the hooks are detached and the rings are empty. */
void sleepers_count(struct profile_bpf *bpf, struct sample_reader *reader,
		    struct sleepers *sleepers);
