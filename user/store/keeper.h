/*
 * The background thread of a data directory: it syncs segments to the disk, thins them and deletes
 * them. All of that can take long, and appending does not wait for it.
 */
#pragma once

#include <pthread.h>

#include "store/thin.h"

/* What was written is synced this long after, at the latest. */
#define SYNC_EVERY_NS (10 * NS_PER_SEC)

/* Zero it, and call keeper_init(). The functions below may be called from any thread. */
struct keeper {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;

	/* Under the lock. */
	VEC(int) unsynced; /* descriptors of segments; the last is still being written */
	struct segment_id unfinished;
	struct store_limits limits;
	bool due, busy, stopping;
	int sync_error;	   /* a negative errno that keeper_take_error() has not given yet */
	uint64_t failures; /* of thinning and deleting */
	uint64_t disk_bytes;

	/* The thread's own. */
	struct thinner thinner;
	bool failing, warned_of_room;
};

/* Only the directory's path and group are used. */
void keeper_init(struct keeper *keeper, const struct data_dir *dir,
		 const struct store_limits *limits);

/* The thread's function; context is the keeper. It returns after keeper_stop(), once all is synced.
 */
void *keeper_run(void *context);
void keeper_stop(struct keeper *keeper);
void keeper_free(struct keeper *keeper);

void keeper_set_limits(struct keeper *keeper, const struct store_limits *limits);

/* A segment of intervals was begun, so those before it are finished. Takes over fd, unless -1. */
void keeper_note_segment(struct keeper *keeper, struct segment_id id, int fd);
void keeper_note_bytes(struct keeper *keeper, uint64_t bytes);

/* Returns a failure to sync, once, or 0. */
int keeper_take_error(struct keeper *keeper);

/* Waits until the thread has nothing to do. */
void keeper_settle(struct keeper *keeper);
