#include "counting/collector.h"

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/radix_sort.h"
#include "base/watchlist.h"
#include "counting/file_counts.h"
#include "tally/plausible.h"
#include "tally/scale.h"
#include "tally/task_tally.h"
#include "tally/wait_counts.h"

/*
 * However long the interval, a snapshot is taken this often: a container's name must be read while
 * it lives, and top-down counters lose precision when left. It is above the usual one-second
 * interval so that it adds nothing there.
 */
#define LONGEST_GAP_NS (1500 * NS_PER_MS)

/* A task's last switch can come after its cgroup was removed. */
#define AFTERLIFE_NS (3 * NS_PER_SEC)

struct collector {
	struct feed feed;
	struct collector_setup setup;
	struct collector_health health;
	struct snapshot snapshot;
	int *column_of; /* per counter */
	struct plausibility *plausibility;
	struct file_counts *files;
	int timer;
	uint64_t taken_ns; /* the end of the last snapshot */
	size_t waits;	   /* how many readings of them it had */
	bool warned_of_loss;
};

static void warn_of_loss(struct collector *self, uint64_t owner)
{
	if (self->warned_of_loss)
		return;
	self->warned_of_loss = true;
	if (owner == CGROUP_ID_LOST)
		log_warn("more cgroups ran than could be read in time; the excess is in [lost]");
	else
		log_warn(
			"cgroups that cannot be seen under %s are counted in [lost]; to name them, "
			"give the host's cgroups with --cgroup-mount",
			self->feed.mount ? self->feed.mount : "the mount");
}

static void add_counts(const struct collector *self, const struct slice *slice,
		       const struct count *scaled, struct count *counts)
{
	for (size_t i = 0; i < self->snapshot.counters; i++) {
		int column = self->column_of[i];

		if (slice->doubt)
			counts[column].doubt += scaled[i].value;
		else
			count_merge(&counts[column], &scaled[i],
				    self->feed.columns->at[column].merge);
	}
}

static void add_slice(struct collector *self, const struct slice *slice, const struct count *scaled,
		      struct tally *tally)
{
	struct cgroup *owner = cgroup_tree_find(self->feed.tree, slice->owner);

	if (!owner || owner == self->feed.tree->lost) {
		warn_of_loss(self, slice->owner);
		owner = self->feed.tree->lost;
	}
	add_counts(self, slice, scaled, tally_counts(tally, owner, slice->cpu));
	if (slice->task)
		add_counts(self, slice, scaled,
			   task_tally_cell(tally, &slice->task->node, slice->cpu)->counts);
	for (size_t i = 0; !slice->doubt && cgroup_is_real(owner) && i < self->snapshot.counters;
	     i++)
		count_add(&self->plausibility[self->column_of[i]].busy, &scaled[i]);
	if (self->feed.namer)
		namer_labels(self->feed.namer, owner, self->snapshot.end_ns);
}

/* Prefetches, in three steps, what the next few slices will need. */
static void prefetch_owners(const struct cgroup_tree *tree, const struct tally *tally,
			    const struct sort_item *slices, size_t left)
{
	struct cgroup *soon = left > 3 ? cgroup_tree_find(tree, slices[3].key) : NULL;

	if (left > 9)
		pointer_map_prefetch(&tree->by_id, slices[9].key);
	if (left > 6)
		cgroup_prefetch(cgroup_tree_find(tree, slices[6].key));
	if (!soon)
		return;
	tally_prefetch_key(tally, soon, ((const struct slice *)slices[3].item)->cpu);
	labels_prefetch(soon->labels);
}

static void add_slices(struct collector *self, struct tally *tally)
{
	const struct snapshot *snapshot = &self->snapshot;
	size_t len = snapshot->slices.len;
	struct count *scaled = xreallocarray(NULL, snapshot->readings.len, sizeof(*scaled));
	struct sort_item *order = xreallocarray(NULL, len, sizeof(*order));

	scale_snapshot(snapshot, self->setup.no_scale, scaled);
	for (size_t i = 0; i < len; i++)
		order[i] =
			(struct sort_item){ snapshot->slices.at[i].owner, &snapshot->slices.at[i] };
	radix_sort(order, len, OWNER_ORDER_BITS);
	for (size_t i = 0; i < len; i++) {
		const struct slice *slice = order[i].item;
		const struct slice *soon = order[MIN(i + 8, len - 1)].item;

		prefetch_line(soon);
		prefetch(scaled + (soon - snapshot->slices.at) * snapshot->counters,
			 snapshot->counters * sizeof(*scaled));
		prefetch_owners(self->feed.tree, tally, order + i, len - i);
		add_slice(self, slice, scaled + (slice - snapshot->slices.at) * snapshot->counters,
			  tally);
	}
	free(order);
	free(scaled);
}

static void add_snapshot(struct collector *self, struct tally *tally)
{
	const struct snapshot *snapshot = &self->snapshot;

	add_slices(self, tally);
	wait_counts_add(tally, snapshot, self->feed.tree);
	for (size_t i = 0; i < snapshot->counters; i++)
		column_cpus_add(&tally->cpus[self->column_of[i]], &snapshot->cpus[i]);
	tally->tasks_incomplete |= snapshot->tasks_incomplete;
	tally_add_span(tally, self->taken_ns, snapshot->end_ns);
}

