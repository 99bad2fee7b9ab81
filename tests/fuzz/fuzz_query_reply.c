/* What a collector sends, taken by a client, which then follows, sums and names it. */
#include <isa-l/crc.h>

#include "fuzz/fuzz.h"
#include "history/store_feed.h"
#include "tally/rollup.h"

/* In place of the library's, so that a changed input passes every checksum. The seed's are 0. */
uint32_t crc32_gzip_refl(uint32_t init_crc, const unsigned char *buf, uint64_t len)
{
	(void)init_crc, (void)buf, (void)len;
	return 0;
}

/* The archive has no socket, so it reads only the replies that are put into it here. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct store_feed_setup setup = { .cpus = size % 2 ? &(struct cpuset){ { 0xaa } }
								 : NULL };
	struct archive *archive = xcalloc(1, sizeof(*archive));
	struct replies *replies = &archive->client.replies;
	struct reader stream = { data, data + size, false };
	struct tally *tally;
	struct feed *feed;
	struct error err;

	store_init(&archive->store, "socket");
	archive->store.room = 64 << 20;
	archive->store.only_memory = true;
	archive->client = (struct client){ .fd = -1, .replies.store = &archive->store };
	if (replies_take(replies, &stream, &err) != 1) {
		archive_close(archive);
		return 0;
	}
	if (store_feed_open(archive, &setup, &feed, &err))
		return 0;
	tally = tally_new(feed->columns, size % PLACE_KINDS, feed->topology);
	while (replies_take(replies, &stream, &err) == 1 &&
	       !feed->read(feed, FEED_NO_WAIT, tally, &err)) {
		struct rollup rollup;

		rollup_build(&rollup, tally);
		total_each(total, &rollup)
			namer_labels(NULL, total->key.cgroup, 1);
		rollup_free(&rollup);
		tally_clear(tally);
		store_forget_memory(&archive->store, replies->newest);
	}
	tally_free(tally);
	feed->close(feed);
	return 0;
}
