/* Records of names: where each cgroup is in the tree, its labels, and when it was removed. */
#pragma once

#include <limits.h>

#include "cgroup/tree.h"
#include "history/compress.h"
#include "history/store.h"

/* No path has room for more levels. */
enum { NAMES_DEPTH_MAX = PATH_MAX / 2 };

/* Tasks that are dying still count for a few seconds after their cgroup is removed. */
#define AFTERLIFE_NS (10 * NS_PER_SEC)

/* No cgroup that was removed before this has counts in the block, or in a later one. */
static inline uint64_t names_needed_from(const struct segment *segment, const struct record *block)
{
	uint64_t slack_ns = AFTERLIFE_NS + segment->stretch->info->interval_ns;

	return block->span.start_ns > slack_ns ? block->span.start_ns - slack_ns : 0;
}

/* A container's name can be learnt a little after its first counts. */
#define LOOK_AHEAD_NS (5 * NS_PER_SEC)

/* Both records are of one segment. */
static inline bool names_may_concern(const struct record *names, const struct record *block)
{
	return names <= block || names->span.start_ns <= block->span.end_ns + LOOK_AHEAD_NS;
}

/* Gathers entries into records of a bounded size. Start with the first three members. */
struct names_writer {
	struct compressor *compressor;
	struct batch *batch;
	const struct block_span *span; /* of the block that follows them */
	struct bytes entries, entry;
};

/* The readers point into the record's plain bytes. */
struct name_entry {
	uint64_t id, parent_id; /* parent_id is 0 for the root, [idle], [lost] and [uncore] */
	uint64_t removed_ns;	/* a wall time, or 0 */
	struct reader whole;	/* the entry as it is stored */
	struct reader fields;	/* for the functions at the end */
};

/* The cgroup has labels, and comes after its parent. */
void names_put(struct names_writer *writer, const struct cgroup *cgroup, uint64_t wall_offset_ns);

/* For one that the segment has named, and of which only its removal is news. */
void names_put_removal(struct names_writer *writer, const struct cgroup *cgroup,
		       uint64_t wall_offset_ns);
void names_copy(struct names_writer *writer, const struct name_entry *entry);

/* Adds what is left to the batch, and frees the writer's buffers. */
void names_finish(struct names_writer *writer);

/* Returns a record's entries, which are in plain. A damaged one has none, and is marked. */
struct reader names_read(struct store *store, struct segment *segment, struct record *record,
			 struct compressor *compressor, struct bytes *plain);

/* Returns false at the end of plain, which has then failed if it was malformed. */
bool names_next(struct reader *plain, struct name_entry *entry);

/* Whether names_put_removal() wrote it. */
bool name_entry_is_removal(const struct name_entry *entry);

/* Returns its name or "", and sets the values of zeroed labels. All of them point into scratch. */
const char *name_entry_peek(const struct name_entry *entry, struct bytes *scratch,
			    struct labels *labels);

/* NULL if it has none that a cgroup could have. The caller frees it. */
char *name_entry_name(const struct name_entry *entry);

/* Adds the entry's title and labels. */
void name_entry_labels(const struct name_entry *entry, struct labels *labels);
