/* Appends chunks of the recent history to the segments of a data directory. It is for one thread.
 */
#pragma once

#include "history/maintainer.h"
#include "history/recent.h"

/* Start with a directory and a maintainer. */
struct appender {
	struct data_dir *dir;
	struct maintainer *maintainer;
	uint32_t taken_stretch; /* the newest in the directory that is not ours */

	struct segment_id id; /* of the newest segment that was begun */
	char *file;	      /* its name; NULL until it has a chunk */
	off_t size;
	bool has_directory; /* it has been locked since its stretches were last looked at */
	uint64_t vain_ns;   /* when deleting history last left the disk full, or 0 */
};

/* Locks the directory and finds its newest stretch. -ENOTSUP if that has a newer format. */
int appender_prepare(struct appender *appender, struct error *err);

/*
 * After a failure the same chunk may be tried again, or a later one. After -ESTALE its segment has
 * been deleted, and must be written from its start.
 */
int appender_write(struct appender *appender, const struct chunk *chunk, struct error *err);
void appender_free(struct appender *appender);
