/*
 * Keeps a long query's tally small under churn. Once it has very many removed subtrees, all but the
 * heaviest are summed into a stand-in below their parent, so no ancestor's counts change.
 */
#pragma once

#include "select/selection.h"
#include "tally/tally.h"

#define STAND_IN_NAME "[short-lived]"

/* Up to the first, nothing is folded while there is room. After that, the second stay. */
enum { FOLD_ABOVE = 10000, FOLD_KEEPS = 2000 };

/* A subtree counts once for each so many of its cgroups, which are about a pod's. */
enum { FOLD_UNIT = 4 };

struct stand_in;

/* Start with the tree. The next three may be set; pointers are borrowed. */
struct folder {
	struct cgroup_tree *tree;
	const struct selection *selection; /* what it has chosen is never folded */
	bool grouped;
	enum label group_by; /* each value of it gets a stand-in of its own, while there are few */

	struct stand_in *stand_ins;
};

/* If more than `above` subtrees were removed before this time. Returns whether it folded any. */
bool fold_removed(struct folder *folder, struct tally *tally, uint64_t before_ns, size_t above);

/* In proportion to the memory that folding may save. */
size_t fold_size(const struct tally *tally);
void folder_free(struct folder *folder);
