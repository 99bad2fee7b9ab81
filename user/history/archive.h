/*
 * Where history is: with a collector, in a data directory or in a saved file. A collector's is its
 * memory and its directory together. Only this module tells them apart; the rest reads the store.
 */
#pragma once

#include "history/client.h"
#include "history/cover.h"

#define DEFAULT_SOCKET "/run/cgperf/cgperf.sock"

/* Where the packaged collector records. */
#define DEFAULT_DATA_DIR "/var/lib/cgperf/history"

/* It must not move. */
struct archive {
	struct store store;
	struct client client; /* its fd is -1 without a collector */
	bool is_closed;	      /* nothing will ever be added */
	const char *advice;   /* on how to keep more of the past, or NULL */

	/* The newest interval that archive_follow() has given, or that was there at the start. */
	const struct stretch *stretch; /* NULL if there is none */
	struct block_span newest;

	/* Private. */
	struct window fetched;
	bool warned;
};

/* Whether there may be a collector to ask without being told where. */
bool archive_has_default(void);

/* Whether naming this source, with no time, asks about all of its past. Accepts NULL. */
bool archive_is_of_the_past(const char *from);

/* `from` is as typed, or NULL for the default socket and, for the past, the default directory. */
int archive_open(const char *from, bool for_past, struct archive **out, struct error *err);
void archive_close(struct archive *archive);

/* Whether a reader that follows it would miss intervals if it paused for long. */
static inline bool archive_moves_on(const struct archive *archive)
{
	return archive->client.fd >= 0;
}

/* What is being counted, or was last. NULL if nothing says so. */
const struct stretch_info *archive_present(const struct archive *archive);

/*
 * Makes the store have all that is held of a window, which may move its records. If `impatient`, a
 * directory that does not answer is left out, with a warning.
 */
int archive_reach(struct archive *archive, struct window window, bool impatient, struct error *err);

/* Appends the intervals that have been added since the last call. It may move records too. */
int archive_follow(struct archive *archive, enum feed_wait wait, struct pieces *pieces,
		   struct error *err);

/* The segment that names the cgroups which exist now; NULL if there is none yet. */
struct segment *archive_newest_segment(const struct archive *archive);
