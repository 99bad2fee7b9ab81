#include "history/store_feed.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/log.h"
#include "history/fold.h"
#include "history/layout.h"
#include "history/stored_block.h"
#include "history/stored_tree.h"

/* Blocks that are closer than this follow each other. A reload measures the wall clock anew. */
#define SEAM_NS (20 * NS_PER_MS)

/* Between reads that are far apart we fetch this often, lest the history move on without us. */
#define KEEP_UP_NS (2 * NS_PER_SEC)

/* To follow the present takes what counting it would, and that has no such bound as a query. */
#define LIVE_ROOM ((size_t)2 << 30)

/* What a report makes of each cell: its totals, figures and causes, and its parent's. Measured. */
enum { REPORT_COLUMN_BYTES = 180, REPORT_CAUSE_BYTES = 200 };

/* The ids of one boot that a selection covers, in order. */
struct wanted {
	VEC(uint64_t) ids;
	uint64_t boot, changes, from_ns; /* for which they were found */
};

struct store_feed {
	struct feed feed;
	struct archive *archive;
	struct store *store; /* the archive's */
	struct layout layout;
	struct stored_tree cgroups;
	struct cpuset cpus;
	bool has_cpus;
	struct store_feed_needs needs;
	struct wanted wanted;
	struct folder folder; /* it has a tree only once the needs are known */
	bool told_of_folding;

	const struct stretch_info *present; /* what read() expects */
	bool is_live;			    /* it has been asked for the present */
	bool has_fetched; /* service() has added an interval since the last read() */

	/* Of the block that is being read. */
	uint64_t boot;
	struct table_coder coder;
	struct stored_block block;
};

/* One call of recall(). */
struct query {
	struct window window;
	struct tally *tally;
	size_t used;	/* bytes that the tally has taken */
	size_t removed; /* cgroups that the tree had at the last look at them */
	bool follows;
	struct error *err;
};

