/* A cgroup's bytes on each disk, and their growth with each byte counted once. */
#pragma once

#include <stdbool.h>

#include "host/disks.h"

enum { IO_READ, IO_WRITE, IO_DIRECTIONS };

struct disk_bytes {
	dev_t disk;
	uint64_t total[IO_DIRECTIONS];
	uint64_t owed[IO_DIRECTIONS]; /* counted here, and yet to arrive on the disks below */
	uint64_t owed_ns;	      /* when that last grew */
};

/* Sorted by disk. A zeroed one is that of a cgroup that has done no I/O. */
struct io_stat {
	struct disk_bytes *at;
	size_t len, cap;
};

struct io_growth {
	uint64_t bytes[IO_DIRECTIONS];
	bool changed; /* any of the kernel's totals did */
	bool reset;   /* one of them fell or vanished, so some bytes may be missing */
};

/* What lies below each disk, as far as that was needed. Start with only sysfs. */
struct disk_stacks {
	const char *sysfs;
	VEC(struct disk_stack {
		dev_t disk;
		struct disk_list below;
		bool mirrors; /* it writes each byte to more than one of them */
	}) known;
};

/* Devices are stacked anew at any time, so call this before each round of readings too. */
void disk_stacks_forget(struct disk_stacks *stacks);

/* Takes in the text of v2's io.stat, or of v1's io_service_bytes, as read at the time `now`. With a
 * time of 0, no bytes are taken to be on their way between layers. */
struct io_growth io_stat_advance(struct io_stat *stat, const char *text, struct disk_stacks *stacks,
				 uint64_t now);
