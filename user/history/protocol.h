/*
 * What is said on the collector's socket. A client sends a request and reads the whole reply, which
 * is records as a saved file has them. The head of its end record has the collector's status.
 */
#pragma once

#include "history/store.h"
#include "tally/feed.h"

#define PROTOCOL_MAGIC "cgperf"

enum { PROTOCOL_VERSION = 3 };

/* The number under which a first reply describes what is being counted. It has no blocks. */
#define PRESENT_STRETCH UINT32_MAX

enum request_type {
	REQUEST_HELLO = 1, /* the newest segment; it comes first, and only once */
	REQUEST_NEXT,	   /* what has been added since; `from_ns` is an enum feed_wait */
	REQUEST_RECALL,	   /* what overlaps the window, in segments before the client's newest */
};

/* Every release begins with the magic and the version. The wall times are little-endian. */
struct request {
	char magic[sizeof(PROTOCOL_MAGIC) - 1];
	uint8_t version, type;
	uint64_t from_ns, to_ns;
};

struct collector_status {
	char *data_dir;	    /* absolute; NULL if there is none */
	bool stuck;	    /* the data directory does not answer */
	bool overtaken;	    /* this reply lacks intervals that have left the memory */
	uint64_t oldest_ns; /* the start of the oldest interval in memory, or 0 */
};

/* What a client has been told. Start with a store, which is borrowed; free status.data_dir. */
struct replies {
	struct store *store;
	struct segment_id newest;
	struct collector_status status;
};

struct request request_make(enum request_type type, uint64_t from_ns, uint64_t to_ns);

/* In place of a reply, and in a form that every release reads. The collector then hangs up. */
PRINTF_LIKE(2) void put_refusal(struct bytes *out, const char *format, ...);
void put_other_release(struct bytes *out, int version);

/* Adds the end record of a reply. */
void put_status(struct batch *batch, const struct collector_status *status);

/*
 * Takes the whole records at the start of stream, none of which is trusted. Returns 1 at the end of
 * a reply, 0 if more is needed, or a negative errno.
 */
int replies_take(struct replies *replies, struct reader *stream, struct error *err);
