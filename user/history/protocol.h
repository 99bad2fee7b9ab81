/* The messages of the query protocol, as docs/queries.md describes them. decoder.h reads them. */
#pragma once

#include "count/feed.h"
#include "history/wire.h"

#define PROTOCOL_MAGIC "cgperf"

enum { PROTOCOL_VERSION = 2 };

enum request_type { REQUEST_HELLO = 1, REQUEST_NEXT, REQUEST_RECALL };

/* The only thing that a client sends. The times are monotonic and little-endian. */
struct request {
	char magic[sizeof(PROTOCOL_MAGIC) - 1];
	uint8_t version, type;
	uint64_t from_ns, to_ns;
};

/* The fields of a column. The numbers are stored and sent, so new ones go at the end. */
enum column_tag {
	TAG_NAME = 1,
	TAG_UNIT,
	TAG_UNSUPPORTED,
	TAG_SCALE,
	TAG_KIND,
	TAG_ROLE,
	TAG_MERGE,
	TAG_LISTED,
	TAG_OPTIONAL,
	TAG_OVERLAPS,
	COLUMN_TAGS
};

/* What a collector says of its data directory, in its first reply. */
struct data_dir_notice {
	char *path;		 /* absolute */
	bool recording;		 /* false while the disk refuses or is behind */
	uint64_t memory_from_ns; /* the start of the oldest interval that the socket has */
};

enum data_dir_tag { TAG_DIR_PATH = 1, TAG_DIR_RECORDING, TAG_DIR_MEMORY_FROM };

struct request request_make(enum request_type type, uint64_t from_ns, uint64_t to_ns);

/* Each of these appends whole frames. */
PRINTF_LIKE(2) void put_error(struct bytes *out, const char *format, ...);
void put_end(struct bytes *out);
void put_column(struct bytes *out, const struct column *column);
void put_hello(struct bytes *out, int version, const struct feed *feed, uint64_t interval_ns,
	       uint64_t end_ns);
void put_data_dir(struct bytes *out, const struct data_dir_notice *notice);
void put_topology(struct bytes *out, const struct topology *topology);
void put_cgroup(struct bytes *out, const struct cgroup *cgroup, const struct labels *labels,
		uint64_t removed_ns);
void put_tally(struct bytes *out, const struct tally *tally);
