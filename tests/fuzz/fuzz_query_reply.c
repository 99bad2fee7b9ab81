/* What a collector sends, taken by a client, which then sums and names it as a report would. */
#include "count/rollup.h"
#include "fuzz/fuzz.h"
#include "history/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct cpuset odd_cpus = { { 0xaa } };
	struct decoder decoder = { .cpus = size % 2 ? &odd_cpus : NULL };
	struct reader stream = { data, data + size, false };
	struct error err;

	if (decoder_take(&decoder, &stream, NULL, &err) == 1) {
		struct tally *tally =
			tally_new(&decoder.columns, size % PLACE_KINDS, &decoder.topology);

		while (decoder_take(&decoder, &stream, tally, &err) == 1) {
			struct rollup rollup;

			rollup_build(&rollup, tally);
			total_each(total, &rollup)
				namer_labels(NULL, total->key.cgroup, 1);
			rollup_free(&rollup);
			tally_clear(tally);
			cgroup_tree_prune(decoder.tree, UINT64_MAX);
		}
		tally_free(tally);
	}
	decoder_free(&decoder);
	return 0;
}
