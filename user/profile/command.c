/* cgperf profile: sampled call chains, self and children. */
#include <errno.h>

#include "base/log.h"
#include "cmd/command_word.h"
#include "cmd/commands.h"
#include "profile/baseline.h"
#include "profile/formats.h"
#include "profile/run.h"
#include "profile/warnings.h"

static void render(const struct output *output, const struct profile *profile,
		   const struct profile_options *options)
{
	struct sections sections = { 0 };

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
		render_profile_folded(output->file, profile);
		break;
	case PROFILE_SVG:
		render_profile_svg(output->file, profile);
		break;
	case PROFILE_PPROF:
		render_profile_pprof(output->file, profile);
		break;
	}
	sections_free(&sections);
}

static bool is_cpu_time(const char *event)
{
	return strcmp(event, "cpu") == 0 || strcmp(event, "cpu-clock") == 0 ||
	       strcmp(event, "task-clock") == 0;
}

static void compare(struct profile_run *run, const struct baseline *baseline)
{
	struct profile *profile = &run->profile;

	/* With nothing on one side, every share would seem to have fallen to 0. */
	if (!run->options->baseline || !profile->total.period)
		return;
	if (baseline->event && strcmp(baseline->event, profile->event) != 0 &&
	    !(is_cpu_time(baseline->event) && is_cpu_time(profile->event)))
		log_warn("the baseline is a profile of %s, and this is one of %s", baseline->event,
			 profile->event);
	profile->baseline = run->options->baseline;
	baseline_add_to(baseline, profile, run->scope.tree->root);
}

static void report_hidden(const struct profile *profile, struct weight hidden, bool quiet)
{
	char *amount = profile_amount(profile, hidden);

	if (hidden.samples && !quiet)
		log_info("hidden as asked: %s%s", amount,
			 profile->off_cpu ? ", summed over threads" : "");
	free(amount);
}

static int run_and_report(struct profile_run *run, const struct baseline *baseline,
			  struct output *output, struct error *err)
{
	const struct profile_options *options = run->options;
	const struct options *shared = &options->shared;
	int ret = output_open_private(output, shared->output,
				      shared->arguments[0] ? stderr : stdout, err);
	struct weight hidden;
	size_t unmatched = 0;

	if (!ret && output->width && options->format == PROFILE_PPROF)
		ret = error_usage(err, "pprof's format is binary; name a file with -o");
	ret = ret ?: profile_run_sample(run, err);
	if (ret)
		return ret;
	compare(run, baseline);
	hidden = profile_hide(&run->profile, &options->hidden);
	render(output, &run->profile, options);
	ret = output_flush(output, err);
	if (run->scope.selection)
		unmatched = selection_warn_unmatched(run->scope.selection);
	report_hidden(&run->profile, hidden, shared->quiet);
	if (!run->profile.total.samples && !unmatched && !hidden.samples)
		profile_warn_of_nothing(&run->profile);
	profile_warn(&run->profile, options);
	return ret;
}

static int profile_as_asked(const struct profile_options *options, struct error *err)
{
	struct profile_run run = { 0 };
	struct baseline baseline = { 0 };
	struct output output = { 0 };
	struct error later;
	int ret = options->baseline ? baseline_load(&baseline, options->baseline, err) : 0;
	int closed, status;

	ret = ret ?: profile_run_open(&run, options, err);
	if (!ret && !options->dry_run)
		ret = run_and_report(&run, &baseline, &output, err);
	closed = output_close(&output, ret ? &later : err);
	status = run.workload.status;
	profile_run_close(&run);
	baseline_free(&baseline);
	ret = ret ?: closed;
	/* A reader that has seen enough, as head does, is no failure. */
	if (ret >= 0 || ret == -EPIPE)
		return status;
	if (status != EXIT_CANNOT_RUN && status != EXIT_NOT_FOUND)
		return ret;
	log_info("%s", err->text);
	return status;
}

int cmd_profile(int argc, char **argv, struct error *err)
{
	struct profile_options options;
	int ret = profile_options_parse(&options, argc, argv, err);

	if (!ret && !options.dry_run)
		ret = command_word_check(options.shared.arguments[0]);
	if (!ret)
		ret = profile_as_asked(&options, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	profile_options_free(&options);
	return ret;
}
