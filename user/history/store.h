/*
 * Records, as stretches and their segments, wherever they are: in a data directory, where each
 * segment is a file, in a saved file, or in memory as a collector sent them. A segment may be both
 * in memory and in a file. Nothing is locked, and nothing that is read is trusted.
 */
#pragma once

#include "base/hash.h"
#include "history/stretch.h"

struct stretch;

/* Blocks of one tier that follow each other, with all the names that they need. */
struct segment {
	struct stretch *stretch;
	enum tier tier;
	uint32_t number;
	char *file;	     /* its name in the directory; NULL if it is elsewhere */
	struct bytes memory; /* its records, if they are in no file */

	/* Its blocks' middles lie in between. They are only bounds until it has been scanned. */
	uint64_t first_ns, last_ns;

	struct records records;
	off_t scanned_bytes;
	bool scanned;
	bool checked; /* its description is that of its stretch */
	bool damaged; /* names may be missing */

	size_t names_read, names_pass; /* for the reader's use */
};

struct segments {
	struct segment **at;
	size_t len, cap;
};

struct stretch {
	uint32_t number;	      /* a later one has a higher, whatever the wall clock says */
	struct segments tiers[TIERS]; /* each in the order of time */
	struct stretch_info *info;    /* NULL until stretch_describe() has succeeded */
	uint32_t info_crc;	      /* of the record that it was read from */
	UT_hash_handle hh;
};

#define stretch_each(each, store) \
	for (struct stretch * (each) = (store)->stretches; (each); (each) = (each)->hh.next)

struct store {
	char *path;
	bool is_file;
	struct stretch *stretches; /* by number */
	size_t room;		   /* bytes that reading it may still take, by its size */
	bool quiet;		   /* about damage */
	bool only_memory;	   /* the directory is not to be touched for now */

	/* Private. */
	int fd, segment_fd;
	const struct segment *open_segment;
	unsigned int warnings;
};

static inline bool segment_in_memory(const struct segment *segment)
{
	return segment->memory.at;
}

static inline bool segment_is_before(const struct segment *segment, struct segment_id id)
{
	return segment_order((struct segment_id){ segment->stretch->number, segment->number }) <
	       segment_order(id);
}

static inline bool store_skips(const struct store *store, const struct segment *segment)
{
	return store->only_memory && !segment_in_memory(segment);
}

/* A segment of a tier never crosses a multiple of this. */
uint64_t segment_period_ns(enum tier tier);

bool is_segment_file(const char *name);

/* The caller frees it. */
char *segment_file_name(enum tier tier, uint32_t stretch, uint32_t number, uint64_t first_ns);

/* Close it in every case. A newer format gives -ENOTSUP, here or from any function below. */
int store_open(struct store *store, const char *path, struct error *err);
void store_close(struct store *store);

/* Begins an empty one, which may be given records and one directory. The name is for messages. */
void store_init(struct store *store, const char *name);
int store_add_directory(struct store *store, const char *path, struct error *err);

/* Copies a whole record, of which `record` is the header, to the end of its segment in memory. */
int store_take_record(struct store *store, struct record record, const uint8_t *bytes,
		      struct error *err);

/* Frees the segments in memory that are before this one. */
void store_forget_memory(struct store *store, struct segment_id keep);

/* Takes in what a collector has added to a directory. */
int store_refresh(struct store *store, struct error *err);

/* Reads the headers of its records, once. One that has been deleted has none. */
int segment_scan(struct store *store, struct segment *segment, struct error *err);

/* The size of its file; 0 if that is gone. */
uint64_t segment_bytes(const struct store *store, const struct segment *segment);

/* The span of all blocks of one tier, or of every tier with TIERS. It is zeroed if there are none.
 */
int stretch_span(struct store *store, struct stretch *stretch, enum tier tier,
		 struct block_span *span, struct error *err);

/*
 * These replace out with a record's head, or append some of its body. They return false if that
 * does not fit its checksum or cannot be read, and mark the record as lost.
 */
bool record_read_head(struct store *store, struct segment *segment, struct record *record,
		      struct bytes *out);
bool record_read_body(struct store *store, struct segment *segment, struct record *record,
		      uint32_t offset, uint32_t len, uint32_t crc, struct bytes *out);

/* Whether it is the second copy of a record of names, and the first was good. */
bool record_is_spare(const struct segment *segment, const struct record *record);

/* Warns that it is damaged, and marks it. Returns false. */
bool record_lose(struct store *store, struct segment *segment, struct record *record);

/* Takes from store->room. Once that is used up, returns -E2BIG and says so. */
int store_take_room(struct store *store, size_t bytes, struct error *err);
int store_refuse_size(const struct store *store, struct error *err);

/* Extends sum, which may be zeroed. */
void block_span_add(struct block_span *sum, const struct block_span *more);