static void check_snapshot(struct collector *self)
{
	for (size_t i = 0; i < self->feed.columns->len; i++)
		plausibility_check(&self->plausibility[i], &self->feed.columns->at[i]);
	if (self->snapshot.read_errors && !self->health.read_errors)
		log_warn("a counter could not be read; the counts that lack it are marked partial");
	self->health.read_errors += self->snapshot.read_errors;
	self->health.unseen_switches += self->snapshot.unseen_switches;
	self->health.hook_ns += self->snapshot.hook_ns;
	self->health.snapshots++;
}

static void restart_timer(const struct collector *self)
{
	const struct itimerspec gap = { .it_value = timespec_of(LONGEST_GAP_NS) };

	timerfd_settime(self->timer, 0, &gap, NULL);
}

static int take(struct collector *self, struct tally *tally, struct error *err)
{
	uint64_t began = now_ns();
	int ret;

	snapshot_clear(&self->snapshot);
	vec_reserve(&self->snapshot.waits, self->waits + self->waits / 4);
	ret = self->setup.source->take(self->setup.source, &self->snapshot, err);
	if (ret)
		return ret;
	add_snapshot(self, tally);
	/* They are its largest part, and whatever comes next can use the memory. */
	self->waits = self->snapshot.waits.len;
	vec_free(&self->snapshot.waits);
	tally->wall_offset_ns = wall_offset_ns();
	check_snapshot(self);
	if (self->files)
		file_counts_sample(self->files, tally);
	self->taken_ns = self->snapshot.end_ns;
	if (self->taken_ns > AFTERLIFE_NS)
		cgroup_tree_prune(self->feed.tree, self->taken_ns - AFTERLIFE_NS);
	restart_timer(self);
	self->health.busy_ns += now_ns() - began;
	return 0;
}

static int removals_fd(const struct collector *self)
{
	return self->setup.controllers ? self->setup.controllers->fd : -1;
}

static int service(struct feed *feed, struct tally *tally, struct error *err)
{
	struct collector *self = (struct collector *)feed;
	int due = self->setup.source->service(self->setup.source, err);
	struct pollfd removals = { removals_fd(self), .events = POLLIN };
	uint64_t expirations;

	if (due < 0)
		return due;
	if (self->files)
		file_counts_service(self->files, now_ns());
	if (due || poll(&removals, 1, 0) > 0 ||
	    read(self->timer, &expirations, sizeof(expirations)) > 0)
		return take(self, tally, err);
	return 0;
}

static int read_tally(struct feed *feed, enum feed_wait wait, struct tally *tally,
		      struct error *err)
{
	struct collector *self = (struct collector *)feed;
	int ret = take(self, tally, err);

	(void)wait;
	if (!ret && self->files)
		file_counts_finish(self->files, tally, now_ns());
	namer_follow_renames(feed->namer, feed->tree, now_ns());
	return ret;
}

static void read_files(struct feed *feed, struct tally *tally, struct cgroup *cgroup)
{
	file_counts_read(((struct collector *)feed)->files, tally, cgroup, now_ns());
}

static void close_feed(struct feed *feed)
{
	struct collector *self = (struct collector *)feed;

	if (feed->fd >= 0)
		close(feed->fd);
	if (self->timer >= 0)
		close(self->timer);
	self->setup.source->close(self->setup.source);
	file_counts_free(self->files);
	if (self->setup.controllers)
		self->setup.controllers->close(self->setup.controllers);
	snapshot_free(&self->snapshot);
	free(self->plausibility);
	free(self->column_of);
	free(self);
}

static struct collector *collector_new(const struct collector_setup *setup)
{
	struct collector *self = xcalloc(1, sizeof(*self));
	size_t counter = 0;

	self->feed = (struct feed){
		.columns = &setup->plan->columns,
		.topology = setup->topology,
		.tree = setup->tree,
		.namer = setup->namer,
		.mount = setup->mount ? setup->mount->path : NULL,
		.fd = -1,
		.service = service,
		.read = read_tally,
		.close = close_feed,
	};
	self->setup = *setup;
	self->taken_ns = setup->source->start_ns;
	snapshot_init(&self->snapshot, setup->plan);
	self->plausibility = xcalloc(setup->plan->columns.len, sizeof(*self->plausibility));
	self->column_of = xcalloc(self->snapshot.counters, sizeof(*self->column_of));
	vec_each(group, &setup->plan->groups)
		vec_each(planned, &group->counters)
			self->column_of[counter++] = planned->column;
	return self;
}

int collector_open(const struct collector_setup *setup, struct feed **out, struct error *err)
{
	struct collector *self = collector_new(setup);
	int fd;

	*out = NULL;
	self->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	fd = self->timer < 0 ? error_errno(err, "cannot make a timer")
			     : watchlist_open(setup->source->fd, self->timer, err);
	if (fd < 0) {
		close_feed(&self->feed);
		return fd;
	}
	self->feed.fd = fd;
	self->files = file_counts_new(
		&(struct file_counts_setup){ self->feed.columns, setup->mount, setup->tree,
					     setup->controllers, setup->sysfs, self->taken_ns,
					     setup->continuous, setup->topology },
		now_ns());
	if (self->files && (watchlist_add(fd, file_counts_fd(self->files)) ||
			    watchlist_add(fd, removals_fd(self)))) {
		fd = error_errno(err, "cannot set up epoll");
		close_feed(&self->feed);
		return fd;
	}
	self->feed.read_files = self->files && !setup->continuous ? read_files : NULL;
	restart_timer(self);
	*out = &self->feed;
	return 0;
}

const struct collector_health *collector_health(const struct feed *feed)
{
	return &((const struct collector *)feed)->health;
}
