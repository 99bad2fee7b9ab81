#include "profile/options.h"

#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "cmd/perf_options.h"
#include "symbol/debuginfod.h"

#define TABLE_MIN_PERCENT 0.5

/*
 * The kernel's records have a 16-bit length, so 64K is taken as a little less. Copying every stack
 * has the smaller default.
 */
enum { STACK_DEFAULT = 32768, STACK_MIN = 64, STACK_MAX = 65528, STACK_CAP = 65536 };

enum { MEMORY_DEFAULT = 256 << 20, MEMORY_MIN = 64 << 10 };

typedef struct profile_options option_owner;

static const char *const formats[] = { "table", "json", "folded", "pprof", "svg", NULL };

static int take_call_graph(const struct option_use *use)
{
	static const char *const ways[] = { [PROFILE_BY_RULES] = "auto",
					    [PROFILE_BY_POINTERS] = "fp",
					    [PROFILE_BY_COPY] = "dwarf",
					    NULL };
	struct profile_options *options = use->owner;
	char *text = strdupa(use->value);
	int way = option_choose(use, strsep(&text, ","), ways);
	uint64_t size = way == PROFILE_BY_COPY ? STACK_DEFAULT : STACK_MAX;

	if (way < 0)
		return way;
	options->unwinder = way;
	if (text && way == PROFILE_BY_POINTERS)
		return error_usage(use->err,
				   "--call-graph fp takes no size; its depth is the sysctl "
				   "kernel.perf_event_max_stack");
	if (text && (parse_size(text, &size) || size < STACK_MIN || size > STACK_CAP))
		return error_usage(use->err,
				   "the size after --call-graph dwarf is from %d to %d bytes, such "
				   "as 16K, not '%s'",
				   STACK_MIN, STACK_MAX, text);
	options->stack_size = MIN(size, STACK_MAX) / sizeof(uint64_t) * sizeof(uint64_t);
	return 0;
}

static int take_sort(const struct option_use *use)
{
	char *text = strdupa(use->value);
	bool *keys = memset(use->field, 0, use->spec->size);

	for (char *word; (word = strsep(&text, ","));) {
		int key = strcasecmp(text_trim(word), "sym") == 0
				  ? SORT_SYMBOL
				  : option_choose(use, word,
						  CHOICES("cgroup", "comm", "dso", "symbol"));

		if (key < 0)
			return key;
		keys[key] = true;
	}
	return 0;
}

static int take_percent(const struct option_use *use)
{
	char *end;
	double percent = strtod(use->value, &end);

	if (end == use->value || end[strspn(end, "% \t\r\n")] || !(percent >= 0 && percent <= 100))
		return error_usage(use->err, "%s takes a number from 0 to 100, not '%s'",
				   use->spelling, use->value);
	*(double *)use->field = percent;
	return 0;
}

static int take_hide(const struct option_use *use)
{
	struct hidden *hidden = use->field;
	struct regex *pattern;
	struct error why;

	if (!*use->value)
		return error_usage(use->err,
				   "--hide needs an expression; an empty one matches everything");
	if (regex_new(&pattern, use->value, false, &why))
		return error_usage(use->err, "--hide '%.200s' %s", use->value, why.text);
	vec_push(&hidden->patterns, pattern);
	return 0;
}

static int take_frequency(const struct option_use *use)
{
	*(uint64_t *)use->field = FREQUENCY_MAX;
	return strcasecmp(text_trim(strdupa(use->value)), "max") == 0 ? 0 : option_number(use);
}

static int take_debuginfod(const struct option_use *use)
{
	return debuginfod_check(use->err);
}

