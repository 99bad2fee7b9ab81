/* What a collector sends, taken by a client, which then sums and names it as a report would. */
#include "count/rollup.h"
#include "fuzz/fuzz.h"
#include "history/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct cpuset odd_cpus = { { 0xaa } };
	struct mirror mirror = { .cpus = size % 2 ? &odd_cpus : NULL };
	struct reader stream = { data, data + size, false };
	struct error err;

	if (mirror_take(&mirror, &stream, NULL, &err) == 1) {
		struct tally *tally =
			tally_new(&mirror.columns, size % PLACE_KINDS, &mirror.topology);

		while (mirror_take(&mirror, &stream, tally, &err) == 1) {
			struct rollup rollup;

			rollup_build(&rollup, tally);
			total_each(total, &rollup)
				namer_labels(NULL, total->key.cgroup, 1);
			rollup_free(&rollup);
			tally_clear(tally);
			cgroup_tree_prune(mirror.tree, UINT64_MAX);
		}
		tally_free(tally);
	}
	mirror_free(&mirror);
	return 0;
}
