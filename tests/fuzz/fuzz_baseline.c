/* A saved profile, as folded stacks or as pprof, and then the rows that compare with it. */
#include <assert.h>

#include "fuzz/fuzz.h"
#include "profile/baseline.h"
#include "profile/entries.h"

static void compare(const struct baseline *baseline)
{
	const struct entries_request request = { .keys[SORT_SYMBOL] = true, .by_change = true };
	struct cgroup_tree *tree = cgroup_tree_new(1);
	struct profile profile = { 0 };
	struct sections sections;
	uint64_t selves = 0;

	profile_init(&profile, 1 << 20);
	baseline_add_to(baseline, &profile, tree->root);
	sections = entries_build(&profile, &request);
	vec_each(entry, &sections.at[0].entries)
		selves += (*entry)->self.baseline;
	assert(selves && selves == profile.total.baseline);
	sections_free(&sections);
	profile_free(&profile);
	cgroup_tree_free(tree);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct baseline baseline = { 0 };
	char *copy = xcalloc(size + 1, 1);
	struct error err;

	if (size)
		memcpy(copy, data, size);
	if (!baseline_parse(&baseline, copy, size, &err))
		compare(&baseline);
	baseline_free(&baseline);
	free(copy);
	return 0;
}
