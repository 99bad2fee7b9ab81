/* cgperf stat: its own options, and which of them go together. */
#include <fcntl.h>
#include <limits.h>

#include "cmd/command_word.h"
#include "cmd/commands.h"
#include "cmd/perf_options.h"
#include "stat/run.h"

enum { MOST_RUNS = 100000 };

static const char *const formats[] = { "table", "json", "csv", NULL };
static stat_renderer *const renderers[] = { render_stat_table, render_stat_json, render_stat_csv };

typedef struct stat_options {
	struct options shared;
	struct stat_job job;
	unsigned int detail; /* how many times -d was given */
	bool null, perf_json;
} option_owner;

static int take_runs(const struct option_use *use)
{
	unsigned int *runs = use->field;
	int ret = option_number(use);

	*runs = *runs ?: UINT_MAX;
	return ret;
}

static int take_separator(const struct option_use *use)
{
	if (!*use->value || strpbrk(use->value, "\"\r\n"))
		return error_usage(use->err, "-x takes a separator such as ',' or ';'");
	*(const char **)use->field = strcmp(use->value, "\\t") == 0 ? "\t" : use->value;
	return 0;
}

/* It is checked now, before a descriptor of our own can take its number. */
static int take_log_fd(const struct option_use *use)
{
	int ret = option_number(use), fd = *(int *)use->field;

	if (!ret && fcntl(fd, F_GETFD) < 0)
		return error_usage(use->err,
				   "descriptor %d is not open; open it in the shell, as in %d>FILE",
				   fd, fd);
	return ret;
}

static const struct option_spec own_options[] = {
	{ "detailed", 'd', NULL, HELP_EVENTS,
	  "Add cache events; -dd adds TLBs, and -ddd prefetches", AS(option_count, detail) },
	{ "null", 'n', NULL, HELP_EVENTS, "Count no events, and only time the command",
	  AS_SWITCH(null, true) },
	{ "repeat", 'r', "N", HELP_RUNS,
	  "Count N times, and give the mean and its spread; 0 is until Ctrl-C",
	  AS(take_runs, job.runs), .max = MOST_RUNS },
	{ "table", 0, NULL, HELP_RUNS, "With -r, list the time of each run",
	  AS_SWITCH(job.lists_runs, true) },
	{ "pre", 0, "COMMAND", HELP_RUNS, "Run this shell command before each run, uncounted",
	  AS_TEXT(job.hooks.pre) },
	{ "post", 0, "COMMAND", HELP_RUNS, "Run this shell command after each run, uncounted",
	  AS_TEXT(job.hooks.post) },
	{ "sync", 'S', NULL, HELP_RUNS, "Write dirty data to disk before each run",
	  AS_SWITCH(job.hooks.sync, true) },
	{ "field-separator", 'x', "SEP", HELP_OUTPUT, "perf's CSV layout, with SEP between fields",
	  AS(take_separator, job.style.separator) },
	{ "json-output", 'j', NULL, HELP_OUTPUT, "perf's JSON layout", AS_SWITCH(perf_json, true) },
	{ "metric-only", 0, NULL, HELP_OUTPUT, "Show the metrics, and not the events",
	  AS_SWITCH(job.style.metrics_only, true) },
	{ "summary", 0, NULL, HELP_OUTPUT, "With -I, end with the sum of all intervals",
	  AS_SWITCH(job.summary, true) },
	{ "no-csv-summary", 0, NULL, HELP_OUTPUT, "With -x, leave 'summary' out of the sum's lines",
	  AS_SWITCH(job.style.unmarked_summary, true) },
	{ "interval-clear", 0, NULL, HELP_OUTPUT, "With -I, clear the terminal before each report",
	  AS_SWITCH(job.clears, true) },
	{ "append", 0, NULL, HELP_OUTPUT, "With -o, add to the end of the file",
	  AS_SWITCH(job.appends, true) },
	{ "log-fd", 0, "FD", HELP_OUTPUT, "Write the report to this file descriptor",
	  AS(take_log_fd, job.log_fd), .min = 1, .max = INT_MAX },
	{ "big-num", 'B', NULL, HELP_OUTPUT, "Put commas in a command's counts: 1,234,567",
	  AS_SWITCH(job.style.grouped_digits, true) },
	{ "no-big-num", AS_SWITCH(job.style.grouped_digits, false) },
	{ 0 },
};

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
	int ret;

	if (job->style.separator && own->perf_json)
		return error_usage(err, "choose either -x or -j");
	if (job->style.separator || own->perf_json)
		job->render = own->perf_json ? render_perf_json : render_perf_csv;
	ret = check_command(job, options->arguments[0]) ?: choose_events(own, &options->plan, err) ?: stat_job_prepare(job, options, err);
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
	option_owner own = { .shared = options_defaults() };
	int ret = options_parse(&own.shared, &syntax, argc, argv, err);

	if (!ret)
		ret = run(&own, &own.shared, err);
	else if (ret == OPTIONS_DONE)
		ret = 0;
	options_free(&own.shared);
	return ret;
}
