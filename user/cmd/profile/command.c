/* cgperf profile: sampled call chains, self and children. */
#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/profile/run.h"
#include "render/profile.h"

enum { MODULE_WARNINGS_MAX = 5 };

/* With fewer samples, or a smaller share, start-up code alone could explain shallow stacks. */
enum { SHALLOW_SAMPLES_MIN = 5, SHALLOW_PERCENT_MIN = 25 };

static void render(const struct output *output, const struct profile *profile,
		   const struct profile_options *options)
{
	struct sections sections = { 0 };
	struct call_tree tree = { 0 };

	switch (options->format) {
	case PROFILE_TABLE:
		sections = entries_build(profile, &options->rows);
		render_profile_table(output, profile, &sections, &options->rows);
		break;
	case PROFILE_JSON:
		sections = entries_build(profile, &options->rows);
		render_profile_json(output->file, profile, &sections, &options->rows);
		break;
	case PROFILE_FOLDED:
		call_tree_of_profile(&tree, profile);
		render_profile_folded(output->file, profile, &tree);
		break;
	case PROFILE_SVG:
		call_tree_of_profile(&tree, profile);
		render_profile_svg(output->file, profile, &tree);
		break;
	case PROFILE_PPROF:
		render_profile_pprof(output->file, profile);
		break;
	}
	sections_free(&sections);
	call_tree_free(&tree);
}

static int by_samples(const void *left, const void *right)
{
	const struct module *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->samples < b->samples) - (a->samples > b->samples);
}

static void warn_of_missing_symbols(const struct profile *profile)
{
	VEC(struct module *) failed = { 0 };
	size_t shown = 0;

	vec_each(module, &profile->table.modules)
		if ((*module)->problem && (*module)->samples)
			vec_push(&failed, *module);
	vec_sort(&failed, by_samples);
	for (; shown < failed.len && (shown < MODULE_WARNINGS_MAX || log_is_verbose()); shown++)
		log_warn("no symbols for %s (%" PRIu64 " samples): %s", failed.at[shown]->path,
			 failed.at[shown]->samples, failed.at[shown]->problem);
	if (shown < failed.len)
		log_warn("no symbols for %zu more files; -v lists them", failed.len - shown);
	vec_free(&failed);
}

static void warn_of_gaps(const struct profile *profile, const struct profile_options *options)
{
	uint64_t samples = profile->total.samples;

	if (profile->lost)
		log_warn("%" PRIu64 " samples were lost, as they came faster than they could be "
			 "read; lower -F or raise -c",
			 profile->lost);
	if (profile->throttles)
		log_warn("the kernel paused sampling %" PRIu64 " times, so the totals are too low; "
			 "lower -F or raise -c",
			 profile->throttles);
	if (profile->truncated)
		log_warn("%" PRIu64 " of %" PRIu64
			 " stacks are truncated, so outer callers get too "
			 "little; %s",
			 profile->truncated, samples,
			 options->stack_size ? "if they are deep, try --call-graph dwarf,65528"
					     : "raise the sysctl kernel.perf_event_max_stack");
	if (profile->shallow >= SHALLOW_SAMPLES_MIN &&
	    100 * profile->shallow >= SHALLOW_PERCENT_MIN * samples)
		log_warn("%" PRIu64 " of %" PRIu64 " stacks look cut short, as in programs built "
			 "without frame pointers; try --call-graph dwarf",
			 profile->shallow, samples);
}

static int run_and_report(struct profile_run *run, struct output *output, struct error *err)
{
	const struct profile_options *options = run->options;
	const struct options *shared = &options->shared;
	int ret = output_open(output, shared->output, shared->arguments[0] ? stderr : stdout, err);
	size_t unmatched = 0;

	if (!ret && output->width && options->format == PROFILE_PPROF)
		ret = error_usage(err, "pprof's format is binary; name a file with -o");
	ret = ret ?: profile_run_sample(run, err);
	if (ret)
		return ret;
	render(output, &run->profile, options);
	ret = output_flush(output, err);
	if (run->scope.selection)
		unmatched = selection_warn_unmatched(run->scope.selection);
	if (!run->profile.total.samples && !unmatched)
		log_warn(
			"no samples of %s: little or nothing ran; sample for longer, or more often",
			run->profile.event);
	warn_of_missing_symbols(&run->profile);
	warn_of_gaps(&run->profile, options);
	return ret;
}

int cmd_profile(int argc, char **argv, struct error *err)
{
	struct profile_options options;
	struct profile_run run = { 0 };
	struct output output = { 0 };
	struct error later;
	int ret = profile_options_parse(&options, argc, argv, err), closed, status;

	ret = ret ?: profile_run_open(&run, &options, err);
	ret = ret ?: run_and_report(&run, &output, err);
	closed = output_close(&output, ret ? &later : err);
	status = run.workload.status;
	profile_run_close(&run);
	profile_options_free(&options);
	ret = ret ?: closed;
	/* A reader that has seen enough, as head does, is no failure. */
	if (ret >= 0 || ret == -EPIPE)
		return status;
	if (status != EXIT_CANNOT_RUN && status != EXIT_NOT_FOUND)
		return ret;
	log_info("%s", err->text);
	return status;
}
