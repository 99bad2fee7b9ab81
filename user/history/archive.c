#include "history/archive.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "history/describe.h"

/* Around a window, for names that are learnt late and for the next steps of a view. */
#define MARGIN_NS (30 * NS_PER_SEC)

bool archive_has_default(void)
{
	/* A socket that we may not even see is still the thing to tell the user about. */
	return !access(DEFAULT_SOCKET, F_OK) || errno == EACCES;
}

bool archive_is_of_the_past(const char *from)
{
	struct stat status;

	return from && !stat(from, &status) && (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode));
}

static int describe_all(struct store *store, struct error *err)
{
	int ret = 0;

	stretch_each(stretch, store)
		ret = ret ?: stretch_describe(store, stretch, err);
	return ret;
}

/* By number and not by time, since the clock may have been set back. A file ends at its latest. */
static int find_newest(struct archive *archive, struct error *err)
{
	VEC(struct stretch *) stretches = { 0 };
	int ret = describe_all(&archive->store, err);

	stretch_each(stretch, &archive->store)
		vec_push(&stretches, stretch);
	for (size_t i = stretches.len; i-- && !ret && (!archive->stretch || archive->is_closed);) {
		struct block_span span;

		ret = stretch_span(&archive->store, stretches.at[i], TIERS, &span, err);
		if (span.end_ns <= archive->newest.end_ns)
			continue;
		archive->stretch = stretches.at[i];
		archive->newest = span;
	}
	vec_free(&stretches);
	return ret;
}

static int open_files(struct archive *archive, const char *path, struct error *err)
{
	int ret = store_open(&archive->store, path, err);

	archive->is_closed = archive->store.is_file;
	ret = ret ?: find_newest(archive, err);
	if (!ret && !archive->stretch)
		return error_set(err, -ENODATA,
				 "%s holds no history; 'cgperf serve --data-dir DIR' records it",
				 path);
	return ret;
}

static int open_collector(struct archive *archive, const char *path, struct error *err)
{
	int ret;

	store_init(&archive->store, path);
	ret = client_open(&archive->client, path, &archive->store, err)
		      ?: find_newest(archive, err);
	if (!ret && !archive_present(archive))
		return error_set(err, -EPROTO, "the collector at %s does not say what it counts",
				 path);
	if (!ret && !archive->client.replies.status.data_dir)
		archive->advice =
			"to keep more than its --history, give the collector a --data-dir";
	return ret;
}

int archive_open(const char *from, bool for_past, struct archive **out, struct error *err)
{
	struct archive *archive = xcalloc(1, sizeof(*archive));
	int ret;

	archive->client.fd = -1;
	if (archive_is_of_the_past(from))
		ret = open_files(archive, from, err);
	else
		ret = open_collector(archive, from ?: DEFAULT_SOCKET, err);
	if (ret)
		archive_close(archive);
	*out = ret ? NULL : archive;
	if ((ret == -ENOENT || ret == -ECONNREFUSED) && !from && for_past &&
	    !access(DEFAULT_DATA_DIR, F_OK))
		return archive_open(DEFAULT_DATA_DIR, true, out, err);
	return ret;
}

void archive_close(struct archive *archive)
{
	if (!archive)
		return;
	client_close(&archive->client);
	store_close(&archive->store);
	free(archive);
}

const struct stretch_info *archive_present(const struct archive *archive)
{
	const struct stretch_info *info = NULL;

	stretch_each(stretch, &archive->store)
		info = stretch->info ?: info;
	return info;
}

struct segment *archive_newest_segment(const struct archive *archive)
{
	const struct segments *segments =
		archive->stretch ? &archive->stretch->tiers[TIER_INTERVALS] : NULL;

	for (size_t i = segments ? segments->len : 0; i--;)
		if (segment_in_memory(segments->at[i]) == archive_moves_on(archive))
			return segments->at[i];
	return NULL;
}

/* After the memory, so that what has left it since is in the directory. */
static int read_directory(struct archive *archive, struct error *err)
{
	struct store *store = &archive->store;

	store->only_memory = false;
	if (store->fd >= 0)
		return store_refresh(store, err);
	return store_add_directory(store, archive->client.replies.status.data_dir, err);
}

