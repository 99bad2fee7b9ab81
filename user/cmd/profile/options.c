#include "cmd/profile/options.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "symbol/debuginfod.h"

#define TABLE_MIN_PERCENT 0.5

/*
 * The kernel's records have a 16-bit length, so 64K is taken as a little less. Copying every stack
 * has the smaller default.
 */
enum { STACK_DEFAULT = 32768, STACK_MIN = 64, STACK_MAX = 65528, STACK_CAP = 65536 };

enum { MEMORY_DEFAULT = 256 << 20, MEMORY_MIN = 64 << 10 };

enum {
	KEY_DEBUG_DIR = OPTION_KEY_OWN,
	KEY_DEBUGINFOD,
	KEY_CALL_GRAPH,
	KEY_OFF_CPU,
	KEY_CPU_WAIT,
	KEY_HIDE,
	KEY_HIDE_IDLE,
	KEY_NO_INLINE,
	KEY_INLINE,
	KEY_BASELINE,
	KEY_MAX_MEMORY,
	KEY_SORT,
	KEY_NO_CHILDREN,
	KEY_CHILDREN,
	KEY_TREE,
	KEY_MIN_PERCENT,
	KEY_LIMIT,
	KEY_DRY_RUN,
};

static const char *const formats[] = { "table", "json", "folded", "pprof", "svg", NULL };

static const struct argp_option own_options[] = {
	{ "event", 'e', "EVENT", 0, "Sample this event; by default cycles, or else cpu-clock",
	  HELP_SAMPLING },
	{ "freq", 'F', "HZ", 0, "Samples a second on each CPU, or max; 99 by default",
	  HELP_SAMPLING },
	{ "count", 'c', "N", 0, "Take one sample every N events instead", HELP_SAMPLING },
	{ "call-graph", KEY_CALL_GRAPH, "HOW", 0,
	  "auto (the default) uses unwinding tables and frame pointers; fp only frame pointers; "
	  "dwarf[,BYTES] a copy of every stack",
	  HELP_STACKS },
	{ "off-cpu", KEY_OFF_CPU, NULL, 0, "Weigh stacks by the time that threads were blocked",
	  HELP_SAMPLING },
	{ "cpu-wait", KEY_CPU_WAIT, NULL, 0,
	  "With --off-cpu, show waiting for a CPU in the stacks too", HELP_SAMPLING },
	{ "hide-idle", KEY_HIDE_IDLE, NULL, 0,
	  "With --off-cpu, leave out threads that are known to be waiting for work", HELP_STACKS },
	{ "hide", KEY_HIDE, "REGEX", 0, "Leave out stacks with a matching function or thread name",
	  HELP_STACKS },
	{ "baseline", KEY_BASELINE, "FILE", 0,
	  "Show the change from a profile saved as pprof or folded stacks", HELP_ROWS },
	{ "no-inline", KEY_NO_INLINE, NULL, 0, "Count inlined functions as their callers",
	  HELP_STACKS },
	{ "inline", KEY_INLINE, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "max-memory", KEY_MAX_MEMORY, "SIZE", 0,
	  "Merge stacks once they take this much; 256M by default", HELP_SAMPLING },
	{ "debug-dir", KEY_DEBUG_DIR, "DIR", 0, "Look for debug files in DIR/.build-id too",
	  HELP_STACKS },
	{ "debuginfod", KEY_DEBUGINFOD, NULL, 0,
	  "Ask the servers in DEBUGINFOD_URLS for debug files, by build id", HELP_STACKS },
	{ "sort", KEY_SORT, "KEYS", 0,
	  "What makes a row, from cgroup, comm, dso and symbol; by default all but comm",
	  HELP_ROWS },
	{ "no-children", KEY_NO_CHILDREN, NULL, 0, "Only leaves, in order of self", HELP_ROWS },
	{ "children", KEY_CHILDREN, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "tree", KEY_TREE, "KIND", 0, "Show each row's callers or callees", HELP_ROWS },
	{ "min-percent", KEY_MIN_PERCENT, "PERCENT", 0,
	  "Hide rows and branches below this; 0.5 in a table, 0 in JSON", HELP_ROWS },
	{ "percent-limit", KEY_MIN_PERCENT, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "limit", KEY_LIMIT, "N", 0, "Keep the first N rows of each cgroup", HELP_ROWS },
	{ "dry-run", KEY_DRY_RUN, NULL, 0, "Check the options, and sample nothing", HELP_OTHER },
	{ 0 },
};

static int parse_call_graph(struct profile_options *options, char *text, struct error *err)
{
	static const char *const ways[] = { [PROFILE_BY_RULES] = "auto",
					    [PROFILE_BY_POINTERS] = "fp",
					    [PROFILE_BY_COPY] = "dwarf",
					    NULL };
	int way = option_choice("--call-graph", strsep(&text, ","), ways, err);
	uint64_t size = way == PROFILE_BY_COPY ? STACK_DEFAULT : STACK_MAX;

	if (way < 0)
		return way;
	options->unwinder = way;
	if (text && way == PROFILE_BY_POINTERS)
		return error_usage(err, "--call-graph fp takes no size; its depth is the sysctl "
					"kernel.perf_event_max_stack");
	if (text && (parse_size(text, &size) || size < STACK_MIN || size > STACK_CAP))
		return error_usage(err,
				   "the size after --call-graph dwarf is from %d to %d bytes, such "
				   "as 16K, not '%s'",
				   STACK_MIN, STACK_MAX, text);
	options->stack_size = MIN(size, STACK_MAX) / sizeof(uint64_t) * sizeof(uint64_t);
	return 0;
}

