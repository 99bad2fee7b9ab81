/* The columns that come from cgroups' own files, not from counters. */
#pragma once

#include "count/tally.h"

struct file_counts;

/*
 * Returns NULL if no column needs it. All are borrowed. With `continuous`, each tally gets the
 * figures of every active cgroup and its ancestors. Without, only file_counts_read() reads files.
 */
struct file_counts *file_counts_new(const struct columns *columns, const struct cgroup_mount *mount,
				    const struct cgroup_tree *tree, bool continuous);
void file_counts_free(struct file_counts *files);

/* Call it after each read of the counters. It makes a cgroup active that waits without running. */
void file_counts_update(struct file_counts *files, struct tally *tally);

/* As feed_read_files(), at the monotonic time `now`. */
void file_counts_read(struct file_counts *files, struct tally *tally, struct cgroup *cgroup,
		      uint64_t now);