static void warn_of_directory(struct archive *archive, const char *why)
{
	if (!archive->warned)
		log_warn("only the collector's memory is used: %s", why);
	archive->warned = archive->store.only_memory = true;
}

static bool has_fetched(const struct archive *archive, struct window window)
{
	return archive->fetched.from_ns <= window.from_ns && archive->fetched.to_ns >= window.to_ns;
}

/* A collector that has gone has left its directory, if it had one. */
static int fetch(struct archive *archive, struct window window, struct error *err)
{
	struct client *client = &archive->client;
	int ret;

	window.from_ns -= MIN(window.from_ns, MARGIN_NS);
	window.to_ns = MIN(window.to_ns, WALL_TIME_LIMIT) + MARGIN_NS;
	store_forget_memory(&archive->store, client->replies.newest);
	ret = client_ask(client, request_make(REQUEST_RECALL, window.from_ns, window.to_ns), 0,
			 err);
	ret = ret == -ECONNRESET && client->replies.status.data_dir ? 0 : ret;
	archive->fetched = ret ? (struct window){ 0 } : window;
	return ret;
}

int archive_reach(struct archive *archive, struct window window, bool impatient, struct error *err)
{
	const struct collector_status *status = &archive->client.replies.status;
	bool fetches = !has_fetched(archive, window), in_memory;
	int ret = 0;

	if (!archive_moves_on(archive) || window.from_ns >= window.to_ns)
		return 0;
	if (fetches && (ret = fetch(archive, window, err)))
		return ret;
	in_memory = status->oldest_ns && window.from_ns >= status->oldest_ns;
	if (!status->data_dir || (status->stuck && in_memory)) {
		archive->store.only_memory = true;
	} else if (status->stuck && impatient) {
		warn_of_directory(archive, "its data directory does not answer");
	} else if ((fetches || archive->store.only_memory) && read_directory(archive, err)) {
		archive->store.only_memory = true;
		if (!in_memory)
			warn_of_directory(archive, err->text);
	}
	return describe_all(&archive->store, err);
}

/* The disk is touched only for what has left the memory. */
static int ask_for_next(struct archive *archive, enum feed_wait wait, struct error *err)
{
	struct client *client = &archive->client;
	const struct collector_status *status = &client->replies.status;
	int ret;

	store_forget_memory(&archive->store, client->replies.newest);
	archive->fetched = (struct window){ 0 };
	archive->store.only_memory = true;
	ret = client_ask(client, request_make(REQUEST_NEXT, wait, 0),
			 wait == FEED_NO_WAIT ? 0 : archive_present(archive)->interval_ns, err);
	if (ret || !status->overtaken)
		return ret;
	if (!status->data_dir || status->stuck || read_directory(archive, err))
		return error_set(
			err, -EREMOTEIO,
			"we paused for longer than the history of the collector at %s lasts, "
			"so counts would be missing",
			client->address.sun_path);
	return 0;
}

int archive_follow(struct archive *archive, enum feed_wait wait, struct pieces *pieces,
		   struct error *err)
{
	struct store *store = &archive->store;
	int ret = archive_moves_on(archive) ? ask_for_next(archive, wait, err)
					    : store_refresh(store, err);
	uint32_t first = archive->stretch ? archive->stretch->number : 0;

	/* What the directory has of earlier collectors is no news. */
	if (!archive->stretch && !store->only_memory)
		first = archive->client.replies.newest.stretch;
	stretch_each(stretch, store) {
		struct window window = { stretch == archive->stretch ? archive->newest.last_ns : 0,
					 WALL_TIME_LIMIT };

		if (ret || archive->is_closed || stretch->number < first)
			continue;
		/* One that cannot be described yet has only just been begun. */
		ret = stretch_describe(store, stretch, err);
		if (!ret && stretch->info)
			ret = list_blocks(store, stretch, TIER_INTERVALS, window, pieces, err);
	}
	if (!ret && pieces->len) {
		archive->stretch = pieces->at[pieces->len - 1].segment->stretch;
		archive->newest = pieces->at[pieces->len - 1].record->span;
	}
	return ret;
}
