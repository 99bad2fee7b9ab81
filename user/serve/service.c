#include "serve/service.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "counting/map_memory.h"
#include "history/unfinished.h"
#include "serve/exposition.h"
#include "serve/update.h"

#define UPDATE_PERIOD_NS (5 * NS_PER_SEC)
#define LONGEST_UPDATE_PERIOD_NS (15 * NS_PER_SEC)
#define TRIM_EVERY_NS (15 * NS_PER_SEC)
#define HEALTH_SLACK_NS (10 * NS_PER_SEC)

/* Blocks this large go back to the system as soon as they are freed. */
enum { OWN_MAPPING_BYTES = 4 << 20 };

/* Each interval needs the last one's memory again, and to fault it back in is costly. */
enum { KEPT_FREE_BYTES = 4 << 20 };

struct service {
	struct service_setup setup;
	struct feed *feed;
	struct tally *fresh;	    /* what the totals have not been told of */
	struct unfinished interval; /* what was read for scrapes since the last tick */
	struct totals totals;
	struct history *history;
	struct query_server *query;
	struct http *http;		/* borrowed */
	struct disk_recorder *recorder; /* borrowed; may be NULL */
	struct serve_health health;	/* its collector figures are those of earlier feeds */
	struct map_memory maps;
	uint64_t tick_ns; /* when the next is due */
	uint64_t updated_ns, trimmed_ns;
};

static void attach_feed(struct service *service, const struct service_setup *setup)
{
	struct feed *feed = setup->totals.rows.feed;

	service->feed = feed;
	service->fresh = tally_new(feed->columns, PLACE_CPU, feed->topology);
}

static struct history_setup history_setup_of(const struct service_setup *setup)
{
	return (struct history_setup){ setup->totals.rows.feed, setup->interval_ns, setup->history,
				       .disk = setup->store };
}

static void add_collector_health(struct collector_health *sum, const struct feed *feed)
{
	const struct collector_health *more = collector_health(feed);

	sum->read_errors += more->read_errors;
	sum->unseen_switches += more->unseen_switches;
	sum->snapshots += more->snapshots;
	sum->busy_ns += more->busy_ns;
	sum->hook_ns += more->hook_ns;
}

static void schedule(struct service *service, uint64_t tick_ns)
{
	service->tick_ns = tick_ns;
	if (service->http)
		http_healthy_until(service->http, tick_ns + HEALTH_SLACK_NS);
}

struct service *service_new(const struct service_setup *setup)
{
	struct service *service = xcalloc(1, sizeof(*service));
	const struct history_setup history = history_setup_of(setup);

	mallopt(M_ARENA_MAX, 1); /* so that thinning uses what is kept free */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
	mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
	service->setup = *setup;
	service->health.start_ns = clock_ns(CLOCK_REALTIME);
	service->updated_ns = now_ns();
	service->history = history_new(&history);
	attach_feed(service, setup);
	totals_configure(&service->totals, &setup->totals, service->updated_ns);
	schedule(service, service->updated_ns + setup->interval_ns);
	return service;
}

void service_close(struct service *service)
{
	if (!service)
		return;
	query_close(service->query);
	/* A writer that hangs still uses the history. */
	if (!service->recorder || disk_recorder_stop(service->recorder))
		history_free(service->history);
	totals_free(&service->totals);
	tally_free(service->fresh);
	unfinished_free(&service->interval);
	map_memory_free(&service->maps);
	free(service);
}

int service_open_socket(struct service *service, const char *path, const char *group,
			struct error *err)
{
	const struct query_setup setup = { path, group, service->history };

	return query_open(&setup, &service->query, err);
}

void service_answer_scrapes(struct service *service, struct http *http)
{
	service->http = http;
	schedule(service, service->tick_ns);
}

static void tell_clients_of_recorder(const struct service *service)
{
	if (service->query)
		query_note_data_dir(service->query, disk_recorder_path(service->recorder),
				    disk_recorder_health(service->recorder).stuck);
}

int service_start_recording(struct service *service, struct disk_recorder *recorder,
			    struct error *err)
{
	service->recorder = recorder;
	tell_clients_of_recorder(service);
	return disk_recorder_start(recorder, service->history, err);
}

/* The heap keeps what a burst of cgroups made it grow to, unless it is told to let go. */
static void return_memory(struct service *service, uint64_t now)
{
	if (now < service->trimmed_ns + TRIM_EVERY_NS)
		return;
	malloc_trim(0);
	service->trimmed_ns = now;
}

/* The report takes the memory of the cells that were kept for the next interval. */
static void update_totals(struct service *service)
{
	tally_clear(service->fresh);
	service->updated_ns = now_ns();
	totals_update(&service->totals, service->updated_ns);
}

static int read_feed(struct service *service, struct error *err)
{
	int ret = service->feed->read(service->feed, FEED_NO_WAIT, service->fresh, err);

	if (ret)
		return ret;
	totals_add(&service->totals, service->fresh);
	return 0;
}

/* A read between two ticks. The history gets it with the next, so that its intervals are even. */
static int read_early(struct service *service, struct error *err)
{
	int ret = read_feed(service, err);

	if (ret)
		return ret;
	if (service->recorder || service->query)
		unfinished_keep(&service->interval, service->feed, service->fresh);
	tally_clear(service->fresh);
	return 0;
}

