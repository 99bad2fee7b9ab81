/* The programs that run on several tracepoints, or on one that only some kernels have. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "reasons.h"

struct bpf_object;

/* Those of packets come and go; see bpf/packets.bpf.h. */
enum hook_set { LASTING_HOOKS, PACKET_HOOKS, HOOK_SETS };

/* A zeroed one has none. */
struct hook_links {
	struct bpf_link **at;
	size_t len, cap;
};

/* Before loading: leaves out the programs that none of these reasons needs. */
void hooks_choose(struct bpf_object *object, reason_set reasons);

/* They do nothing until a CPU is counted. -ESRCH says that the kernel lacks a needed tracepoint. */
int hooks_attach(struct bpf_object *object, enum hook_set set, reason_set reasons,
		 struct hook_links *links, struct error *err);
void hooks_detach(struct hook_links *links);
