#include "history/recorder.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "history/appender.h"

#define RETRY_NS (2 * NS_PER_SEC)
#define STUCK_NS (2 * NS_PER_SEC)
#define PATIENCE_NS (10 * NS_PER_SEC)

struct disk_recorder {
	struct data_dir dir;
	struct maintainer maintainer;
	struct history *history;
	pthread_t writer;
	int threads;
	bool hangs;

	/* The writer's, once that runs. */
	struct appender appender;
	uint64_t next; /* the number of the chunk to write */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool due, stopping;
	uint64_t writing_ns; /* since when a write has been under way, or 0 */
	uint64_t retry_ns;   /* after a failure; in the time of the history's intervals */
	bool failing;	     /* the writer has not caught up since a write failed */
	bool behind;	     /* nor since it was found to be too slow */
	uint64_t errors, lost_ns;
};

static void warn_of_failure(const struct error *err)
{
	log_warn("history is not being recorded, until this is cured: %s", err->text);
}

static char *absolute_path(const char *path)
{
	char *here = *path == '/' ? NULL : get_current_dir_name();
	char *absolute = here ? xasprintf("%s/%s", here, path) : xstrdup(path);

	for (size_t len = strlen(absolute); len > 1 && absolute[len - 1] == '/';)
		absolute[--len] = '\0';
	free(here);
	return absolute;
}

int disk_recorder_open(const struct recorder_setup *setup, struct disk_recorder **out,
		       struct error *err)
{
	struct disk_recorder *recorder = *out = xcalloc(1, sizeof(*recorder));
	int ret;

	recorder->dir = (struct data_dir){ absolute_path(setup->path), setup->group, -1 };
	recorder->appender =
		(struct appender){ &recorder->dir, .maintainer = &recorder->maintainer };
	maintainer_init(&recorder->maintainer, &recorder->dir, &setup->limits);
	pthread_mutex_init(&recorder->lock, NULL);
	pthread_cond_init(&recorder->changed, NULL);
	ret = appender_prepare(&recorder->appender, err);
	if (ret == -EBUSY || ret == -ENOTSUP || ret == -ENOENT || ret == -ENOTDIR) {
		disk_recorder_close(recorder);
		*out = NULL;
		return ret;
	}
	if (ret)
		warn_of_failure(err);
	recorder->failing = ret;
	return 0;
}

static void note_writing(struct disk_recorder *recorder, uint64_t since_ns)
{
	pthread_mutex_lock(&recorder->lock);
	recorder->writing_ns = since_ns;
	pthread_mutex_unlock(&recorder->lock);
}

/* Returns 0 once it has caught up. A segment that was deleted is begun again, from memory. */
static int write_all_chunks(struct disk_recorder *recorder, struct error *err)
{
	struct history *history = recorder->history;
	struct chunk *chunk;
	int ret = 0;

	while (!ret && (chunk = history_hold(history, recorder->next))) {
		note_writing(recorder, now_ns());
		ret = appender_write(&recorder->appender, chunk, err);
		if (ret == -ESTALE) {
			log_warn("%s; recording goes on", err->text);
			recorder->next = chunk->segment_start;
			ret = 0;
		} else if (!ret) {
			recorder->next = chunk->number + 1;
		}
		history_release(history, chunk);
		history_note_written(history, recorder->next);
		history_number_after(history, recorder->appender.taken_stretch);
	}
	return ret;
}

/* Called with the lock, which it lets go while it writes and logs. */
static void catch_up(struct disk_recorder *recorder)
{
	uint64_t added_ns = history_state(recorder->history).added_ns;
	bool was_failing = recorder->failing;
	struct error err;
	int ret;

	recorder->due = false;
	if (!added_ns || (added_ns < recorder->retry_ns && !recorder->stopping))
		return;
	recorder->writing_ns = now_ns();
	pthread_mutex_unlock(&recorder->lock);
	ret = write_all_chunks(recorder, &err);
	if (ret && !was_failing)
		warn_of_failure(&err);
	else if (!ret && was_failing)
		log_info("history is being recorded again");
	pthread_mutex_lock(&recorder->lock);
	recorder->writing_ns = 0;
	recorder->failing = ret;
	recorder->behind = false;
	recorder->errors += ret != 0;
	recorder->retry_ns = ret ? added_ns + RETRY_NS : 0;
}

