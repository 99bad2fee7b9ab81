/* cgperf doctor: what this host can do, and how to fix what it cannot. */
#include "cmd/commands.h"
#include "cmd/options.h"
#include "doctor/print.h"

enum { FORMAT_TABLE, FORMAT_JSON };

typedef struct {
	struct options shared;
	bool verify;
} option_owner;

static const struct option_spec own_options[] = {
	{ "verify", 0, NULL, HELP_OTHER,
	  "Count short workloads both with cgperf and with the kernel's per-cgroup events, and "
	  "compare",
	  AS_SWITCH(verify, true) },
	{ 0 },
};

static const struct syntax syntax = {
	.name = "doctor",
	.summary = "Check what this host can count, and show the fix beside each problem.",
	.notes = "Without privileges it checks what it can. It exits 0 if counting works, warnings or not, and 1 if it does not or --verify finds a disagreement.",
	.common = "verify format",
	.examples = {
		{ "What works on this host", "cgperf doctor" },
		{ "Compare cgperf's counts with the kernel's", "cgperf doctor --verify" },
		{ "A report to attach to a bug", "cgperf doctor --format json -o doctor.json" },
	},
	.groups = OPTIONS_HOST | OPTIONS_OUTPUT,
	.formats = (const char *const[]){ "table", "json", NULL },
	.own = own_options,
};

static int print_checks(const struct options *options, const struct checks *checks,
			const struct verification *verification, struct error *err)
{
	struct output output = { 0 };
	int ret = output_open(&output, options->output, stdout, err);

	if (ret)
		return ret;
	if (options->format == FORMAT_JSON)
		render_checks_json(&output, checks, verification);
	else
		render_checks_table(&output, checks, verification);
	return output_close(&output, err);
}

/* The checks are shown even if it cannot verify, as they may say why. */
static int verify_and_print(const struct options *options, const struct survey *survey,
			    const struct checks *checks, struct error *err)
{
	struct verification result;
	int failure = verify(&result, survey, &options->paths, err);
	int ret = print_checks(options, checks, failure ? NULL : &result, err) ?: failure;

	ret = ret ?: comparisons_count(&result.comparisons, VERDICT_FAIL) > 0;
	verification_free(&result);
	return ret;
}

static int examine(const struct options *options, bool with_verify, struct error *err)
{
	struct survey survey;
	struct checks checks;
	int ret = survey_take(&survey, &options->paths, err);

	if (ret == 0) {
		checks_judge(&checks, &survey);
		if (with_verify && checks.can_count)
			ret = verify_and_print(options, &survey, &checks, err);
		else
			ret = print_checks(options, &checks, NULL, err) ?: !checks.can_count;
		checks_free(&checks);
	}
	survey_free(&survey);
	return ret;
}

int cmd_doctor(int argc, char **argv, struct error *err)
{
	option_owner own = { .shared = options_defaults() };
	int ret = options_parse(&own.shared, &syntax, argc, argv, err);

	if (!ret)
		ret = examine(&own.shared, own.verify, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	options_free(&own.shared);
	return ret;
}
