/*
 * Writes the recent history to a data directory, in a thread of its own. What the disk cannot take
 * yet waits in memory, for as long as the history keeps it.
 */
#pragma once

#include "history/recent.h"

struct recorder_setup {
	const char *path;
	gid_t group; /* that may read the history, or NO_GROUP */
	struct store_limits limits;
};

struct recorder_health {
	bool recording; /* the last interval was written, or is on its way */
	bool stuck;	/* a write has taken seconds, so a read may hang too */
	uint64_t disk_bytes;
	uint64_t errors;  /* of writing, thinning and deleting */
	uint64_t lost_ns; /* of intervals that will never be written */
};

struct disk_recorder;

/*
 * Fails if another collector has the directory, or if waiting cannot cure what is wrong with it.
 * Needs CAP_CHOWN unless the process is in the group.
 */
int disk_recorder_open(const struct recorder_setup *setup, struct disk_recorder **out,
		       struct error *err);

/*
 * Starts its threads, which have the capabilities that the caller has then. The history is still
 * empty, and is borrowed until they are stopped.
 */
int disk_recorder_start(struct disk_recorder *recorder, struct history *history, struct error *err);

/* Writes and syncs what is left. Returns false if the disk hangs, and the threads go on. */
bool disk_recorder_stop(struct disk_recorder *recorder);

/* Stops it too. Accepts NULL. */
void disk_recorder_close(struct disk_recorder *recorder);
void disk_recorder_set_limits(struct disk_recorder *recorder, const struct store_limits *limits);

/* Call it after each history_add(). It never waits for the disk. */
void disk_recorder_wake(struct disk_recorder *recorder);

/* Waits until all that can be written is written, thinned and expired. */
void disk_recorder_settle(struct disk_recorder *recorder);
struct recorder_health disk_recorder_health(struct disk_recorder *recorder);

/* An absolute path. */
const char *disk_recorder_path(const struct disk_recorder *recorder);
