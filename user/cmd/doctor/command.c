/* cgperf doctor: what this host can do, and how to fix what it cannot. */
#include "cmd/commands.h"
#include "cmd/doctor/print.h"
#include "cmd/options.h"

enum { FORMAT_TABLE, FORMAT_JSON };

static const struct syntax syntax = {
	.name = "doctor",
	.help = "Check what this host can count, and show the fix beside each problem.\v"
		"Without privileges it checks what it can. It exits 0 if counting works, warnings "
		"or not, and 1 if it does not.",
	.groups = OPTIONS_HOST | OPTIONS_OUTPUT,
	.formats = (const char *const[]){ "table", "json", NULL },
};

static int print_checks(const struct options *options, const struct checks *checks,
			struct error *err)
{
	struct output output = { 0 };
	int ret = output_open(&output, options->output, stdout, err);

	if (ret)
		return ret;
	if (options->format == FORMAT_JSON)
		render_checks_json(&output, checks);
	else
		render_checks_table(&output, checks);
	return output_close(&output, err);
}

static int examine(const struct options *options, struct error *err)
{
	struct survey survey;
	struct checks checks;
	int ret = survey_take(&survey, &options->paths, err);

	if (ret == 0) {
		checks_judge(&checks, &survey);
		ret = print_checks(options, &checks, err) ?: !checks.can_count;
		checks_free(&checks);
	}
	survey_free(&survey);
	return ret;
}

int cmd_doctor(int argc, char **argv, struct error *err)
{
	struct options options = { 0 };
	int ret = options_parse(&options, &syntax, NULL, argc, argv, err);

	if (ret == 0)
		ret = examine(&options, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	options_free(&options);
	return ret;
}
