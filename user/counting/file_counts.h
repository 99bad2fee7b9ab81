/* The columns that come from cgroups' own controllers and files, not from counters. */
#pragma once

#include "cgroup/controller_reader.h"
#include "tally/tally.h"

struct file_counts;

/* All are borrowed. */
struct file_counts_setup {
	const struct columns *columns;
	const struct cgroup_mount *mount;
	const struct cgroup_tree *tree;
	struct controller_reader *reader; /* may be NULL if no column has a CONTROLLER_STATS stat */
	const char *sysfs;
	uint64_t start_ns; /* of the first tally */

	/*
	 * Each tally gets every figure. Without this, it gets pressure, user and system time and
	 * the working set only through file_counts_read(), since each of those costs a file.
	 */
	bool continuous;
	const struct topology *topology;
};

/* Returns NULL if no column needs it. Times called `now` are monotonic, and of the call itself. */
struct file_counts *file_counts_new(const struct file_counts_setup *setup, uint64_t now);
void file_counts_free(struct file_counts *files);

/* Readable when a quota was written, or -1. Call file_counts_service() soon after. */
int file_counts_fd(const struct file_counts *files);
void file_counts_service(struct file_counts *files, uint64_t now);

/* Call it after each snapshot is added to the tally, and before the tree is pruned. */
void file_counts_sample(struct file_counts *files, const struct tally *tally);

/*
 * Ends the tally, right after a sample. A cgroup that waited or wrote without running becomes
 * active. One that has a level, or a limit, gets a cell even while it sleeps.
 */
void file_counts_finish(struct file_counts *files, struct tally *tally, uint64_t now);

/* As feed_read_files(). */
void file_counts_read(struct file_counts *files, struct tally *tally, struct cgroup *cgroup,
		      uint64_t now);
