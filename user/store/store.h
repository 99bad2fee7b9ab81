/*
 * A data directory or a saved file, as stretches, their segments and those segments' records.
 * In a directory each segment is a file. Nothing is locked, and nothing that is read is trusted.
 */
#pragma once

#include "base/hash.h"
#include "store/stretch.h"

struct stretch;

/* Blocks of one tier that follow each other, with all the names that they need. */
struct segment {
	struct stretch *stretch;
	enum tier tier;
	uint32_t number;
	char *file; /* its name in the directory; NULL in a saved file */

	/* Its blocks' middles lie in between. They are only bounds until it has been scanned. */
	uint64_t first_ns, last_ns;

	struct records records;
	off_t scanned_bytes;
	bool scanned;
	bool damaged; /* names may be missing */

	size_t names_read; /* for the reader's use */
};

struct segments {
	struct segment **at;
	size_t len, cap;
};

struct stretch {
	uint32_t number;	      /* a later one has a higher, whatever the wall clock says */
	struct segments tiers[TIERS]; /* each in the order of time */
	struct stretch_info *info;    /* NULL until stretch_describe() has succeeded */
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

	/* Private. */
	int fd, segment_fd;
	const struct segment *open_segment;
	unsigned int warnings;
};

/* A segment of a tier never crosses a multiple of this. */
uint64_t segment_period_ns(enum tier tier);

bool is_segment_file(const char *name);

/* The caller frees it. */
char *segment_file_name(enum tier tier, uint32_t stretch, uint32_t number, uint64_t first_ns);

/* Close it in every case. A newer format gives -ENOTSUP, here or from any function below. */
int store_open(struct store *store, const char *path, struct error *err);
void store_close(struct store *store);

/* Takes in what a collector has added to a directory. */
int store_refresh(struct store *store, struct error *err);

/* Reads the headers of its records, once. One that has been deleted has none. */
int segment_scan(struct store *store, struct segment *segment, struct error *err);

/* The size of its file; 0 if that is gone. */
uint64_t segment_bytes(const struct store *store, const struct segment *segment);

/* Fills stretch->info, unless every copy of it is damaged. */
int stretch_describe(struct store *store, struct stretch *stretch, struct error *err);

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

/* Extends sum, which may be zeroed. */
void block_span_add(struct block_span *sum, const struct block_span *more);
