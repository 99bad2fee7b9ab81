/* The messages of the query protocol, as docs/queries.md describes them. decoder.h reads them. */
#pragma once

#include "count/feed.h"
#include "history/wire.h"

#define PROTOCOL_MAGIC "cgperf"

enum { PROTOCOL_VERSION = 1 };

enum request_type { REQUEST_HELLO = 1, REQUEST_NEXT, REQUEST_RECALL };

/* The only thing that a client sends. The times are monotonic and little-endian. */
struct request {
	char magic[sizeof(PROTOCOL_MAGIC) - 1];
	uint8_t version, type;
	uint64_t from_ns, to_ns;
};

enum frame_type {
	FRAME_ERROR = 1,
	FRAME_END,
	FRAME_HELLO,
	FRAME_TOPOLOGY,
	FRAME_CGROUP,
	FRAME_SPAN,
	FRAME_COUNTS,
};

/* The columns of a cell mostly share their times, so a count is mostly one number. */
enum count_form { COUNT_NO_TIMES, COUNT_SAME_TIMES, COUNT_FULL, COUNT_FORMS = 4 };

struct request request_make(enum request_type type, uint64_t from_ns, uint64_t to_ns);

/* Each of these appends whole frames. */
PRINTF_LIKE(2) void put_error(struct bytes *out, const char *format, ...);
void put_end(struct bytes *out);
void put_hello(struct bytes *out, const struct feed *feed, uint64_t interval_ns, uint64_t end_ns);
void put_topology(struct bytes *out, const struct topology *topology);
void put_cgroup(struct bytes *out, const struct cgroup *cgroup, const struct labels *labels,
		uint64_t removed_ns);
void put_tally(struct bytes *out, const struct tally *tally);
