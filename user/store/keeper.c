#include "store/keeper.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "store/expire.h"

void keeper_init(struct keeper *keeper, const struct data_dir *dir,
		 const struct store_limits *limits)
{
	pthread_mutex_init(&keeper->lock, NULL);
	pthread_cond_init(&keeper->changed, NULL);
	keeper->thinner.dir = dir;
	keeper->limits = *limits;
}

void keeper_free(struct keeper *keeper)
{
	vec_each(fd, &keeper->unsynced)
		close(*fd);
	vec_free(&keeper->unsynced);
	thinner_free(&keeper->thinner);
}

/* Called with the lock, which it lets go meanwhile. Segments that are noted then come after. */
static void sync_segments(struct keeper *keeper)
{
	struct error ignored;
	int ret = 0;

	for (size_t left = keeper->unsynced.len; left; left--) {
		int fd = keeper->unsynced.at[0];

		pthread_mutex_unlock(&keeper->lock);
		ret = fdatasync(fd) ? -errno : ret;
		if (left == 1)
			ret = data_dir_sync(keeper->thinner.dir, &ignored) ?: ret;
		else
			close(fd);
		pthread_mutex_lock(&keeper->lock);
		if (left > 1)
			memmove(keeper->unsynced.at, keeper->unsynced.at + 1,
				--keeper->unsynced.len * sizeof(int));
	}
	keeper->sync_error = ret ?: keeper->sync_error;
}

/* Deleting goes on when thinning fails, as it does on a full disk. */
static int tidy(struct keeper *keeper, struct expiry *expiry, struct error *err)
{
	struct error later;
	struct store store;
	int ret = store_open(&store, expiry->dir->path, err);

	if (!ret) {
		int expired;

		store.quiet = true;
		ret = thin_store(&keeper->thinner, &store, expiry->unfinished, err);
		expiry->all_thinned = !ret;
		expired = expire_store(expiry, &store, ret ? &later : err);
		ret = ret ?: expired;
	}
	store_close(&store);
	return ret;
}

/* Called with the lock, which it lets go meanwhile. */
static void tidy_and_report(struct keeper *keeper)
{
	struct expiry expiry = { keeper->thinner.dir, keeper->limits,
				 .unfinished = keeper->unfinished };
	struct error err;
	int ret;

	keeper->thinner.limits = keeper->limits;
	pthread_mutex_unlock(&keeper->lock);
	ret = tidy(keeper, &expiry, &err);
	/* That the disk is full or read-only is for the writer to say. */
	if (ret && !keeper->failing && ret != -ENOSPC && ret != -EDQUOT && ret != -EROFS)
		log_warn("old history cannot be thinned or deleted: %s", err.text);
	if (expiry.lost_detail && !keeper->warned_of_room)
		log_warn("--max-disk is too small to hold an hour in full detail; older history is "
			 "by the minute");
	keeper->failing = ret;
	keeper->warned_of_room |= expiry.lost_detail;
	pthread_mutex_lock(&keeper->lock);
	keeper->failures += ret != 0;
	keeper->disk_bytes = expiry.bytes;
}

void *keeper_run(void *context)
{
	struct keeper *keeper = context;

	pthread_mutex_lock(&keeper->lock);
	while (!keeper->stopping) {
		struct timespec deadline = timespec_of(now_ns() + SYNC_EVERY_NS);
		bool due = keeper->due;

		keeper->due = false;
		keeper->busy = true;
		sync_segments(keeper);
		if (due)
			tidy_and_report(keeper);
		keeper->busy = false;
		pthread_cond_broadcast(&keeper->changed);
		while (!keeper->due && !keeper->stopping &&
		       !pthread_cond_clockwait(&keeper->changed, &keeper->lock, CLOCK_MONOTONIC,
					       &deadline))
			;
	}
	sync_segments(keeper);
	pthread_mutex_unlock(&keeper->lock);
	return NULL;
}

static void wake_and_unlock(struct keeper *keeper)
{
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
}

void keeper_stop(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	keeper->stopping = true;
	wake_and_unlock(keeper);
}

void keeper_set_limits(struct keeper *keeper, const struct store_limits *limits)
{
	pthread_mutex_lock(&keeper->lock);
	keeper->limits = *limits;
	keeper->due |= keeper->unfinished.stretch != 0;
	wake_and_unlock(keeper);
}

void keeper_note_segment(struct keeper *keeper, struct segment_id id, int fd)
{
	pthread_mutex_lock(&keeper->lock);
	if (fd >= 0)
		vec_push(&keeper->unsynced, fd);
	keeper->unfinished = id;
	keeper->due = true;
	wake_and_unlock(keeper);
}

void keeper_note_bytes(struct keeper *keeper, uint64_t bytes)
{
	pthread_mutex_lock(&keeper->lock);
	keeper->disk_bytes += bytes;
	pthread_mutex_unlock(&keeper->lock);
}

int keeper_take_error(struct keeper *keeper)
{
	int ret;

	pthread_mutex_lock(&keeper->lock);
	ret = keeper->sync_error;
	keeper->sync_error = 0;
	pthread_mutex_unlock(&keeper->lock);
	return ret;
}

void keeper_settle(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	while (keeper->due || keeper->busy)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	pthread_mutex_unlock(&keeper->lock);
}
