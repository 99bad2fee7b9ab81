/* cgperf stat: its own options, and which of them go together. */
#include "cmd/commands.h"
#include "cmd/stat/run.h"

enum { KEY_METRIC_ONLY = OPTION_KEY_OWN };
enum { MOST_RUNS = 100000 };

static const char *const formats[] = { "table", "json", "csv", NULL };
static stat_renderer *const renderers[] = { render_stat_table, render_stat_json, render_stat_csv };

static const struct argp_option own_options[] = {
	{ "repeat", 'r', "N", 0, "Count N times, and give the mean and its spread", 0 },
	{ "field-separator", 'x', "SEP", 0, "perf's CSV layout, with SEP between fields", 0 },
	{ "json-output", 'j', NULL, 0, "perf's JSON layout", 0 },
	{ "metric-only", KEY_METRIC_ONLY, NULL, 0, "Show the metrics, and not the events", 0 },
	{ 0 },
};

static int choose_perf_format(struct stat_job *job, stat_renderer *render, struct error *err)
{
	if (job->render && job->render != render)
		return error_usage(err, "choose either -x or -j");
	job->render = render;
	return 0;
}

static int parse_own(void *own, int key, const char *arg, struct error *err)
{
	struct stat_job *job = own;
	uint64_t runs = 0;
	int ret;

	switch (key) {
	case 'r':
		ret = option_number("-r", arg, 1, MOST_RUNS, &runs, err);
		job->runs = runs;
		return ret;
	case 'x':
		if (!*arg || strpbrk(arg, "\"\r\n"))
			return error_usage(err, "-x takes a separator such as ',' or ';'");
		job->style.separator = strcmp(arg, "\\t") == 0 ? "\t" : arg;
		return choose_perf_format(job, render_perf_csv, err);
	case 'j':
		return choose_perf_format(job, render_perf_json, err);
	default:
		job->style.metrics_only = true;
		return 0;
	}
}

static const struct syntax syntax = {
	.name = "stat",
	.arguments = "[[--] COMMAND [ARG...]]",
	.help = "Count events for every cgroup, until Ctrl-C or for a given time.\v"
		"A COMMAND runs in a cgroup of its own, and that is what is counted. With -a or a "
		"selection, it only sets the duration.",
	.runs_command = true,
	.groups = OPTIONS_EVENTS | OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT |
		  OPTIONS_GROUP_BY | OPTIONS_SHAPE | OPTIONS_PLACES | OPTIONS_CPUS |
		  OPTIONS_READING | OPTIONS_INTERVAL | OPTIONS_DURATION | OPTIONS_OUTPUT |
		  OPTIONS_FROM | OPTIONS_BASELINE | OPTIONS_TASKS | OPTIONS_PIDS,
	.formats = formats,
	.own = own_options,
	.parse_own = parse_own,
};

/* With no events named, the view also says whether a cgroup is held back. */
static void add_cgroup_figures(struct plan_request *plan)
{
	static const char *const events[] = { "memory-usage", "io-read-bytes", "io-write-bytes" };
	static const char *const metrics[] = { "cpu_limit_used", "throttled", "cpu_pressure",
					       "memory_limit_used" };

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		strings_add(&plan->optional_events, events[i]);
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		strings_add(&plan->optional_metrics, metrics[i]);
}

static int run(struct stat_job *job, struct options *options, struct error *err)
{
	int ret = stat_job_prepare(job, options, err);

	if (ret)
		return ret;
	if (!job->render && !job->style.one_command && !options->listed.len &&
	    options->places == PLACE_ALL && plan_request_wants_defaults(&options->plan))
		add_cgroup_figures(&options->plan);
	if (job->render)
		options->shape.as_listed = true;
	else
		job->render = renderers[options->format];
	return stat_run(job, err);
}

int cmd_stat(int argc, char **argv, struct error *err)
{
	struct stat_job job = { 0 };
	struct options options;
	int ret = options_parse(&options, &syntax, &job, argc, argv, err);

	if (!ret)
		ret = run(&job, &options, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	options_free(&options);
	return ret;
}
