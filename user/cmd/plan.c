/* cgperf plan: how events would be grouped on counters, and why. */
#include "render/plan.h"
#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "counting/perf.h"
#include "counting/privilege.h"

enum { FORMAT_TABLE, FORMAT_JSON };

typedef struct {
	struct options shared;
	enum watchdog watchdog;
} option_owner;

static const struct option_spec own_options[] = {
	{ "nmi-watchdog", 0, "on|off", HELP_HOST,
	  "Whether it holds a counter (default: as it is here; on for another machine)",
	  AS_CHOICE(watchdog, WATCHDOG_ON, "on", "off") },
	{ 0 },
};

static const struct syntax syntax = {
	.name = "plan",
	.summary = "Show how events would be grouped on counters, and why. 'cgperf stat' runs the same plan.",
	.common = "event metrics topdown",
	.examples = {
		{ "Whether these events fit the counters at once", "cgperf plan -e cycles,instructions,branch-misses" },
		{ "The events behind two metrics", "cgperf plan -M ipc,llc_mpki" },
		{ "The plan for another machine", "cgperf plan -M TopdownL3 --sysfs ./other/sys --cpuid GenuineIntel-6-8F-8" },
	},
	.groups = OPTIONS_EVENTS | OPTIONS_MACHINE | OPTIONS_CPUS | OPTIONS_OUTPUT,
	.formats = (const char *const[]){ "table", "json", NULL },
	.own = own_options,
};

static int show(const struct plan *plan, const struct options *options, struct error *err)
{
	struct output output = { 0 };
	int ret = output_open(&output, options->output, stdout, err);

	if (ret)
		return ret;
	if (options->format == FORMAT_JSON) {
		render_plan_json(&output, plan);
	} else {
		vec_each(warning, &plan->warnings)
			log_warn("%s", *warning);
		render_plan_table(&output, plan);
	}
	return output_close(&output, err);
}

static int run(const struct options *options, enum watchdog watchdog, struct error *err)
{
	struct topology topology = { 0 };
	struct plan_target target = { .paths = &options->paths,
				      .topology = &topology,
				      .cpus = options->has_cpus ? &options->cpus : NULL,
				      .watchdog = watchdog };
	struct plan plan = { 0 };
	int ret = topology_load(&topology, options->paths.sysfs, err);

	if (!options->other_machine && !privileges_read().perf_errno)
		target.trial = perf_trial;
	ret = ret ?: plan_build(&plan, &options->plan, &target, err);
	ret = ret ?: show(&plan, options, err);
	plan_free(&plan);
	topology_free(&topology);
	return ret;
}

int cmd_plan(int argc, char **argv, struct error *err)
{
	option_owner own = { options_defaults(), WATCHDOG_READ };
	int ret = options_parse(&own.shared, &syntax, argc, argv, err)
			  ?: run(&own.shared, own.watchdog, err);

	options_free(&own.shared);
	return ret == OPTIONS_DONE ? 0 : ret;
}
