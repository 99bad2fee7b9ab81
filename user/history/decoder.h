/* A client's copy of what a collector knows, built from its frames, none of which is trusted. */
#pragma once

#include "history/protocol.h"

enum { MIRROR_COLUMNS_MAX = 4096, MIRROR_CGROUPS_MAX = 2000000 };

/* Start with a zeroed one. */
struct mirror {
	const struct cpuset *cpus; /* borrowed: only these are summed; NULL for all */
	struct columns columns;
	struct topology topology;
	struct cgroup_tree *tree; /* NULL until the collector has said hello */
	char *mount;
	uint64_t interval_ns;
	uint64_t end_ns; /* of the latest interval that was heard of */
};

void mirror_free(struct mirror *mirror);

/*
 * Takes the whole frames at the start of stream, and adds their counts to tally, which is NULL if
 * there should be none. Returns 1 at the end of a reply, 0 if more is needed, or a negative errno.
 */
int mirror_take(struct mirror *mirror, struct reader *stream, struct tally *tally,
		struct error *err);
