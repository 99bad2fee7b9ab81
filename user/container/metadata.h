/* Where container runtimes keep their files, and looking a container or a pod up in them. */
#pragma once

#include <sys/types.h>

#include "container/path_rules.h"
#include "container/runtime_info.h"

struct metadata_query {
	unsigned int sources; /* FROM_* */
	const char *id;	      /* of the container or pod; for FROM_CTR, "NAMESPACE/NAME" */
	uid_t user;	      /* whose rootless runtime may have started it; 0 for none */
	uint64_t now;
	bool fresh; /* what was read of a file that has since changed will not do */
};

struct metadata;

/*
 * extra lists more directories below root in which any runtime may keep its files. It ends in NULL,
 * is borrowed, and may be NULL. A root that cannot be opened has no files.
 */
struct metadata *metadata_new(const char *root, const char *const *extra);
void metadata_free(struct metadata *metadata);

/* Fills zeroed info from the first source that has a name, and says whether one had. */
bool metadata_find(struct metadata *metadata, const struct metadata_query *query,
		   struct runtime_info *info);

/* Gives what host_file_changed_ns() does. Returns 0, or -1 with errno set. */
int metadata_changed_at(const struct metadata *metadata, const struct info_origin *origin,
			uint64_t *changed_ns);

/* Whether the directory is there in which a kubelet links to its containers' logs. */
bool metadata_has_container_logs(const struct metadata *metadata);

/* The same as metadata_find(), among the files that a process in a container sees. */
bool metadata_find_inside(struct metadata *metadata, int pid, const struct metadata_query *query,
			  struct runtime_info *info);
