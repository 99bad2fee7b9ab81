/*
 * A tally as a block, and back. The head of a block lists its parts. Each part has the cells of a
 * range of cgroup ids, so that a query for a few cgroups reads little.
 */
#pragma once

#include "history/stretch.h"
#include "history/table.h"
#include "tally/tally.h"

/* A part ends when it has this many. Sums are written seldom, and read by the thousand. */
enum { PART_CGROUPS = 128, SUM_PART_CGROUPS = 24 };

struct part {
	uint64_t first_id, last_id;
	uint32_t offset, len, crc; /* offset is from the start of the block's body */
};

struct parts {
	struct part *at;
	size_t len, cap;
};

/* Start with a zeroed one, which can write many blocks. */
struct block_writer {
	struct table_coder coder;
	struct bytes index, body, table;
	uint64_t last_id;
	bool writes_sums;
};

/* Sorts the cells. Their ids are not below those added before. */
void block_add_cells(struct block_writer *writer, const struct tally *tally,
		     struct cell_list *cells);

/* Adds the block to the batch, with the CPUs of tally. */
void block_finish(struct block_writer *writer, const struct tally *tally,
		  const struct block_span *span, struct batch *batch);

/* Both of those, for all of a tally's cells. */
void block_put(struct block_writer *writer, const struct tally *tally,
	       const struct block_span *span, struct batch *batch);
void block_writer_free(struct block_writer *writer);

/* Where the counts of a stretch's blocks go. Pointers are borrowed. */
struct block_target {
	const struct stretch_info *stretch;
	struct tally *tally;  /* its topology has every CPU of the stretch */
	const int *column_of; /* for each of the stretch's columns, the tally's or -1; NULL if the
				 same */
	const bool *counted; /* for each of the tally's, whether the stretch has it; NULL for all */
	const struct cpuset *cpus; /* only these are summed; NULL for all */
	uint64_t level_offset_ns;  /* added to the time at which a level was read */
	reason_set unwanted;	   /* causes with these reasons are not needed */
	bool without_names;	   /* nor the cgroups of the others, nor the lengths of waits */

	/* NULL for an id that has no name. Such a cell goes to `unnamed`, and is counted here. */
	struct cgroup *(*find)(void *context, uint64_t id);
	bool (*wants)(void *context, uint64_t id); /* may be NULL, for all */
	void *context;
	struct cgroup *unnamed;
	size_t unnamed_cells;

	size_t *room; /* bytes that the tally may still take */
};

/* Nothing that is read is trusted. These return false if it is malformed. */
bool block_get_parts(const struct bytes *head, const struct record *record, struct parts *parts);

/* Adds the CPUs that counted and failed. */
bool block_add_cpus(const struct bytes *head, const struct block_target *target);

/* Returns 0, -EBADMSG, or -E2BIG if there is no room. */
int part_add(struct table_coder *coder, struct reader part, struct block_target *target);