/* Keeps all that has been read since the last time, as one interval. */
static void end_interval(struct service *service)
{
	unfinished_take(&service->interval, service->feed, service->fresh);
	if (service->recorder || service->query)
		history_add(service->history, service->fresh);
	if (service->recorder) {
		disk_recorder_wake(service->recorder);
		tell_clients_of_recorder(service);
	}
	if (service->query)
		query_publish(service->query);
	tally_recycle(service->fresh, service->fresh->cells.len);
}

int service_finish(struct service *service, struct error *err)
{
	int ret = service->recorder ? read_feed(service, err) : 0;

	if (!ret && service->recorder)
		end_interval(service);
	return ret;
}

/*
 * A scrape updates the totals itself. Between two, windows must end, removed cgroups be let go, and
 * culprits not pile up.
 */
static uint64_t update_period_ns(const struct service *service)
{
	uint64_t window_ns = MIN(service->setup.totals.window_ns, LONGEST_UPDATE_PERIOD_NS);

	if (service->feed->tree->removed.len || totals_are_crowded(&service->totals))
		return UPDATE_PERIOD_NS;
	return MAX(window_ns, UPDATE_PERIOD_NS);
}

static int tick(struct service *service, uint64_t now, struct error *err)
{
	uint64_t step = service->setup.interval_ns;
	int ret = read_feed(service, err);

	if (ret)
		return ret;
	end_interval(service);
	if (now >= service->updated_ns + update_period_ns(service))
		update_totals(service);
	return_memory(service, now);
	schedule(service, now + step - (now - service->tick_ns) % step);
	return 0;
}

static uint64_t resident_bytes(void)
{
	char *statm = file_read("/proc/self/statm");
	const char *second = statm ? strchr(statm, ' ') : NULL;
	uint64_t pages = second ? strtoull(second, NULL, 10) : 0;

	free(statm);
	return pages * sysconf(_SC_PAGESIZE);
}

/* Counts are read for each scrape. Were they up to an interval old, rates would wobble. */
static int supply_page(struct service *service, struct error *err)
{
	struct serve_health health = service->health;
	struct prometheus_writer writer;
	int ret = read_early(service, err);

	if (ret)
		return ret;
	update_totals(service);
	add_collector_health(&health.collector, service->feed);
	cgroup_each(cgroup, service->feed->tree)
		health.cgroups += cgroup_is_real(cgroup);
	health.history_bytes = history_state(service->history).bytes;
	health.records = service->recorder;
	if (service->recorder)
		health.recorder = disk_recorder_health(service->recorder);
	health.cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	health.resident_bytes = resident_bytes();
	health.map_bytes = map_memory_bytes(&service->maps);
	writer = http_start_page(service->http);
	exposition_write(&writer, &service->totals, &health);
	http_supply(service->http, page_finish(&writer, now_ns()));
	return 0;
}

int service_run(struct service *service, int fd, struct error *err)
{
	enum { CALLER, FEED, HTTP, QUERY };
	struct pollfd fds[] = {
		[CALLER] = { .fd = fd, .events = POLLIN },
		[FEED] = { .fd = service->feed->fd, .events = POLLIN },
		[HTTP] = { .fd = http_fd(service->http), .events = POLLIN },
		[QUERY] = { .fd = service->query ? query_fd(service->query) : -1,
			    .events = POLLIN },
	};
	int ret = 0;

	while (ret >= 0 && !fds[CALLER].revents) {
		uint64_t now = now_ns();
		struct timespec wait;

		if (now >= service->tick_ns && (ret = tick(service, now, err)))
			break;
		now = now_ns();
		wait = timespec_of(service->tick_ns > now ? service->tick_ns - now : 0);
		if (ppoll(fds, ARRAY_SIZE(fds), &wait, NULL) < 0 && errno != EINTR)
			return error_errno(err, "cannot wait for work");
		if (fds[FEED].revents)
			ret = service->feed->service(service->feed, service->fresh, err);
		if (ret >= 0 && fds[HTTP].revents)
			ret = supply_page(service, err);
		if (fds[QUERY].revents)
			query_service(service->query);
	}
	return ret < 0 ? ret : 0;
}

/* The old feed counted all that the new one has seen so far. */
static int skip_overlap(struct feed *feed, struct error *err)
{
	struct tally *overlap = tally_new(feed->columns, PLACE_CPU, feed->topology);
	int ret = feed->read(feed, FEED_NO_WAIT, overlap, err);

	tally_free(overlap);
	return ret;
}

static void replace_feed(struct service *service, const struct service_setup *setup)
{
	end_interval(service);
	add_collector_health(&service->health.collector, service->feed);
	tally_free(service->fresh);
	attach_feed(service, setup);
}

int service_switch(struct service *service, const struct service_setup *setup, struct error *err)
{
	const struct history_setup history = history_setup_of(setup);
	bool same_feed = setup->totals.rows.feed == service->feed;
	int ret = read_early(service, err);

	if (!ret && !same_feed)
		ret = skip_overlap(setup->totals.rows.feed, err);
	if (ret)
		return ret;
	totals_configure(&service->totals, &setup->totals, now_ns());
	if (service->query && (!same_feed || setup->interval_ns != service->setup.interval_ns))
		query_hang_up(service->query);
	if (!same_feed)
		replace_feed(service, setup);
	if (setup->interval_ns != service->setup.interval_ns)
		schedule(service, now_ns() + setup->interval_ns);
	service->setup = *setup;
	history_configure(service->history, &history);
	if (service->recorder)
		disk_recorder_set_limits(service->recorder, &setup->store);
	return 0;
}

void service_note_reload(struct service *service, bool failed)
{
	service->health.reload_failed = failed;
}
