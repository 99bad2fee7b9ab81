/* Reads cgroups' controllers: from the kernel, or from a script in a test. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"
#include "cgroup/mount.h"
#include "controller_reading.h"

_Static_assert((int)READ_CPU == CONTROLLER_CPU && (int)READ_MEMORY == CONTROLLER_MEMORY &&
		       (int)READ_IO == CONTROLLER_IO && (int)READ_CPUSET == CONTROLLER_CPUSET &&
		       (int)READ_FREEZER == CONTROLLER_FREEZER,
	       "a reading names its controller as a mount does");

/* What has happened since the last time that it was asked for. */
struct controller_news {
	uint64_t first_new_serial; /* of the cgroups that v1 has made; 0 if there are none */
	uint64_t
		first_new_io_id; /* the same for v1's blkio, whose later files have higher inodes */
	bool io_removals;	 /* from v1's blkio */
	bool lost_removals;	 /* some last readings found no room */
	bool froze;		 /* a cgroup of v2 was frozen or thawed */
};

struct reading_list {
	struct controller_reading **at;
	size_t len, cap;
};

/* Both are valid only during the call. path is "" for cgroup v2. */
typedef void removal_handler(void *context, const struct controller_reading *last,
			     const char *path);

/* An implementation embeds this. */
struct controller_reader {
	int fd; /* readable when so many cgroups were removed that take_news() is due; may be -1 */

	/* Begins a sample, and hands over the last reading of each controller whose cgroup was
	 * removed. */
	struct controller_news (*take_news)(struct controller_reader *reader,
					    removal_handler *handler, void *context);

	/* Sets the reading's address and id to those of the cgroup in this directory, or to 0. */
	void (*bind)(struct controller_reader *reader, const char *directory,
		     struct controller_reading *reading);

	/* Brings bound readings up to date. One whose cgroup is gone loses its address. */
	void (*read)(struct controller_reader *reader, const struct reading_list *readings);
	void (*close)(struct controller_reader *reader);
};
