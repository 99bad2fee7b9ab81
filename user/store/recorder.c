#include "store/recorder.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "store/appender.h"

/* After a failure. Each try costs the names of all cgroups. */
#define RETRY_NS (2 * NS_PER_SEC)
#define CLOSE_PATIENCE_NS (10 * NS_PER_SEC)

/* Of intervals that wait for a slow disk. */
enum { QUEUE_BYTES = 4 << 20 };

struct queued {
	struct batch batch;
	enum beginning begins;
	uint64_t elapsed_ns;
};

struct disk_recorder {
	struct data_dir dir;
	struct maintainer maintainer;
	struct appender appender; /* the writer's, once that runs */
	struct encoder encoder;	  /* the caller's */
	uint64_t retry_ns;	  /* the caller's, in the time of its tallies */
	pthread_t writer;
	int threads;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct queued) queue; /* the first stays in it while it is being written */
	size_t queued_bytes;
	bool broken;  /* the stretch cannot go on */
	bool failing; /* no write has succeeded since one failed */
	bool behind;  /* the queue was full, and has not been empty since */
	bool stopping;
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
	recorder->appender = (struct appender){ &recorder->dir, &recorder->maintainer, .fd = -1 };
	recorder->encoder = (struct encoder){ .limits = setup->limits, .boot = setup->boot };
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

/* Called with the lock, which it lets go while it writes and logs. */
static void write_first(struct disk_recorder *recorder)
{
	struct queued first = recorder->queue.at[0];
	bool skipped = recorder->appender.fd < 0 && first.begins != BEGINS_STRETCH;
	bool was_failing = recorder->failing;
	struct error err;
	int ret;

	pthread_mutex_unlock(&recorder->lock);
	ret = skipped ? -EAGAIN
		      : appender_write(&recorder->appender, &first.batch, first.begins, &err);
	if (!skipped && ret && !was_failing)
		warn_of_failure(&err);
	else if (!ret && was_failing)
		log_info("history is being recorded again");
	pthread_mutex_lock(&recorder->lock);
	recorder->failing = ret;
	recorder->broken |= ret && !skipped;
	recorder->errors += ret && !skipped;
	recorder->lost_ns += ret ? first.elapsed_ns : 0;
	recorder->queued_bytes -= first.batch.bytes.cap;
	memmove(recorder->queue.at, recorder->queue.at + 1, --recorder->queue.len * sizeof(first));
	batch_free(&first.batch);
}

static void *write_queue(void *context)
{
	struct disk_recorder *recorder = context;

	pthread_mutex_lock(&recorder->lock);
	while (recorder->queue.len || !recorder->stopping) {
		if (recorder->queue.len) {
			write_first(recorder);
			continue;
		}
		recorder->behind = false;
		pthread_cond_broadcast(&recorder->changed);
		pthread_cond_wait(&recorder->changed, &recorder->lock);
	}
	pthread_mutex_unlock(&recorder->lock);
	maintainer_stop(&recorder->maintainer);
	return NULL;
}

int disk_recorder_start(struct disk_recorder *recorder, struct error *err)
{
	int code = pthread_create(&recorder->maintainer.thread, NULL, maintainer_run,
				  &recorder->maintainer);

	recorder->threads += !code;
	code = code ?: pthread_create(&recorder->writer, NULL, write_queue, recorder);
	recorder->threads += !code;
	return code ? error_set(err, -code, "cannot start a thread: %s", strerror(code)) : 0;
}

static bool join_threads(struct disk_recorder *recorder)
{
	const struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + CLOSE_PATIENCE_NS);

	pthread_mutex_lock(&recorder->lock);
	recorder->stopping = true;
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

void disk_recorder_close(struct disk_recorder *recorder)
{
	if (!recorder)
		return;
	/* The threads still use the recorder, and end with the process. */
	if (!join_threads(recorder)) {
		log_warn("%s does not answer; the newest history may be lost", recorder->dir.path);
		return;
	}
	vec_each(queued, &recorder->queue)
		batch_free(&queued->batch);
	vec_free(&recorder->queue);
	appender_close(&recorder->appender);
	encoder_free(&recorder->encoder);
	maintainer_free(&recorder->maintainer);
	data_dir_release(&recorder->dir);
	free(recorder->dir.path);
	free(recorder);
}

void disk_recorder_configure(struct disk_recorder *recorder, const struct feed *feed,
			     uint64_t interval_ns, const struct store_limits *limits)
{
	struct encoder *encoder = &recorder->encoder;

	if (feed != encoder->feed || interval_ns != encoder->interval_ns)
		encoder_restart(encoder);
	encoder->feed = feed;
	encoder->interval_ns = interval_ns;
	encoder->limits = *limits;
	maintainer_set_limits(&recorder->maintainer, limits);
}

/* An interval that is left out is not encoded either, so no later one lacks its names. */
static bool may_add(struct disk_recorder *recorder, const struct tally *tally)
{
	bool full, newly_behind, may;

	pthread_mutex_lock(&recorder->lock);
	if (recorder->broken) {
		recorder->broken = false;
		recorder->retry_ns = tally->start_ns + RETRY_NS;
		encoder_restart(&recorder->encoder);
	}
	full = recorder->queued_bytes >= QUEUE_BYTES;
	newly_behind = full && !recorder->behind;
	recorder->behind |= full;
	may = !full && tally->end_ns >= recorder->retry_ns;
	recorder->lost_ns += may ? 0 : tally->elapsed_ns;
	pthread_mutex_unlock(&recorder->lock);
	if (newly_behind)
		log_warn("%s is too slow; history has a gap until it has caught up",
			 recorder->dir.path);
	return may;
}

void disk_recorder_add(struct disk_recorder *recorder, struct tally *tally, uint64_t wall_offset_ns)
{
	struct queued queued = { .elapsed_ns = tally->elapsed_ns };

	if (!tally->elapsed_ns || !may_add(recorder, tally))
		return;
	queued.begins = encoder_add(&recorder->encoder, tally, wall_offset_ns, &queued.batch);
	pthread_mutex_lock(&recorder->lock);
	vec_push(&recorder->queue, queued);
	recorder->queued_bytes += queued.batch.bytes.cap;
	pthread_cond_broadcast(&recorder->changed);
	pthread_mutex_unlock(&recorder->lock);
}

void disk_recorder_settle(struct disk_recorder *recorder)
{
	pthread_mutex_lock(&recorder->lock);
	while (recorder->queue.len)
		pthread_cond_wait(&recorder->changed, &recorder->lock);
	pthread_mutex_unlock(&recorder->lock);
	maintainer_settle(&recorder->maintainer);
}

struct recorder_health disk_recorder_health(struct disk_recorder *recorder)
{
	struct recorder_health health;

	pthread_mutex_lock(&recorder->lock);
	health = (struct recorder_health){ !recorder->failing && !recorder->behind, 0,
					   recorder->errors, recorder->lost_ns };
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
