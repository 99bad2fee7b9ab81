/* Self and children: the rows of a profile. */
#pragma once

#include "profile/calltree.h"

enum sort_key { SORT_CGROUP, SORT_COMM, SORT_DSO, SORT_SYMBOL, SORT_KEY_COUNT };
enum tree_kind { TREE_NONE, TREE_CALLERS, TREE_CALLEES };

enum { SECTION_HOTTEST = 5 };

struct entries_request {
	bool keys[SORT_KEY_COUNT]; /* what tells rows apart */
	bool no_children;	   /* only leaves make rows, in order of self */
	bool by_change;		   /* in order of the change from the baseline */
	enum tree_kind tree;
	double min_percent; /* of the section; applies to the branches of trees too */
	uint64_t limit;	    /* rows in a section; 0 for all */
};

struct entry {
	const char *comm, *dso, *symbol; /* NULL unless it is a key */
	struct weight self, children;
	double change;	   /* how far its self moved from the baseline, or else its children */
	uint16_t position; /* the frames above it in `heaviest` */
	const struct stack *heaviest; /* of those that it is in */
	const struct stack *last;     /* the latest stack that was credited to it */
	UT_hash_handle hh;
};

/* What percentages are relative to. */
struct section {
	struct stack *const *stacks;
	size_t stack_count;
	const struct cgroup *cgroup; /* NULL unless that is a key */
	struct weight total;
	uint64_t truncated;	     /* samples */
	VEC(struct entry *) entries; /* in order; a caller comes before a callee of equal weight */
	size_t shown;		     /* the first so many are rows */
	size_t hidden;		     /* rows that min_percent and limit took away */
	const struct entry *hottest[SECTION_HOTTEST]; /* by self; the rest are NULL */
};

struct sections {
	struct section *at; /* the heaviest first */
	size_t len, cap;
	VEC(struct stack *) stacks;
};

/* The profile is sealed and named, and outlives the result. */
struct sections entries_build(const struct profile *profile, const struct entries_request *request);
void sections_free(struct sections *sections);

/* The callers or callees of a row, the heaviest first. The caller frees the tree. */
struct call_node entry_tree(const struct section *section, const struct entry *entry,
			    const struct entries_request *request);