static const struct option_spec own_options[] = {
	{ "event", 'e', "EVENT", HELP_SAMPLING,
	  "Sample this event; by default cycles, or else cpu-clock", AS_LIST(shared.plan.events) },
	{ "freq", 'F', "HZ", HELP_SAMPLING, "Samples a second on each CPU, or max; 99 by default",
	  AS(take_frequency, frequency), .min = 1, .max = INT32_MAX },
	{ "count", 'c', "N", HELP_SAMPLING, "Take one sample every N events instead",
	  AS_NUMBER(period, 1, INT64_MAX) },
	{ "call-graph", 0, "HOW", HELP_STACKS,
	  "auto (the default) uses unwinding tables and frame pointers; fp only frame pointers; "
	  "dwarf[,BYTES] a copy of every stack",
	  AS(take_call_graph, unwinder) },
	{ "off-cpu", 0, NULL, HELP_SAMPLING, "Weigh stacks by the time that threads were blocked",
	  AS_SWITCH(off_cpu, true) },
	{ "cpu-wait", 0, NULL, HELP_SAMPLING,
	  "With --off-cpu, show waiting for a CPU in the stacks too", AS_SWITCH(cpu_wait, true) },
	{ "hide-idle", 0, NULL, HELP_STACKS,
	  "With --off-cpu, leave out waits for work or for a timer", AS_SWITCH(hidden.idle, true) },
	{ "hide", 0, "REGEX", HELP_STACKS,
	  "Leave out stacks with a matching function or thread name", AS(take_hide, hidden) },
	{ "baseline", 0, "FILE", HELP_ROWS,
	  "Show the change from a profile saved as pprof or folded stacks", AS_TEXT(baseline) },
	{ "no-inline", 0, NULL, HELP_STACKS, "Count inlined functions as their callers",
	  AS_SWITCH(no_inlines, true) },
	{ "inline", AS_SWITCH(no_inlines, false) },
	{ "max-memory", 0, "SIZE", HELP_SAMPLING,
	  "Merge stacks once they take this much; 256M by default",
	  AS_SIZE(max_memory, 1, MEMORY_MIN), .takes = "a size of 64K or more, such as 1G" },
	{ "debug-dir", 0, "DIR", HELP_STACKS, "Look for debug files in DIR/.build-id too",
	  AS_LIST(debug_dirs), .flags = OPTION_DIRECTORY },
	{ "debuginfod", 0, NULL, HELP_STACKS,
	  "Ask the servers in DEBUGINFOD_URLS for debug files, by build id",
	  .type = take_debuginfod, NOTED_IN(debuginfod) },
	{ "sort", 0, "KEYS", HELP_ROWS,
	  "What makes a row, from cgroup, comm, dso and symbol; by default all but comm",
	  AS(take_sort, rows.keys), NOTED_IN(has_sort), .flags = OPTION_SHAPES_ROWS },
	{ "no-children", 0, NULL, HELP_ROWS, "Only leaves, in order of self",
	  AS_SWITCH(rows.no_children, true), .flags = OPTION_SHAPES_ROWS },
	{ "children", AS_SWITCH(rows.no_children, false) },
	{ "tree", 0, "KIND", HELP_ROWS, "Show each row's callers or callees",
	  AS_CHOICE(rows.tree, TREE_CALLERS, "callers", "callees"), .flags = OPTION_SHAPES_ROWS },
	{ "min-percent", 0, "PERCENT", HELP_ROWS,
	  "Hide rows and branches below this; 0.5 in a table, 0 in JSON",
	  AS(take_percent, rows.min_percent), .flags = OPTION_SHAPES_ROWS },
	{ "percent-limit", 0, "PERCENT", AS(take_percent, rows.min_percent) },
	{ "limit", 0, "N", HELP_ROWS, "Keep the first N rows of each cgroup",
	  AS_NUMBER(rows.limit, 1, INT32_MAX), .flags = OPTION_SHAPES_ROWS },
	{ "dry-run", 0, NULL, HELP_OTHER, "Check the options, and sample nothing",
	  AS_SWITCH(dry_run, true) },
	{ 0 },
};

static const struct syntax syntax = {
	.name = "profile",
	.arguments = "[-- COMMAND [ARG...]]",
	.summary = "Sample call chains, and show where each cgroup spends its time. Runs until Ctrl-C, --duration or the end of COMMAND.",
	.notes = "Without --format, the name given to -o decides: .json, .folded, .pb.gz or .svg. perf record's other options work too, or say what to use instead.",
	.common = "container cgroup pid duration off-cpu output freq",
	.examples = {
		{ "Where the container api spends its CPU time", "cgperf profile --container api --duration 10s" },
		{ "Where it is blocked: locks, disks and the network", "cgperf profile --container api --off-cpu --hide-idle --duration 10s" },
		{ "A flame graph of a command", "cgperf profile -o make.svg -- make" },
	},
	.runs_command = true,
	.groups = OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT | OPTIONS_CPUS |
		  OPTIONS_DURATION | OPTIONS_OUTPUT | OPTIONS_PIDS | OPTIONS_DELAY | OPTIONS_QUIET,
	.perf = perf_record_options,
	.formats = formats,
	.own = own_options,
};

