/* The columns that come from cgroups' own files, not from counters. */
#pragma once

#include "count/tally.h"

struct file_counts;

/* Reads where every cgroup stands now. Returns NULL if no column needs it. All are borrowed. */
struct file_counts *file_counts_new(const struct columns *columns, const struct cgroup_mount *mount,
				    const struct cgroup_tree *tree);
void file_counts_free(struct file_counts *files);

/* Adds the growth since they were last read, for the tally's cgroups and their ancestors. */
void file_counts_add(struct file_counts *files, struct tally *tally);