static int parse_sort(struct profile_options *options, char *text, struct error *err)
{
	static const char *const keys[] = { "cgroup", "comm", "dso", "symbol", NULL };

	options->has_sort = true;
	memset(options->rows.keys, 0, sizeof(options->rows.keys));
	for (char *word; (word = strsep(&text, ","));) {
		int key = strcasecmp(text_trim(word), "sym") == 0
				  ? SORT_SYMBOL
				  : option_choice("--sort", word, keys, err);

		if (key < 0)
			return key;
		options->rows.keys[key] = true;
	}
	return 0;
}

static int parse_percent(struct profile_options *options, char *text, struct error *err)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || end[strspn(end, "% \t\r\n")] || !(percent >= 0 && percent <= 100))
		return error_usage(err, "--min-percent takes a number from 0 to 100, not '%s'",
				   text);
	options->rows.min_percent = percent;
	return 0;
}

static int parse_row_option(struct profile_options *options, int key, char *text, struct error *err)
{
	static const char *const trees[] = { "callers", "callees", NULL };
	int ret = 0;

	for (const struct argp_option *option = own_options; option->name; option++)
		if (option->key == key && !(option->flags & OPTION_ALIAS))
			options->row_option = option->name;
	switch (key) {
	case KEY_SORT:
		return parse_sort(options, text, err);
	case KEY_MIN_PERCENT:
		return parse_percent(options, text, err);
	case KEY_LIMIT:
		return option_number("--limit", text, 1, INT32_MAX, &options->rows.limit, err);
	case KEY_TREE:
		ret = option_choice("--tree", text, trees, err);
		options->rows.tree = ret ? TREE_CALLEES : TREE_CALLERS;
		return ret < 0 ? ret : 0;
	default:
		options->rows.no_children = key == KEY_NO_CHILDREN;
		return 0;
	}
}

static int parse_hide(struct profile_options *options, const char *text, struct error *err)
{
	struct regex *pattern;
	struct error why;

	if (!text[0])
		return error_usage(err,
				   "--hide needs an expression; an empty one matches everything");
	if (regex_new(&pattern, text, false, &why))
		return error_usage(err, "--hide '%.200s' %s", text, why.text);
	vec_push(&options->hidden.patterns, pattern);
	return 0;
}

static bool parse_flag(struct profile_options *options, int key)
{
	if (key == KEY_OFF_CPU)
		options->off_cpu = true;
	else if (key == KEY_DRY_RUN)
		options->dry_run = true;
	else if (key == KEY_CPU_WAIT)
		options->cpu_wait = true;
	else if (key == KEY_HIDE_IDLE)
		options->hidden.idle = true;
	else if (key == KEY_NO_INLINE || key == KEY_INLINE)
		options->no_inlines = key == KEY_NO_INLINE;
	else
		return false;
	return true;
}

static int parse_text(struct profile_options *options, int key, char *text, struct error *err)
{
	struct stat st;

	switch (key) {
	case 'e':
		strings_add(&options->shared.plan.events, text);
		return 0;
	case 'F':
		options->frequency = FREQUENCY_MAX;
		if (strcasecmp(text_trim(text), "max") == 0)
			return 0;
		return option_number("-F", text, 1, INT32_MAX, &options->frequency, err);
	case 'c':
		return option_number("-c", text, 1, INT64_MAX, &options->period, err);
	case KEY_CALL_GRAPH:
		return parse_call_graph(options, text, err);
	case KEY_DEBUG_DIR:
		if (stat(text, &st) || !S_ISDIR(st.st_mode))
			return error_usage(err, "--debug-dir takes a directory, which %s is not",
					   text);
		strings_add(&options->debug_dirs, text);
		return 0;
	case KEY_DEBUGINFOD:
		options->debuginfod = true;
		return debuginfod_check(err);
	case KEY_HIDE:
		return parse_hide(options, text, err);
	case KEY_BASELINE:
		free(options->baseline);
		options->baseline = xstrdup(text);
		return 0;
	case KEY_MAX_MEMORY:
		if (parse_size(text, &options->max_memory) || options->max_memory < MEMORY_MIN)
			return error_usage(
				err,
				"--max-memory takes a size of 64K or more, such as 1G, not '%s'",
				text);
		return 0;
	default:
		return parse_flag(options, key) ? 0 : parse_row_option(options, key, text, err);
	}
}

static int parse_own(void *own, int key, const char *arg, struct error *err)
{
	char *text = xstrdup(arg ?: "");
	int ret = parse_text(own, key, text, err);

	free(text);
	return ret;
}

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
	if (options->row_option && options->format > PROFILE_JSON)
		return error_usage(
			err, "--%s shapes the rows of a table or of JSON; %s has whole stacks",
			options->row_option, formats[options->format]);
	if (options->format >= PROFILE_PPROF && shared->arguments[0] && !shared->output)
		return error_usage(err,
				   "the command keeps standard output, so name a file for "
				   "the %s with -o",
				   formats[options->format]);
	return check_off_cpu(options, err) ?: settle_baseline(options, err);
}

int profile_options_parse(struct profile_options *options, int argc, char **argv, struct error *err)
{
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
		.parse_own = parse_own,
	};

	*options = (struct profile_options){
		.rows = { .keys = { [SORT_CGROUP] = true, [SORT_DSO] = true, [SORT_SYMBOL] = true },
			  .min_percent = -1 },
		.stack_size = STACK_MAX,
		.max_memory = MEMORY_DEFAULT,
	};
	return options_parse(&options->shared, &syntax, options, argc, argv, err)
		       ?: settle(options, err);
}

void profile_options_free(struct profile_options *options)
{
	options_free(&options->shared);
	strings_free(&options->debug_dirs);
	hidden_free(&options->hidden);
	free(options->baseline);
}
