/* cgperf stat: its own options, and which of them go together. */
#include <fcntl.h>
#include <limits.h>

#include "cmd/command_word.h"
#include "cmd/commands.h"
#include "cmd/stat/run.h"

enum {
	KEY_METRIC_ONLY = OPTION_KEY_OWN,
	KEY_SUMMARY,
	KEY_NO_CSV_SUMMARY,
	KEY_INTERVAL_CLEAR,
	KEY_APPEND,
	KEY_LOG_FD,
	KEY_NO_BIG_NUM,
	KEY_TABLE,
	KEY_PRE,
	KEY_POST,
};
enum { MOST_RUNS = 100000 };

static const char *const formats[] = { "table", "json", "csv", NULL };
static stat_renderer *const renderers[] = { render_stat_table, render_stat_json, render_stat_csv };

static const struct argp_option own_options[] = {
	{ "detailed", 'd', NULL, 0, "Add cache events; -dd adds TLBs, and -ddd prefetches",
	  HELP_EVENTS },
	{ "null", 'n', NULL, 0, "Count no events, and only time the command", HELP_EVENTS },
	{ "repeat", 'r', "N", 0,
	  "Count N times, and give the mean and its spread; 0 is until Ctrl-C", HELP_RUNS },
	{ "table", KEY_TABLE, NULL, 0, "With -r, list the time of each run", HELP_RUNS },
	{ "pre", KEY_PRE, "COMMAND", 0, "Run this shell command before each run, uncounted",
	  HELP_RUNS },
	{ "post", KEY_POST, "COMMAND", 0, "Run this shell command after each run, uncounted",
	  HELP_RUNS },
	{ "sync", 'S', NULL, 0, "Write dirty data to disk before each run", HELP_RUNS },
	{ "field-separator", 'x', "SEP", 0, "perf's CSV layout, with SEP between fields",
	  HELP_OUTPUT },
	{ "json-output", 'j', NULL, 0, "perf's JSON layout", HELP_OUTPUT },
	{ "metric-only", KEY_METRIC_ONLY, NULL, 0, "Show the metrics, and not the events",
	  HELP_OUTPUT },
	{ "summary", KEY_SUMMARY, NULL, 0, "With -I, end with the sum of all intervals",
	  HELP_OUTPUT },
	{ "no-csv-summary", KEY_NO_CSV_SUMMARY, NULL, 0,
	  "With -x, leave 'summary' out of the sum's lines", HELP_OUTPUT },
	{ "interval-clear", KEY_INTERVAL_CLEAR, NULL, 0,
	  "With -I, clear the terminal before each report", HELP_OUTPUT },
	{ "append", KEY_APPEND, NULL, 0, "With -o, add to the end of the file", HELP_OUTPUT },
	{ "log-fd", KEY_LOG_FD, "FD", 0, "Write the report to this file descriptor", HELP_OUTPUT },
	{ "big-num", 'B', NULL, 0, "Put commas in a command's counts: 1,234,567", HELP_OUTPUT },
	{ "no-big-num", KEY_NO_BIG_NUM, NULL, OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

struct stat_options {
	struct stat_job job;
	size_t detail; /* how many times -d was given */
	bool null;
};

static int choose_perf_format(struct stat_job *job, stat_renderer *render, struct error *err)
{
	if (job->render && job->render != render)
		return error_usage(err, "choose either -x or -j");
	job->render = render;
	return 0;
}

static void set_flag(struct stat_options *own, int key)
{
	struct stat_job *job = &own->job;

	own->detail += key == 'd';
	own->null |= key == 'n';
	job->hooks.sync |= key == 'S';
	job->lists_runs |= key == KEY_TABLE;
	job->summary |= key == KEY_SUMMARY;
	job->clears |= key == KEY_INTERVAL_CLEAR;
	job->appends |= key == KEY_APPEND;
	job->style.metrics_only |= key == KEY_METRIC_ONLY;
	job->style.unmarked_summary |= key == KEY_NO_CSV_SUMMARY;
	if (key == 'B' || key == KEY_NO_BIG_NUM)
		job->style.grouped_digits = key == 'B';
}

/* It is checked now, before a descriptor of our own can take its number. */
static int parse_log_fd(struct stat_job *job, const char *arg, struct error *err)
{
	uint64_t fd = 0;
	int ret = option_number("--log-fd", arg, 1, INT_MAX, &fd, err);

	job->log_fd = (int)fd;
	if (!ret && fcntl(job->log_fd, F_GETFD) < 0)
		return error_usage(err,
				   "descriptor %d is not open; open it in the shell, as in %d>FILE",
				   job->log_fd, job->log_fd);
	return ret;
}

static int parse_own(void *own, int key, const char *arg, struct error *err)
{
	struct stat_job *job = &((struct stat_options *)own)->job;
	uint64_t runs = 0;
	int ret;

	switch (key) {
	case 'r':
		ret = option_number("-r", arg, 0, MOST_RUNS, &runs, err);
		job->runs = runs ?: UINT_MAX;
		return ret;
	case 'x':
		if (!*arg || strpbrk(arg, "\"\r\n"))
			return error_usage(err, "-x takes a separator such as ',' or ';'");
		job->style.separator = strcmp(arg, "\\t") == 0 ? "\t" : arg;
		return choose_perf_format(job, render_perf_csv, err);
	case 'j':
		return choose_perf_format(job, render_perf_json, err);
	case KEY_LOG_FD:
		return parse_log_fd(job, arg, err);
	case KEY_PRE:
		job->hooks.pre = arg;
		return 0;
	case KEY_POST:
		job->hooks.post = arg;
		return 0;
	default:
		set_flag(own, key);
		return 0;
	}
}

static const struct syntax syntax = {
	.name = "stat",
	.arguments = "[[--] COMMAND [ARG...]]",
	.summary = "Count events for every cgroup, until Ctrl-C or for a given time.",
	.notes = "A COMMAND runs in a cgroup of its own, and that is what is counted. With -a or a selection, it only sets the duration. perf stat's other options work too, or say what to use instead.",
	.common = "event metrics container cgroup duration interval last group-by per-process format",
	.examples = {
		{ "The busiest cgroups over three seconds", "cgperf stat --duration 3s --limit 20" },
		{ "One container's processes, every second", "cgperf stat --container api --per-process -I 1000" },
		{ "A command, as perf stat counts it", "cgperf stat -e page-faults,context-switches -- make" },
	},
	.runs_command = true,
	.groups = OPTIONS_EVENTS | OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT |
		  OPTIONS_GROUP_BY | OPTIONS_SHAPE | OPTIONS_PLACES | OPTIONS_CPUS |
		  OPTIONS_READING | OPTIONS_INTERVAL | OPTIONS_DURATION | OPTIONS_OUTPUT |
		  OPTIONS_FROM | OPTIONS_BASELINE | OPTIONS_TASKS | OPTIONS_PIDS | OPTIONS_DELAY | OPTIONS_QUIET,
	.perf = perf_stat_options,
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

/* The events are perf's for each -d. A miss rate comes along where it costs no multiplexing. */
static void add_details(struct plan_request *plan, size_t detail)
{
	static const struct {
		const char *events, *rates[3];
	} levels[] = {
		{ "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		  { "l1d_miss_rate", "llc_miss_rate" } },
		{ "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
		  "iTLB-load-misses",
		  { "l1i_miss_rate", "dtlb_miss_rate", "itlb_miss_rate" } },
		{ "L1-dcache-prefetches,L1-dcache-prefetch-misses", { "l1_prefetch_miss_rate" } },
	};

	for (size_t i = 0; i < detail && i < ARRAY_SIZE(levels); i++) {
		plan->with_defaults = plan_request_wants_defaults(plan);
		strings_add(&plan->events, levels[i].events);
		for (size_t k = 0; k < ARRAY_SIZE(levels[i].rates) && levels[i].rates[k]; k++)
			strings_add(&plan->optional_metrics, levels[i].rates[k]);
	}
}

static int choose_events(const struct stat_options *own, struct plan_request *plan,
			 struct error *err)
{
	if (own->null && (own->detail || !plan_request_wants_defaults(plan)))
		return error_usage(err, "-n counts no events, so it takes no -e, -M or -d");
	if (own->null)
		strings_add(&plan->events, "duration_time");
	add_details(plan, own->detail);
	return 0;
}

/* Returns an exit status. --pre may make the program, and perf's subcommands get their own advice.
 */
static int check_command(const struct stat_job *job, const char *word)
{
	if (word && (strcmp(word, "record") == 0 || strcmp(word, "report") == 0))
		return 0;
	return job->hooks.pre ? 0 : command_word_check(word);
}

static int run(struct stat_options *own, struct options *options, struct error *err)
{
	struct stat_job *job = &own->job;
	int ret = check_command(job, options->arguments[0]);

	ret = ret ?: choose_events(own, &options->plan, err) ?: stat_job_prepare(job, options, err);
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
	struct stat_options own = { 0 };
	struct options options;
	int ret = options_parse(&options, &syntax, &own, argc, argv, err);

	if (!ret)
		ret = run(&own, &options, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	options_free(&options);
	return ret;
}
