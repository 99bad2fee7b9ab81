/*
 * Records a collector's intervals in a data directory. The caller's thread only encodes them, and
 * never waits for the disk: what that cannot take is left out, as a gap.
 */
#pragma once

#include "count/feed.h"
#include "store/limits.h"

struct recorder_setup {
	const char *path;
	gid_t group;	  /* that may read the history, or NO_GROUP */
	const char *boot; /* borrowed; NULL for that of this machine */
	struct store_limits limits;
};

struct recorder_health {
	bool recording; /* the last interval was written, or is on its way */
	uint64_t disk_bytes;
	uint64_t errors;  /* of writing, thinning and deleting */
	uint64_t lost_ns; /* of intervals that were not written */
};

struct disk_recorder;

/*
 * Fails if another collector has the directory, or if waiting cannot cure what is wrong with it.
 * Needs CAP_CHOWN unless the process is in the group.
 */
int disk_recorder_open(const struct recorder_setup *setup, struct disk_recorder **out,
		       struct error *err);

/* Starts its threads, which have the capabilities that the caller has then. */
int disk_recorder_start(struct disk_recorder *recorder, struct error *err);

/* Writes and syncs what is left, unless the disk hangs. Accepts NULL. */
void disk_recorder_close(struct disk_recorder *recorder);

/* Before the first interval, and after a reload. The feed is borrowed. */
void disk_recorder_configure(struct disk_recorder *recorder, const struct feed *feed,
			     uint64_t interval_ns, const struct store_limits *limits);

/* One interval, a tally by PLACE_CPU, whose lesser culprits it sums. */
void disk_recorder_add(struct disk_recorder *recorder, struct tally *tally,
		       uint64_t wall_offset_ns);

/* Waits until all that was added is written, thinned and expired. */
void disk_recorder_settle(struct disk_recorder *recorder);
struct recorder_health disk_recorder_health(struct disk_recorder *recorder);

/* An absolute path. */
const char *disk_recorder_path(const struct disk_recorder *recorder);