static int by_value(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static bool needs_cgroup(const struct store_feed_needs *needs, struct cgroup *cgroup)
{
	return needs->wants ? needs->wants(needs->context, cgroup)
			    : selection_covering(needs->selection, cgroup) != NULL;
}

static void find_wanted(struct store_feed *self, uint64_t from_ns)
{
	struct wanted *wanted = &self->wanted;

	if (wanted->changes == self->cgroups.changes && wanted->boot == self->boot &&
	    (self->needs.wants || wanted->from_ns <= from_ns))
		return;
	if (self->needs.selection)
		selection_update(self->needs.selection, from_ns);
	vec_reserve(&wanted->ids, 1);
	wanted->ids.len = 0;
	vec_each(id, &self->cgroups.ids)
		if ((*id)->boot == self->boot && needs_cgroup(&self->needs, (*id)->stored->cgroup))
			vec_push(&wanted->ids, (*id)->id);
	vec_each(column, self->feed.columns)
		if (column->kind == COLUMN_UNCORE)
			vec_push(&wanted->ids, CGROUP_ID_UNCORE);
	vec_sort(&wanted->ids, by_value);
	wanted->changes = self->cgroups.changes;
	wanted->boot = self->boot;
	wanted->from_ns = from_ns;
}

static void drop_unwanted(struct store_feed *self)
{
	const uint64_t *id = self->wanted.ids.at, *end = id + self->wanted.ids.len;
	size_t kept = 0;

	vec_each(part, &self->block.parts) {
		while (id < end && *id < part->first_id)
			id++;
		if (id < end && *id <= part->last_id)
			self->block.parts.at[kept++] = *part;
	}
	self->block.parts.len = kept;
}

/* Where names may be missing, every cell is looked at to see whether its block needs them. */
static bool is_narrowed(const struct store_feed *self, const struct piece *piece)
{
	return (self->needs.wants || (self->needs.selection && self->needs.only_selected)) &&
	       !piece->segment->damaged;
}

static bool is_wanted(void *context, uint64_t id)
{
	const struct wanted *wanted = &((const struct store_feed *)context)->wanted;

	return bsearch(&id, wanted->ids.at, wanted->ids.len, sizeof(id), by_value);
}

/* All is checked before anything is added, so a block counts whole or not at all. */
static bool read_block(struct store_feed *self, const struct piece *piece)
{
	if (!stored_block_read_head(&self->block, self->store, piece->segment, piece->record))
		return false;
	if (is_narrowed(self, piece)) {
		find_wanted(self, self->cgroups.since_ns);
		drop_unwanted(self);
	}
	return stored_block_read_parts(&self->block, self->store, piece->segment, piece->record);
}

static struct cgroup *find_cgroup(void *context, uint64_t id)
{
	struct store_feed *self = context;

	return stored_tree_find(&self->cgroups, self->boot, id);
}

/* A column that the stretch lacks has failed on all of its CPUs, which makes a sum partial. */
static void add_missing_columns(const struct store_feed *self, const struct stretch_layout *layout,
				struct tally *tally)
{
	for (size_t i = 0; i < tally->columns->len; i++) {
		const struct column *column = &tally->columns->at[i];
		struct cpuset cpus;

		if (layout->counted[i] || column->unsupported)
			continue;
		cpus = layout->stretch->info->topology.online;
		if (self->has_cpus && column->kind == COLUMN_COUNTER)
			cpuset_and(&cpus, &self->cpus);
		cpuset_or(&tally->cpus[i].failed, &cpus);
	}
}

static int add_parts(struct store_feed *self, const struct record *record,
		     struct block_target *target)
{
	struct tally *tally = target->tally;
	uint64_t elapsed_ns = tally->elapsed_ns + record->span.elapsed_ns;
	int ret = block_add(&self->coder, &self->block, target);

	tally_add_span(tally, record->span.start_ns, record->span.end_ns);
	tally->elapsed_ns = elapsed_ns;
	return ret;
}

/* Where names may have been lost, a block is tried first, and left out if it needs those. */
static int add_block(struct store_feed *self, struct query *query, const struct piece *piece,
		     const struct stretch_layout *layout)
{
	struct tally *tally = query->tally;
	size_t before = self->store->room - MIN(self->store->room, query->used), room = before;
	struct block_target target = {
		.stretch = layout->stretch->info,
		.tally = piece->segment->damaged ? tally_new(tally->columns, tally->places.kind,
							     self->feed.topology)
						 : tally,
		.column_of = layout->column_of,
		.counted = layout->lacks_columns ? layout->counted : NULL,
		.cpus = self->has_cpus ? &self->cpus : NULL,
		.level_offset_ns = layout->stretch->info->wall_offset_ns,
		.unwanted = self->needs.unwanted,
		.without_names = self->needs.without_names,
		.find = find_cgroup,
		.wants = is_narrowed(self, piece) ? is_wanted : NULL,
		.context = self,
		.unnamed = self->feed.tree->lost,
		.room = &room,
	};
	int ret = add_parts(self, piece->record, &target);

	add_missing_columns(self, layout, target.tally);
	if (target.tally != tally) {
		size_t cells = tally->cells.len;

		if (target.unnamed_cells)
			record_lose(self->store, piece->segment, piece->record);
		else
			tally_merge(tally, target.tally);
		room = tally->cells.len == cells ? before : room;
		tally_free(target.tally);
	}
	query->used += before - room;
	if (ret == -EBADMSG)
		return error_set(query->err, ret, "%s has a block that cgperf did not write",
				 self->store->path);
	return ret ? store_refuse_size(self->store, query->err) : 0;
}

static void fold(struct store_feed *self, struct query *query, uint64_t before_ns, size_t above)
{
	size_t size = fold_size(query->tally);

	if (self->needs.selection)
		selection_update(self->needs.selection, self->cgroups.since_ns);
	if (!fold_removed(&self->folder, query->tally, before_ns, above))
		return;
	if (!self->told_of_folding)
		log_warn("over %zu cgroups came and went, so the lesser ones are summed as %s; to "
			 "see each, select it or ask for less time",
			 above, STAND_IN_NAME);
	self->told_of_folding = true;
	self->cgroups.kept = 0;
	query->used =
		(size_t)((double)query->used / (double)size * (double)fold_size(query->tally));
}

/* Before the names of the next block are read, so that those of the folded can be let go. */
static void fold_if_due(struct store_feed *self, struct query *query, const struct piece *next)
{
	size_t removed = self->feed.tree->removed.len;

	query->removed = MIN(query->removed, removed);
	if (!self->folder.tree || removed <= FOLD_ABOVE || removed < query->removed + FOLD_KEEPS)
		return;
	fold(self, query, names_needed_from(next->segment, next->record), FOLD_ABOVE);
	query->removed = removed;
}

static bool has_room_for_report(const struct store_feed *self, const struct query *query)
{
	size_t bytes = query->used;

	cell_each(cell, query->tally)
		bytes += query->tally->columns->len * REPORT_COLUMN_BYTES +
			 cell->waits.causes.len * REPORT_CAUSE_BYTES;
	return bytes < self->store->room;
}

static int leave_room_for_report(struct store_feed *self, struct query *query)
{
	if (has_room_for_report(self, query))
		return 0;
	if (self->folder.tree)
		fold(self, query, query->tally->end_ns, FOLD_KEEPS);
	return has_room_for_report(self, query) ? 0 : store_refuse_size(self->store, query->err);
}

static int add_pieces(struct store_feed *self, struct query *query, const struct pieces *pieces);

/* A sum that is damaged may still have its finer blocks. */
static int add_finer(struct store_feed *self, struct query *query, const struct piece *piece)
{
	struct pieces finer = { 0 };
	int ret = cover_stretch(self->store, piece->segment->stretch,
				window_within(query->window, &piece->record->span), false, &finer,
				query->err);

	for (size_t i = finer.len; i--;)
		if (finer.at[i].segment->tier >= piece->segment->tier)
			finer.len = i;
	ret = ret ?: add_pieces(self, query, &finer);
	vec_free(&finer);
	return ret;
}

static int add_pieces(struct store_feed *self, struct query *query, const struct pieces *pieces)
{
	int ret = 0;

	for (const struct piece *piece = pieces->at;
	     !ret && piece && piece < pieces->at + pieces->len; piece++) {
		const struct stretch_layout *layout =
			layout_of(&self->layout, piece->segment->stretch);

		if (!layout)
			return error_set(query->err, -ESTALE,
					 "%s was recorded with more CPUs; ask for it with --since",
					 time_local(piece->record->span.start_ns).text);
		self->boot = layout->boot;
		self->cgroups.since_ns =
			MIN(query->tally->start_ns ?: UINT64_MAX, piece->record->span.start_ns);
		if (query->follows)
			self->cgroups.present_ns = piece->segment->records.at[0].span.start_ns;
		fold_if_due(self, query, piece);
		ret = stored_tree_read(&self->cgroups, piece->segment, piece->record, self->boot,
				       query->err);
		if (!ret && read_block(self, piece))
			ret = add_block(self, query, piece, layout);
		if (!ret && piece->record->lost && piece->segment->tier > TIER_INTERVALS)
			ret = add_finer(self, query, piece);
	}
	return ret;
}

static bool splits_a_socket(const struct store_feed *self)
{
	const struct topology *topology = self->feed.topology;

	cpuset_each(in, &self->cpus)
		cpuset_each(out, &topology->online)
			if (cpuset_has(&topology->known, in) && !cpuset_has(&self->cpus, out) &&
			    topology->cpus[in].socket == topology->cpus[out].socket)
				return true;
	return false;
}

static void regroup_by_socket(struct tally *tally)
{
	struct tally *other = tally_new(tally->columns, PLACE_SOCKET, tally->places.topology);
	struct tally before = *tally;

	tally_merge(other, tally);
	*tally = *other;
	*other = before;
	tally_free(other);
}

static int choose_pieces(struct store_feed *self, const struct query *query, struct pieces *pieces)
{
	enum place_kind kind = query->tally->places.kind;
	bool by_cpu = splits_a_socket(self);
	bool finest = by_cpu || (kind != PLACE_ALL && kind != PLACE_SOCKET);
	int ret = cover_store(self->store, query->window, finest, pieces, query->err);
	uint64_t thinned_ns = 0;

	vec_each(piece, pieces)
		if (piece->segment->tier > TIER_INTERVALS)
			thinned_ns = MAX(thinned_ns, piece->record->span.end_ns);
	if (ret || !finest || !thinned_ns)
		return ret;
	if (by_cpu)
		return error_usage(query->err,
				   "up to %s, history is held by socket and not by CPU; give -C "
				   "whole sockets, or ask about a later time",
				   time_local(thinned_ns).text);
	regroup_by_socket(query->tally);
	pieces->len = 0;
	return cover_store(self->store, query->window, false, pieces, query->err);
}

static int recall(struct feed *feed, uint64_t from_ns, uint64_t to_ns, struct tally *tally,
		  struct error *err)
{
	struct store_feed *self = (struct store_feed *)feed;
	struct query query = { { from_ns, to_ns }, tally, .err = err };
	struct pieces pieces = { 0 };
	int ret = archive_reach(self->archive, query.window, self->is_live, err) ?: choose_pieces(self, &query, &pieces) ?: add_pieces(self, &query, &pieces);

	vec_free(&pieces);
	return ret ?: leave_room_for_report(self, &query);
}

static int by_start(const void *left, const void *right)
{
	return by_value(&((const struct piece *)left)->record->span.start_ns,
			&((const struct piece *)right)->record->span.start_ns);
}

static int survey(struct feed *feed, struct window window, struct held_times *held,
		  struct error *err)
{
	struct store_feed *self = (struct store_feed *)feed;
	struct pieces pieces = { 0 };
	int ret = archive_reach(self->archive, window, self->is_live, err)
			  ?: cover_store(self->store, window, false, &pieces, err);

	vec_sort(&pieces, by_start);
	vec_each(piece, &pieces) {
		const struct block_span *block = &piece->record->span;
		struct held_time *last = held->len ? &held->at[held->len - 1] : NULL;

		if (!last || block->start_ns > last->end_ns + SEAM_NS) {
			last = vec_add(held);
			last->start_ns = block->start_ns;
		}
		last->end_ns = MAX(last->end_ns, block->end_ns);
		last->elapsed_ns += block->elapsed_ns;
	}
	vec_free(&pieces);
	return ret;
}

static void keep_up_later(const struct store_feed *self)
{
	struct itimerspec once = { .it_value = timespec_of(KEEP_UP_NS) };

	if (self->feed.fd >= 0)
		timerfd_settime(self->feed.fd, 0, &once, NULL);
}

static int follow(struct store_feed *self, enum feed_wait wait, struct tally *tally,
		  struct error *err)
{
	struct query query = { { 0, WALL_TIME_LIMIT }, tally, .follows = true, .err = err };
	struct pieces pieces = { 0 };
	int ret = archive_follow(self->archive, wait, &pieces, err);

	vec_each(piece, &pieces) {
		const struct stretch_info *info = piece->segment->stretch->info;

		if (!ret && !stretches_count_alike(info, self->present))
			ret = error_set(err, -ESTALE, "the collector of %s counts other events now",
					self->store->path);
		if (!ret && layout_of(&self->layout, piece->segment->stretch))
			cpuset_or(&self->layout.topology.online, &info->topology.known);
	}
	ret = ret ?: add_pieces(self, &query, &pieces);
	self->feed.newest_ns = self->archive->newest.end_ns;
	self->has_fetched |= pieces.len != 0;
	self->is_live = true;
	keep_up_later(self);
	vec_free(&pieces);
	return ret;
}

/* This does wait, but only for a collector that answers at once. */
static int service(struct feed *feed, struct tally *tally, struct error *err)
{
	return follow((struct store_feed *)feed, FEED_NO_WAIT, tally, err);
}

static int read_new(struct feed *feed, enum feed_wait wait, struct tally *tally, struct error *err)
{
	struct store_feed *self = (struct store_feed *)feed;
	int ret =
		follow(self, wait == FEED_NEXT_INTERVAL && self->has_fetched ? FEED_NO_WAIT : wait,
		       tally, err);

	self->has_fetched = false;
	return ret;
}

static void close_feed(struct feed *feed)
{
	struct store_feed *self = (struct store_feed *)feed;

	if (feed->fd >= 0)
		close(feed->fd);
	folder_free(&self->folder);
	stored_tree_free(&self->cgroups);
	cgroup_tree_free(self->cgroups.tree);
	layout_free(&self->layout);
	archive_close(self->archive);
	table_coder_free(&self->coder);
	vec_free(&self->wanted.ids);
	stored_block_free(&self->block);
	free(self);
}

/* The cgroups that exist, before any has counted. */
static int name_present(struct store_feed *self, struct error *err)
{
	struct segment *segment = archive_newest_segment(self->archive);
	int ret = segment ? segment_scan(self->store, segment, err) : 0;

	if (ret || !segment || !segment->records.len || !segment->stretch->info)
		return ret;
	self->cgroups.present_ns = segment->records.at[0].span.start_ns;
	return stored_tree_read(&self->cgroups, segment,
				&segment->records.at[segment->records.len - 1],
				layout_of(&self->layout, segment->stretch)->boot, err);
}

static int start(struct store_feed *self, struct window window, struct error *err)
{
	const struct stretch_info *newest;
	int ret = archive_reach(self->archive, window, false, err)
			  ?: layout_build(&self->layout, self->store, window, err);

	if (ret)
		return ret;
	newest = self->layout.newest;
	self->present = archive_present(self->archive);
	self->cgroups =
		(struct stored_tree){ self->store, .tree = cgroup_tree_new(newest->root_id) };
	self->feed.tree = self->cgroups.tree;
	self->feed.mount = newest->mount;
	self->feed.host = newest->host;
	self->feed.interval_ns = newest->interval_ns;
	if (archive_moves_on(self->archive)) {
		self->feed.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
		if (self->feed.fd < 0)
			return error_errno(err, "cannot set a timer");
	}
	keep_up_later(self);
	self->store->room += self->is_live && archive_moves_on(self->archive) ? LIVE_ROOM : 0;
	return self->is_live ? name_present(self, err) : 0;
}

int store_feed_open(struct archive *archive, const struct store_feed_setup *setup,
		    struct feed **out, struct error *err)
{
	struct store_feed *self = xcalloc(1, sizeof(*self));
	int ret;

	self->archive = archive;
	self->store = &archive->store;
	self->is_live = !setup->window.to_ns;
	self->has_cpus = setup->cpus;
	self->cpus = setup->cpus ? *setup->cpus : (struct cpuset){ 0 };
	self->feed = (struct feed){
		.columns = &self->layout.columns,
		.topology = &self->layout.topology,
		.fd = -1,
		.newest_ns = archive->newest.end_ns,
		.is_closed = archive->is_closed,
		.service = service,
		.read = read_new,
		.recall = recall,
		.survey = survey,
		.close = close_feed,
	};
	ret = start(self, setup->window, err);
	if (ret)
		close_feed(&self->feed);
	else
		*out = &self->feed;
	return ret;
}

void store_feed_narrow(struct feed *feed, const struct store_feed_needs *needs)
{
	struct store_feed *self = (struct store_feed *)feed;

	self->needs = *needs;
	self->wanted.changes = UINT64_MAX;
	self->cgroups.selection = needs->selection;
	self->cgroups.sieve.selection = needs->only_selected ? needs->selection : NULL;
	self->folder.tree = feed->tree;
	self->folder.selection = needs->selection;
	self->folder.grouped = needs->grouped;
	self->folder.group_by = needs->group_by;
}

struct store *store_feed_store(struct feed *feed)
{
	return ((struct store_feed *)feed)->store;
}
