#include "store/appender.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Deleting history may not help, as when root has filled its reserve. Then it is done seldom. */
#define AFTER_VAIN_NS NS_PER_MINUTE

enum { DELETIONS_IN_A_ROW = 4 };

void appender_close(struct appender *appender)
{
	if (appender->fd >= 0)
		close(appender->fd);
	appender->fd = -1;
}

int appender_prepare(struct appender *appender, struct error *err)
{
	struct stretch *newest = NULL;
	struct store store;
	int ret = data_dir_acquire(appender->dir, err);

	if (ret || appender->has_directory)
		return ret;
	ret = store_open(&store, appender->dir->path, err);
	store.quiet = true;
	stretch_each(stretch, &store) newest = stretch;
	if (newest) {
		appender->id.stretch = MAX(appender->id.stretch, newest->number);
		ret = stretch_describe(&store, newest, err);
	}
	store_close(&store);
	appender->has_directory = !ret;
	return ret;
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

/* What a failed write has left is cut off. */
static int append(struct appender *appender, struct batch *batch, struct error *err)
{
	int ret = maintainer_take_error(appender->maintainer), tries = 0;
	off_t size = lseek(appender->fd, 0, SEEK_END);

	batch_seal(batch, TIER_INTERVALS, appender->id.stretch, appender->id.number);
	while (!ret && (ret = write_all(appender->fd, &batch->bytes)) &&
	       !ftruncate(appender->fd, size) && made_room(appender, ret, &tries))
		ret = 0;
	if (ret)
		return error_set(err, ret, "cannot write to %s: %s", appender->dir->path,
				 strerror(-ret));
	maintainer_note_bytes(appender->maintainer, batch->bytes.len);
	return 0;
}

/* The maintainer is told first, so that it may delete the segments before this one. */
static int begin_segment(struct appender *appender, struct batch *batch, bool new_stretch,
			 struct error *err)
{
	struct segment_id *id = &appender->id;
	struct error ignored;
	char *file;
	int ret = appender_prepare(appender, err), tries = 0;

	if (ret)
		return ret;
	*id = new_stretch ? (struct segment_id){ id->stretch + 1, 0 }
			  : (struct segment_id){ id->stretch, id->number + 1 };
	file = segment_file_name(TIER_INTERVALS, id->stretch, id->number,
				 batch->records.at[0].span.first_ns);
	maintainer_note_segment(appender->maintainer, *id);
	do
		appender->fd = data_dir_create(appender->dir, file, err);
	while (made_room(appender, appender->fd, &tries));
	ret = appender->fd < 0 ? appender->fd : append(appender, batch, err);
	if (ret)
		data_dir_remove(appender->dir, file, &ignored);
	else
		maintainer_note_file(appender->maintainer, fcntl(appender->fd, F_DUPFD_CLOEXEC, 0));
	free(file);
	return ret;
}

int appender_write(struct appender *appender, struct batch *batch, enum beginning begins,
		   struct error *err)
{
	int ret;

	if (begins)
		appender_close(appender);
	ret = begins ? begin_segment(appender, batch, begins == BEGINS_STRETCH, err)
		     : append(appender, batch, err);
	if (ret) {
		appender_close(appender);
		appender->has_directory = false;
	}
	return ret;
}
