/* Appends batches of intervals to the segments of a data directory. It is for one thread. */
#pragma once

#include "store/encoder.h"
#include "store/maintainer.h"

/* Start with a directory, a maintainer and -1. */
struct appender {
	struct data_dir *dir;
	struct maintainer *maintainer;
	int fd;
	struct segment_id id;
	bool has_directory; /* it has been locked since its stretches were last looked at */
	uint64_t vain_ns;   /* when deleting history last left the disk full, or 0 */
};

/* Locks the directory and finds its newest stretch. -ENOTSUP if that has a newer format. */
int appender_prepare(struct appender *appender, struct error *err);

/* After a failure, the next batch must begin a stretch. */
int appender_write(struct appender *appender, struct batch *batch, enum beginning begins,
		   struct error *err);
void appender_close(struct appender *appender);