static void *write_history(void *context)
{
	struct disk_recorder *recorder = context;

	pthread_mutex_lock(&recorder->lock);
	while (recorder->due || !recorder->stopping) {
		if (recorder->due) {
			catch_up(recorder);
			continue;
		}
		pthread_cond_broadcast(&recorder->changed);
		pthread_cond_wait(&recorder->changed, &recorder->lock);
	}
	pthread_mutex_unlock(&recorder->lock);
	maintainer_stop(&recorder->maintainer);
	return NULL;
}

int disk_recorder_start(struct disk_recorder *recorder, struct history *history, struct error *err)
{
	int code = pthread_create(&recorder->maintainer.thread, NULL, maintainer_run,
				  &recorder->maintainer);

	recorder->history = history;
	history_note_written(history, 0);
	history_number_after(history, recorder->appender.taken_stretch);
	recorder->threads += !code;
	code = code ?: pthread_create(&recorder->writer, NULL, write_history, recorder);
	recorder->threads += !code;
	return code ? error_set(err, -code, "cannot start a thread: %s", strerror(code)) : 0;
}

static bool join_threads(struct disk_recorder *recorder)
{
	const struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + PATIENCE_NS);

	pthread_mutex_lock(&recorder->lock);
	recorder->stopping = recorder->due = true;
	pthread_cond_broadcast(&recorder->changed);
	pthread_mutex_unlock(&recorder->lock);
	if (recorder->threads == 1)
		maintainer_stop(&recorder->maintainer);
	for (int i = 0; i < recorder->threads; i++)
		if (pthread_timedjoin_np(i ? recorder->writer : recorder->maintainer.thread, NULL,
					 &deadline))
			return false;
	return true;
}

bool disk_recorder_stop(struct disk_recorder *recorder)
{
	if (recorder->threads && !join_threads(recorder)) {
		log_warn("%s does not answer; the newest history may be lost", recorder->dir.path);
		recorder->hangs = true;
	}
	recorder->threads = 0;
	return !recorder->hangs;
}

void disk_recorder_close(struct disk_recorder *recorder)
{
	/* Threads that hang still use the recorder, and end with the process. */
	if (!recorder || !disk_recorder_stop(recorder))
		return;
	appender_free(&recorder->appender);
	maintainer_free(&recorder->maintainer);
	data_dir_release(&recorder->dir);
	free(recorder->dir.path);
	free(recorder);
}

void disk_recorder_set_limits(struct disk_recorder *recorder, const struct store_limits *limits)
{
	maintainer_set_limits(&recorder->maintainer, limits);
}

static bool has_written_for(const struct disk_recorder *recorder, uint64_t ns)
{
	return recorder->writing_ns && now_ns() >= recorder->writing_ns + ns;
}

void disk_recorder_wake(struct disk_recorder *recorder)
{
	uint64_t lost_ns = history_state(recorder->history).lost_ns;
	bool newly_behind;

	pthread_mutex_lock(&recorder->lock);
	newly_behind = !recorder->behind && !recorder->failing &&
		       (lost_ns > recorder->lost_ns || has_written_for(recorder, PATIENCE_NS));
	recorder->behind |= newly_behind;
	recorder->lost_ns = lost_ns;
	recorder->due = true;
	pthread_cond_broadcast(&recorder->changed);
	pthread_mutex_unlock(&recorder->lock);
	if (newly_behind)
		log_warn("%s is too slow; history waits in memory, as far as --history allows",
			 recorder->dir.path);
}

void disk_recorder_settle(struct disk_recorder *recorder)
{
	pthread_mutex_lock(&recorder->lock);
	while (recorder->due || recorder->writing_ns)
		pthread_cond_wait(&recorder->changed, &recorder->lock);
	pthread_mutex_unlock(&recorder->lock);
	maintainer_settle(&recorder->maintainer);
}

struct recorder_health disk_recorder_health(struct disk_recorder *recorder)
{
	struct recorder_health health;

	pthread_mutex_lock(&recorder->lock);
	health = (struct recorder_health){ .recording = !recorder->failing && !recorder->behind,
					   .stuck = has_written_for(recorder, STUCK_NS),
					   .errors = recorder->errors,
					   .lost_ns = recorder->lost_ns };
	pthread_mutex_unlock(&recorder->lock);
	pthread_mutex_lock(&recorder->maintainer.lock);
	health.disk_bytes = recorder->maintainer.disk_bytes;
	health.errors += recorder->maintainer.failures;
	pthread_mutex_unlock(&recorder->maintainer.lock);
	return health;
}

const char *disk_recorder_path(const struct disk_recorder *recorder)
{
	return recorder->dir.path;
}
