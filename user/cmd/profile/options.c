#include "cmd/profile/options.h"

#include <sys/stat.h>

#include "base/text.h"

#define TABLE_MIN_PERCENT 0.5

/* The kernel's records have a 16-bit length. */
enum { STACK_DEFAULT = 32768, STACK_MIN = 64, STACK_MAX = 65528 };

enum {
	KEY_DEBUG_DIR = OPTION_KEY_OWN,
	KEY_CALL_GRAPH,
	KEY_SORT,
	KEY_NO_CHILDREN,
	KEY_CHILDREN,
	KEY_TREE,
	KEY_MIN_PERCENT,
	KEY_LIMIT,
};

static const char *const formats[] = { "table", "json", "folded", "pprof", "svg", NULL };

static const struct argp_option own_options[] = {
	{ "event", 'e', "EVENT", 0, "Sample this event; by default cycles, or else cpu-clock", 0 },
	{ "freq", 'F', "HZ", 0, "Samples a second on each CPU; 99 by default", 0 },
	{ "count", 'c', "N", 0, "Take one sample every N events instead", 0 },
	{ "call-graph", KEY_CALL_GRAPH, "HOW", 0,
	  "fp follows frame pointers (the default); dwarf[,BYTES] unwinds a copy of the stack", 0 },
	{ "debug-dir", KEY_DEBUG_DIR, "DIR", 0, "Look for debug files in DIR/.build-id too", 0 },
	{ "sort", KEY_SORT, "KEYS", 0,
	  "What makes a row, from cgroup, comm, dso and symbol; by default all but comm", 0 },
	{ "no-children", KEY_NO_CHILDREN, NULL, 0, "Only leaves, in order of self", 0 },
	{ "children", KEY_CHILDREN, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "tree", KEY_TREE, "KIND", 0, "Show each row's callers or callees", 0 },
	{ "min-percent", KEY_MIN_PERCENT, "PERCENT", 0,
	  "Hide rows and branches below this; 0.5 in a table, 0 in JSON", 0 },
	{ "percent-limit", KEY_MIN_PERCENT, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "limit", KEY_LIMIT, "N", 0, "Keep the first N rows of each cgroup", 0 },
	{ 0 },
};

static int parse_call_graph(struct profile_options *options, char *text, struct error *err)
{
	static const char *const ways[] = { "fp", "dwarf", NULL };
	int way = option_choice("--call-graph", strsep(&text, ","), ways, err), ret = 0;
	uint64_t size = way == 1 ? STACK_DEFAULT : 0;

	if (way < 0)
		return way;
	if (text && !size)
		return error_usage(err, "--call-graph fp takes no size; its depth is the sysctl "
					"kernel.perf_event_max_stack");
	if (text)
		ret = option_number("the size after --call-graph dwarf", text, STACK_MIN, STACK_MAX,
				    &size, err);
	options->stack_size = size / sizeof(uint64_t) * sizeof(uint64_t);
	return ret;
}

static int parse_sort(struct profile_options *options, char *text, struct error *err)
{
	static const char *const keys[] = { "cgroup", "comm", "dso", "symbol", NULL };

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

static int parse_text(struct profile_options *options, int key, char *text, struct error *err)
{
	struct stat st;

	switch (key) {
	case 'e':
		strings_add(&options->shared.plan.events, text);
		return 0;
	case 'F':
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
	default:
		return parse_row_option(options, key, text, err);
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

static int settle(struct profile_options *options, struct error *err)
{
	const struct options *shared = &options->shared;

	options->format = shared->has_format ? (enum profile_format)shared->format
					     : format_of_name(shared->output);
	if (options->rows.min_percent < 0)
		options->rows.min_percent =
			options->format == PROFILE_TABLE ? TABLE_MIN_PERCENT : 0;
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
	return 0;
}

int profile_options_parse(struct profile_options *options, int argc, char **argv, struct error *err)
{
	static const struct syntax syntax = {
		.name = "profile",
		.arguments = "[-- COMMAND [ARG...]]",
		.help = "Sample call chains, and show where each cgroup spends its time. Runs "
			"until Ctrl-C, --duration or the end of COMMAND.\v"
			"Without --format, the name given to -o decides: .json, .folded, .pb.gz or "
			".svg.\n\n"
			"Examples:\n"
			"  cgperf profile --container web --duration 10s\n"
			"  cgperf profile --unit nginx --call-graph dwarf -o nginx.svg\n"
			"  cgperf profile --no-children --tree callers -- make",
		.runs_command = true,
		.groups = OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT | OPTIONS_CPUS |
			  OPTIONS_DURATION | OPTIONS_OUTPUT,
		.formats = formats,
		.own = own_options,
		.parse_own = parse_own,
	};

	*options = (struct profile_options){
		.rows = { .keys = { [SORT_CGROUP] = true, [SORT_DSO] = true, [SORT_SYMBOL] = true },
			  .min_percent = -1 },
	};
	return options_parse(&options->shared, &syntax, options, argc, argv, err)
		       ?: settle(options, err);
}

void profile_options_free(struct profile_options *options)
{
	options_free(&options->shared);
	strings_free(&options->debug_dirs);
}