static const struct profile_options usual = {
	.rows = { .keys = { [SORT_CGROUP] = true, [SORT_DSO] = true, [SORT_SYMBOL] = true },
		  .min_percent = -1 },
	.stack_size = STACK_MAX,
	.max_memory = MEMORY_DEFAULT,
};

static enum profile_format format_of_name(const char *path)
{
	static const struct {
		const char *suffix;
		enum profile_format format;
	} endings[] = { { ".json", PROFILE_JSON },     { ".jsonl", PROFILE_JSON },
			{ ".folded", PROFILE_FOLDED }, { ".pprof", PROFILE_PPROF },
			{ ".pb.gz", PROFILE_PPROF },   { ".svg", PROFILE_SVG } };

	for (size_t i = 0; path && i < ARRAY_SIZE(endings); i++) {
		size_t len = strlen(path), tail = strlen(endings[i].suffix);

		if (len >= tail && strcasecmp(path + len - tail, endings[i].suffix) == 0)
			return endings[i].format;
	}
	return PROFILE_TABLE;
}

static int check_off_cpu(const struct profile_options *options, struct error *err)
{
	const struct options *shared = &options->shared;

	if (!options->off_cpu && (options->cpu_wait || options->hidden.idle))
		return error_usage(err, "%s is about threads that are not running; add --off-cpu",
				   options->cpu_wait ? "--cpu-wait" : "--hide-idle");
	if (options->off_cpu &&
	    (shared->plan.events.len || options->frequency || options->period || shared->has_cpus))
		return error_usage(
			err,
			"--off-cpu times every wait on every CPU; leave out -e, -F, -c and -C");
	return 0;
}

/* Cgroups and libraries are not those of the baseline, or it does not name them. */
static int settle_baseline(struct profile_options *options, struct error *err)
{
	bool *keys = options->rows.keys;

	if (!options->baseline)
		return 0;
	if (options->format == PROFILE_FOLDED || options->format == PROFILE_PPROF)
		return error_usage(
			err, "%s cannot hold a change; with --baseline, choose table, json or svg",
			formats[options->format]);
	if (options->rows.tree != TREE_NONE)
		return error_usage(err, "--tree shows no change; with --baseline, write a flame "
					"graph with -o NAME.svg");
	if (options->has_sort && (keys[SORT_CGROUP] || keys[SORT_DSO]))
		return error_usage(err, "with --baseline, --sort takes only comm and symbol");
	keys[SORT_CGROUP] = keys[SORT_DSO] = false;
	options->rows.by_change = true;
	return 0;
}

static int settle(struct profile_options *options, struct error *err)
{
	const struct options *shared = &options->shared;
	const char *row_option = options_differ(shared, &usual.shared, &syntax, OPTION_SHAPES_ROWS);

	options->format = shared->has_format ? (enum profile_format)shared->format
					     : format_of_name(shared->output);
	if (options->rows.min_percent < 0)
		options->rows.min_percent =
			options->format == PROFILE_TABLE ? TABLE_MIN_PERCENT : 0;
	if (shared->output && text_ends_with(shared->output, ".data"))
		log_warn("%s will hold the report, which perf cannot read; a name that ends in "
			 ".svg gives a flame graph, and .pb.gz a file for pprof",
			 shared->output);
	if (options->frequency && options->period)
		return error_usage(err, "choose either -F or -c");
	if (row_option && options->format > PROFILE_JSON)
		return error_usage(
			err, "--%s shapes the rows of a table or of JSON; %s has whole stacks",
			row_option, formats[options->format]);
	if (options->format >= PROFILE_PPROF && shared->arguments[0] && !shared->output)
		return error_usage(err,
				   "the command keeps standard output, so name a file for "
				   "the %s with -o",
				   formats[options->format]);
	return check_off_cpu(options, err) ?: settle_baseline(options, err);
}

int profile_options_parse(struct profile_options *options, int argc, char **argv, struct error *err)
{
	*options = usual;
	options->shared = options_defaults();
	return options_parse(&options->shared, &syntax, argc, argv, err) ?: settle(options, err);
}

void profile_options_free(struct profile_options *options)
{
	options_free(&options->shared);
	strings_free(&options->debug_dirs);
	hidden_free(&options->hidden);
}
