/*
 * The background thread of a data directory: it syncs segments to the disk, thins them and deletes
 * them. All of that can take long, and appending does not wait for it.
 */
#pragma once

#include <pthread.h>

#include "history/thin.h"

/* What was written is synced this long after, at the latest. */
#define SYNC_EVERY_NS (10 * NS_PER_SEC)

/* Zero it, and call maintainer_init(). The functions below may be called from any thread. */
struct maintainer {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;

	/* Under the lock. */
	VEC(int) unsynced; /* descriptors of segments; the last is still being written */
	struct segment_id unfinished;
	struct store_limits limits;
	bool due, busy, stopping;
	bool disk_is_full, made_room;
	int sync_error;	   /* a negative errno that maintainer_take_error() has not given yet */
	uint64_t failures; /* of thinning and deleting */
	uint64_t disk_bytes;

	/* The thread's own. */
	struct thinner thinner;
	bool failing, warned_of_room, warned_of_full_disk;
};

/* Only the directory's path and group are used. */
void maintainer_init(struct maintainer *maintainer, const struct data_dir *dir,
		     const struct store_limits *limits);

/* The thread, with a maintainer as context. Returns after maintainer_stop(), once all is synced. */
void *maintainer_run(void *context);
void maintainer_stop(struct maintainer *maintainer);
void maintainer_free(struct maintainer *maintainer);

void maintainer_set_limits(struct maintainer *maintainer, const struct store_limits *limits);

/* A segment of intervals is being begun, so those before it are finished. */
void maintainer_note_segment(struct maintainer *maintainer, struct segment_id id);

/* Takes over a descriptor of that segment. */
void maintainer_note_file(struct maintainer *maintainer, int fd);
void maintainer_note_bytes(struct maintainer *maintainer, uint64_t bytes);

/* Returns a failure to sync, once, or 0. */
int maintainer_take_error(struct maintainer *maintainer);

/* Deletes some of the oldest history, and waits for that. Returns false if there is none. */
bool maintainer_make_room(struct maintainer *maintainer);

/* Waits until the thread has nothing to do. */
void maintainer_settle(struct maintainer *maintainer);
