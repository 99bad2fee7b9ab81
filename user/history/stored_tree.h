/*
 * The cgroups of a store, read as they are needed. Ids repeat after a reboot, so each is looked up
 * within its boot, and a path that is there in two boots is one cgroup. Removed cgroups that nobody
 * holds are let go as the reading moves on, and read again if it goes back.
 */
#pragma once

#include "history/sieve.h"

struct stored_id {
	uint64_t boot, id;
	struct stored_cgroup *stored;
	uint32_t crc; /* of its last entry, which need not be read again */
};

struct stored_cgroup {
	struct {
		struct cgroup *parent;
		uint64_t name_crc;
	} key;
	struct cgroup *cgroup;
	uint64_t boot;
	uint64_t born_ns;		/* of its first entry */
	uint64_t named_ns;		/* of its latest entry */
	const struct segment *named_in; /* the last that was read and has it */
	bool missed;			/* it is taken to be removed because a segment lacks it */
	bool has_name;			/* it is in by_name */
	size_t bytes;			/* of the store's room */
	UT_hash_handle hh;
};

/* Start with the first two members, which are borrowed. */
struct stored_tree {
	struct store *store;
	struct cgroup_tree *tree;

	/* The reader may set these. */
	struct selection *selection; /* borrowed; it sees each cgroup before that is let go */
	uint64_t since_ns;	     /* for the selection: the start of what is being summed */
	uint64_t present_ns;	     /* unless 0, those not named then or later are gone */
	struct sieve sieve; /* with its selection, `changes` follows only what concerns that */

	const struct segment *sieved; /* the one that the sieve has */
	uint64_t sieved_boot;
	size_t unsieved; /* how many more entries become cgroups, whatever the sieve says */
	VEC(struct stored_id *) ids;
	struct pointer_map by_id; /* those, by boot and id */
	struct pointer_map found; /* by id: the cgroups of found_boot that were looked up */
	uint64_t found_boot;
	struct stored_cgroup *by_name;
	VEC(struct stored_cgroup *) all;
	uint64_t changes; /* rises when a cgroup or a label is added */
	struct compressor compressor;
	uint64_t pruned_ns; /* those removed before this may have been let go */
	size_t kept, pass;  /* how many removed ones stayed then; how often it has gone back */
};

void stored_tree_free(struct stored_tree *tree);

/* Reads the names that a block needs. boot is any number that tells the boots apart. */
int stored_tree_read(struct stored_tree *tree, struct segment *segment, const struct record *block,
		     uint64_t boot, struct error *err);

/* NULL if it has not been named. */
struct cgroup *stored_tree_find(struct stored_tree *tree, uint64_t boot, uint64_t id);
