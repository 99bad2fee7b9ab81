/* --format folded: "cgroup;comm;outermost;...;leaf WEIGHT", as flame graph tools read it. */
#include <inttypes.h>

#include "base/escape.h"
#include "profile/formats.h"

static void put_step(FILE *file, struct call_step step)
{
	char *text = escape_controls(step.name);

	/* The format has no escapes. */
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	fprintf(file, "%s%s", text, step.kernel ? "_[k]" : "");
	free(text);
}

void render_profile_folded(FILE *file, const struct profile *profile)
{
	struct call_paths paths = call_paths_of_profile(profile);
	struct weight sum = { 0 };

	vec_each(path, &paths) {
		weight_add(&sum, path->stack->weight);
		if (path + 1 < paths.at + paths.len && call_path_compare(path, path + 1) == 0)
			continue;
		for (size_t level = 0; level < path->len; level++) {
			fputs(level ? ";" : "", file);
			put_step(file, call_path_step(path, level));
		}
		fprintf(file, " %" PRIu64 "\n", profile->fixed_period ? sum.samples : sum.period);
		sum = (struct weight){ 0 };
	}
	call_paths_free(&paths);
}
