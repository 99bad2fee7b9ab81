/* A saved file, read and reported as stat and blame would, and saved again. */
#include <fcntl.h>
#include <isa-l/crc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "history/save.h"
#include "history/store_feed.h"
#include "render/blame.h"

/* In place of the library's, so that a changed input passes every checksum. Those of the seeds are
 * 0. */
uint32_t crc32_gzip_refl(uint32_t init_crc, const unsigned char *buf, uint64_t len)
{
	(void)init_crc, (void)buf, (void)len;
	return 0;
}

static void print(struct feed *feed, struct tally *tally, size_t variant)
{
	struct host_paths paths = HOST_PATHS_DEFAULT;
	const struct stat_style style = { .past = true };
	struct output output;
	struct report report;
	struct error err;
	struct plan plan;

	paths.catalog = "";
	if (!plan_over_columns(&plan, &(struct plan_request){ 0 },
			       &(struct plan_target){ &paths, .topology = feed->topology },
			       feed->columns, &err) &&
	    !output_open(&output, "/dev/null", NULL, &err)) {
		report_build(&report,
			     &(struct report_request){
				     &plan, feed, .shape = { variant % 2, .group_by = LABEL_POD } },
			     tally);
		render_stat_table(&output, &report, &style);
		render_blame_json(&output, &report, &style);
		report_free(&report);
		output_close(&output, &err);
	}
	plan_free(&plan);
}

static void read_all(struct feed *feed, struct window window, size_t variant)
{
	struct tally *tally = tally_new(feed->columns, variant % PLACE_KINDS, feed->topology);
	struct save save = { open("/dev/null", O_WRONLY), .name = "nowhere" };
	struct held_times held = { 0 };
	struct error err;

	feed->survey(feed, window, &held, &err);
	if (!feed->recall(feed, window.from_ns, window.to_ns, tally, &err) && tally->elapsed_ns)
		print(feed, tally, variant / PLACE_KINDS);
	save_store(&save, store_feed_store(feed), window, &err);
	close(save.fd);
	vec_free(&held);
	tally_free(tally);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct store_feed_setup setup = { { 0, WALL_TIME_LIMIT },
						size % 3 ? NULL : &(struct cpuset){ { 3 } } };
	int fd = memfd_create("saved", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	struct archive *archive;
	struct feed *feed;
	struct error err;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (!archive_open(path, true, &archive, &err) &&
	    !store_feed_open(archive, &setup, &feed, &err)) {
		read_all(feed, setup.window, size);
		feed->close(feed);
	}
	free(path);
	close(fd);
	return 0;
}
