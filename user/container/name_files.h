/* The files that running containers were named from, polled for the changes that a rename makes. */
#pragma once

#include "cgroup/tree.h"
#include "container/metadata.h"

enum {
	NAME_FILES_PER_SECOND = 100,
	/* Every former name is kept, and any user can rename a rootless container. */
	RENAMES_MAX = 100,
};

struct name_file {
	uint64_t cgroup_id;
	struct info_origin origin; /* owned */
	uint64_t changed_ns;	   /* 0 until it is first polled */
	unsigned int renames;
};

/* A zeroed one is empty. */
struct name_files {
	VEC(struct name_file) all;
	size_t next;
	uint64_t polled_ns;
};

/* Copies origin. */
void name_files_add(struct name_files *files, uint64_t cgroup_id, const struct info_origin *origin);

/* Reads a cgroup's name again, and says whether it has a new one. It must not add to the files. */
typedef bool name_reader(void *context, struct cgroup *cgroup, uint64_t now);

/* Looks at as many files as are due, in turn, and forgets those of cgroups that are gone. */
void name_files_poll(struct name_files *files, const struct metadata *metadata,
		     const struct cgroup_tree *tree, uint64_t now, name_reader *reread,
		     void *context);
void name_files_free(struct name_files *files);
