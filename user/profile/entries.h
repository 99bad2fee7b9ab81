/* Self and children: the rows of a profile. */
#pragma once

#include "profile/calltree.h"

enum sort_key { SORT_CGROUP, SORT_COMM, SORT_DSO, SORT_SYMBOL, SORT_KEY_COUNT };
enum tree_kind { TREE_NONE, TREE_CALLERS, TREE_CALLEES };

struct entries_request {
	bool keys[SORT_KEY_COUNT]; /* what tells rows apart */
	bool no_children;	   /* only leaves make rows, in order of self */
	enum tree_kind tree;
	double min_percent; /* of the section; applies to the branches of trees too */
	uint64_t limit;	    /* rows in a section; 0 for all */
};

struct entry {
	const char *comm, *dso, *symbol; /* NULL unless it is a key */
	struct weight self, children;
	uint16_t position;	  /* the fewest frames that were ever seen above it */
	struct call_tree *tree;	  /* only if one was asked for and the entry is shown */
	const struct stack *last; /* the latest stack that was credited to it */
	UT_hash_handle hh;
};

/* What percentages are relative to. */
struct section {
	const struct cgroup *cgroup; /* NULL unless that is a key */
	struct weight total;
	uint64_t truncated;	     /* samples */
	VEC(struct entry *) entries; /* in order; a caller comes before a callee of equal weight */
	size_t shown;		     /* the first so many are rows */
	size_t hidden;		     /* rows that min_percent and limit took away */
};

struct sections {
	struct section *at; /* the heaviest first */
	size_t len, cap;
};

/* The profile is sealed and named, and outlives the result. */
struct sections entries_build(const struct profile *profile, const struct entries_request *request);
void sections_free(struct sections *sections);
