#include "history/maintainer.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "history/expire.h"

void maintainer_init(struct maintainer *maintainer, const struct data_dir *dir,
		     const struct store_limits *limits)
{
	pthread_mutex_init(&maintainer->lock, NULL);
	pthread_cond_init(&maintainer->changed, NULL);
	maintainer->thinner.dir = dir;
	maintainer->limits = *limits;
}

void maintainer_free(struct maintainer *maintainer)
{
	vec_each(fd, &maintainer->unsynced)
		close(*fd);
	vec_free(&maintainer->unsynced);
	thinner_free(&maintainer->thinner);
}

/* Called with the lock, which it lets go meanwhile. Segments that are noted then come after. */
static void sync_segments(struct maintainer *maintainer)
{
	struct error ignored;
	int ret = 0;

	for (size_t left = maintainer->unsynced.len; left; left--) {
		int fd = maintainer->unsynced.at[0];

		pthread_mutex_unlock(&maintainer->lock);
		ret = fdatasync(fd) ? -errno : ret;
		if (left == 1)
			ret = data_dir_sync(maintainer->thinner.dir, &ignored) ?: ret;
		else
			close(fd);
		pthread_mutex_lock(&maintainer->lock);
		if (left > 1)
			memmove(maintainer->unsynced.at, maintainer->unsynced.at + 1,
				--maintainer->unsynced.len * sizeof(int));
	}
	maintainer->sync_error = ret ?: maintainer->sync_error;
}

/* Deleting goes on when thinning fails, as it does on a full disk. */
static int tidy(struct maintainer *maintainer, struct expiry *expiry, struct error *err)
{
	struct error later;
	struct store store;
	int ret = store_open(&store, expiry->dir->path, err);

	if (!ret) {
		int expired;

		store.quiet = true;
		ret = thin_store(&maintainer->thinner, &store, expiry->unfinished, err);
		expiry->all_thinned = !ret;
		expired = expire_store(expiry, &store, ret ? &later : err);
		ret = ret ?: expired;
	}
	store_close(&store);
	return ret;
}

/* Called with the lock, which it lets go meanwhile. */
static void tidy_and_report(struct maintainer *maintainer)
{
	struct expiry expiry = { maintainer->thinner.dir, maintainer->limits,
				 .unfinished = maintainer->unfinished,
				 .disk_is_full = maintainer->disk_is_full };
	struct error err;
	int ret;

	maintainer->thinner.limits = maintainer->limits;
	pthread_mutex_unlock(&maintainer->lock);
	ret = tidy(maintainer, &expiry, &err);
	/* That the disk is full or read-only is for the writer to say. */
	if (ret && !maintainer->failing && ret != -ENOSPC && ret != -EDQUOT && ret != -EROFS)
		log_warn("old history cannot be thinned or deleted: %s", err.text);
	if (expiry.lost_detail && !maintainer->warned_of_room)
		log_warn("--max-disk is too small to hold an hour in full detail; older history is "
			 "by the minute");
	if (expiry.disk_is_full && expiry.freed && !maintainer->warned_of_full_disk) {
		log_warn("the disk of %s is full; the oldest history makes room for the newest",
			 expiry.dir->path);
		maintainer->warned_of_full_disk = true;
	}
	maintainer->failing = ret;
	maintainer->warned_of_room |= expiry.lost_detail;
	pthread_mutex_lock(&maintainer->lock);
	maintainer->failures += ret != 0;
	maintainer->disk_bytes = expiry.bytes;
	maintainer->disk_is_full &= !expiry.disk_is_full;
	maintainer->made_room |= expiry.freed != 0;
}

void *maintainer_run(void *context)
{
	struct maintainer *maintainer = context;

	pthread_mutex_lock(&maintainer->lock);
	while (!maintainer->stopping) {
		struct timespec deadline = timespec_of(now_ns() + SYNC_EVERY_NS);
		bool due = maintainer->due;

		maintainer->due = false;
		maintainer->busy = true;
		sync_segments(maintainer);
		if (due)
			tidy_and_report(maintainer);
		maintainer->busy = false;
		pthread_cond_broadcast(&maintainer->changed);
		while (!maintainer->due && !maintainer->stopping &&
		       !pthread_cond_clockwait(&maintainer->changed, &maintainer->lock,
					       CLOCK_MONOTONIC, &deadline))
			;
	}
	sync_segments(maintainer);
	pthread_mutex_unlock(&maintainer->lock);
	return NULL;
}

static void wake_and_unlock(struct maintainer *maintainer)
{
	pthread_cond_broadcast(&maintainer->changed);
	pthread_mutex_unlock(&maintainer->lock);
}

void maintainer_stop(struct maintainer *maintainer)
{
	pthread_mutex_lock(&maintainer->lock);
	maintainer->stopping = true;
	wake_and_unlock(maintainer);
}

void maintainer_set_limits(struct maintainer *maintainer, const struct store_limits *limits)
{
	pthread_mutex_lock(&maintainer->lock);
	maintainer->limits = *limits;
	maintainer->due |= maintainer->unfinished.stretch != 0;
	wake_and_unlock(maintainer);
}

void maintainer_note_segment(struct maintainer *maintainer, struct segment_id id)
{
	pthread_mutex_lock(&maintainer->lock);
	maintainer->unfinished = id;
	pthread_mutex_unlock(&maintainer->lock);
}

void maintainer_note_file(struct maintainer *maintainer, int fd)
{
	pthread_mutex_lock(&maintainer->lock);
	vec_push(&maintainer->unsynced, fd);
	maintainer->due = true;
	wake_and_unlock(maintainer);
}

void maintainer_note_bytes(struct maintainer *maintainer, uint64_t bytes)
{
	pthread_mutex_lock(&maintainer->lock);
	maintainer->disk_bytes += bytes;
	pthread_mutex_unlock(&maintainer->lock);
}

int maintainer_take_error(struct maintainer *maintainer)
{
	int ret;

	pthread_mutex_lock(&maintainer->lock);
	ret = maintainer->sync_error;
	maintainer->sync_error = 0;
	pthread_mutex_unlock(&maintainer->lock);
	return ret;
}

bool maintainer_make_room(struct maintainer *maintainer)
{
	bool made_room;

	pthread_mutex_lock(&maintainer->lock);
	maintainer->disk_is_full = maintainer->due = true;
	maintainer->made_room = false;
	pthread_cond_broadcast(&maintainer->changed);
	while (maintainer->disk_is_full)
		pthread_cond_wait(&maintainer->changed, &maintainer->lock);
	made_room = maintainer->made_room;
	pthread_mutex_unlock(&maintainer->lock);
	return made_room;
}

void maintainer_settle(struct maintainer *maintainer)
{
	pthread_mutex_lock(&maintainer->lock);
	while (maintainer->due || maintainer->busy)
		pthread_cond_wait(&maintainer->changed, &maintainer->lock);
	pthread_mutex_unlock(&maintainer->lock);
}
