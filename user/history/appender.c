#include "history/appender.h"

#include <errno.h>
#include <unistd.h>

#include "history/describe.h"

/* Deleting history may not help, as when root has filled its reserve. Then it is done seldom. */
#define AFTER_VAIN_NS NS_PER_MINUTE

enum { DELETIONS_IN_A_ROW = 4 };

void appender_free(struct appender *appender)
{
	free(appender->file);
	appender->file = NULL;
}

/* A directory that cannot be locked yet may still be read, and its numbers avoided. */
int appender_prepare(struct appender *appender, struct error *err)
{
	struct stretch *newest = NULL;
	struct error later;
	struct store store;
	int locked = data_dir_acquire(appender->dir, err), ret;

	if (!locked && appender->has_directory)
		return 0;
	err = locked ? &later : err;
	ret = store_open(&store, appender->dir->path, err);
	store.quiet = true;
	stretch_each(stretch, &store)
		newest = stretch;
	if (newest && newest->number > appender->id.stretch)
		appender->taken_stretch = newest->number;
	if (newest)
		ret = stretch_describe(&store, newest, err);
	store_close(&store);
	appender->has_directory = !locked && !ret;
	return locked ?: ret;
}

/* Returns whether the disk was full, and it is worth another try. */
static bool made_room(struct appender *appender, int ret, int *tries)
{
	if ((ret != -ENOSPC && ret != -EDQUOT) ||
	    (appender->vain_ns && now_ns() < appender->vain_ns + AFTER_VAIN_NS))
		return false;
	if (++*tries <= DELETIONS_IN_A_ROW)
		return maintainer_make_room(appender->maintainer);
	appender->vain_ns = now_ns();
	return false;
}

static int cannot_write(const struct appender *appender, int code, struct error *err)
{
	return error_set(err, code, "cannot write to %s: %s", appender->dir->path, strerror(-code));
}

/* What a failed write has left is cut off. */
static int write_chunk(struct appender *appender, int fd, const struct chunk *chunk,
		       struct error *err)
{
	int ret = maintainer_take_error(appender->maintainer), tries = 0;

	while (!ret && (ret = write_all(fd, &chunk->bytes)) && !ftruncate(fd, appender->size) &&
	       made_room(appender, ret, &tries))
		ret = 0;
	if (ret)
		return cannot_write(appender, ret, err);
	appender->size += (off_t)chunk->bytes.len;
	maintainer_note_bytes(appender->maintainer, chunk->bytes.len);
	return 0;
}

/* The file is opened anew each time, or we would go on writing to one that has been deleted. */
static int append(struct appender *appender, const struct chunk *chunk, struct error *err)
{
	int fd = data_dir_append(appender->dir, appender->file, appender->size), ret;

	if (fd == -ENOENT) {
		appender_free(appender);
		return error_set(err, -ESTALE, "the history in %s was deleted",
				 appender->dir->path);
	}
	if (fd < 0)
		return cannot_write(appender, fd, err);
	ret = write_chunk(appender, fd, chunk, err);
	close(fd);
	return ret;
}

/* The maintainer is told first, so that it may delete the segments before this one. */
static int begin_segment(struct appender *appender, const struct chunk *chunk, struct error *err)
{
	struct segment_id id = chunk->segment;
	struct error ignored;
	int ret = appender_prepare(appender, err), tries = 0, fd;

	appender_free(appender);
	if (ret)
		return ret;
	if (id.stretch <= appender->taken_stretch)
		return error_set(err, -EEXIST, "%s has other history than it had at the start",
				 appender->dir->path);
	appender->id = id;
	appender->size = 0;
	appender->file =
		segment_file_name(TIER_INTERVALS, id.stretch, id.number, chunk->span.first_ns);
	maintainer_note_segment(appender->maintainer, id);
	do
		fd = data_dir_create(appender->dir, appender->file, err);
	while (made_room(appender, fd, &tries));
	ret = fd < 0 ? fd : write_chunk(appender, fd, chunk, err);
	if (!ret) {
		maintainer_note_file(appender->maintainer, fd);
		return 0;
	}
	if (fd >= 0)
		close(fd);
	data_dir_remove(appender->dir, appender->file, &ignored);
	appender_free(appender);
	return ret;
}

int appender_write(struct appender *appender, const struct chunk *chunk, struct error *err)
{
	int ret = chunk->number == chunk->segment_start ? begin_segment(appender, chunk, err)
							: append(appender, chunk, err);

	appender->has_directory &= !ret;
	return ret;
}
