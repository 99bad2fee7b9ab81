#include "cmd/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "history/archive.h"

typedef struct options option_owner;

static int take_topdown(const struct option_use *use)
{
	int *level = use->field;

	*level = *level ?: 1;
	return 0;
}

static int take_tasks(const struct option_use *use)
{
	return task_list_parse(use->field, use->value, use->spec->letter == 't', use->err);
}

static int take_label(const struct option_use *use)
{
	const char *names[LABEL_COUNT + 1] = { 0 };
	int label;

	for (label = 0; label < LABEL_COUNT; label++)
		names[label] = label_name(label);
	label = option_choose(use, use->value, names);
	if (label < 0)
		return label;
	*(enum label *)use->field = label;
	return 0;
}

static int take_cpus(const struct option_use *use)
{
	return cpuset_parse(use->field, use->value) || !cpuset_count(use->field)
		       ? option_refuse(use)
		       : 0;
}

static int take_overhead(const struct option_use *use)
{
	char *copy = xstrdup(use->value);
	bool is_none = !strcasecmp(text_trim(copy), "none");
	double share = 0;

	free(copy);
	if (!is_none && (parse_percent(use->value, &share) || share < 0.001 / 100 || share > 1))
		return option_refuse(use);
	*(double *)use->field = share;
	return 0;
}

static int take_runtime_dir(const struct option_use *use)
{
	const char **dirs = use->field;

	for (size_t i = 0; i < RUNTIME_DIRS_MAX; i++) {
		if (!dirs[i]) {
			dirs[i] = use->value;
			return 0;
		}
	}
	return error_usage(use->err, "--runtime-dir can be given at most %d times",
			   RUNTIME_DIRS_MAX);
}

static const struct option_spec table[] = {
	{ "event", 'e', "LIST", HELP_EVENTS, "Count these events, in perf's syntax",
	  AS_LIST(plan.events), .flags = OPTION_REOPEN, .group = OPTIONS_COUNTED },
	{ "metrics", 'M', "LIST", HELP_EVENTS, "Compute these metrics or metric groups",
	  AS_LIST(plan.metrics), .flags = OPTION_REOPEN, .group = OPTIONS_COUNTED },
	{ "metric", 0, "NAME=EXPR", HELP_EVENTS, "Compute a metric of your own",
	  AS_LIST(plan.definitions), .flags = OPTION_REOPEN, .group = OPTIONS_DEFINE },
	{ "metric-file", 0, "FILE", HELP_EVENTS, "Metrics of your own; -M picks among them",
	  AS_LIST(plan.metric_files), .flags = OPTION_REOPEN, .group = OPTIONS_DEFINE },
	{ "topdown", 0, NULL, HELP_EVENTS, "Compute the top-down metrics",
	  AS(take_topdown, plan.topdown_level), .flags = OPTION_REOPEN, .group = OPTIONS_COUNTED },
	{ "td-level", 0, "N", HELP_EVENTS, "Compute the top-down metrics down to level N",
	  AS_NUMBER(plan.topdown_level, 1, 6), .flags = OPTION_REOPEN, .group = OPTIONS_COUNTED },

	{ "all", 'a', NULL, HELP_CGROUPS, "Every cgroup", AS_SWITCH(all, true),
	  .group = OPTIONS_SELECT },
	{ "cgroup", 'G', "PATH", HELP_CGROUPS, "A cgroup, by path or glob",
	  AS_LIST(selection.paths), .group = OPTIONS_SELECT },
	{ "for-each-cgroup", 0, "LIST", HELP_CGROUPS,
	  "Cgroups as perf takes them: names and patterns, with commas between",
	  AS_LIST(selection.perf_lists), .group = OPTIONS_SELECT },
	{ "container", 0, "NAME", HELP_CGROUPS, "Containers, by name, glob or id",
	  AS_LIST(selection.labels[LABEL_CONTAINER]), .group = OPTIONS_SELECT },
	{ "pod", 0, "NAME", HELP_CGROUPS, "Pods, by name or glob",
	  AS_LIST(selection.labels[LABEL_POD]), .group = OPTIONS_SELECT },
	{ "namespace", 0, "NAME", HELP_CGROUPS, "The pods of a namespace",
	  AS_LIST(selection.labels[LABEL_NAMESPACE]), .group = OPTIONS_SELECT },
	{ "unit", 0, "NAME", HELP_CGROUPS, "systemd units", AS_LIST(selection.labels[LABEL_UNIT]),
	  .group = OPTIONS_SELECT },
	{ "image", 0, "NAME", HELP_CGROUPS, "The containers of an image",
	  AS_LIST(selection.labels[LABEL_IMAGE]), .group = OPTIONS_SELECT },
	{ "pid", 'p', "PID,...", HELP_CGROUPS, "Only these processes", AS(take_tasks, listed),
	  .group = OPTIONS_PIDS },
	{ "tid", 't', "TID,...", HELP_CGROUPS, "Only these threads", AS(take_tasks, listed),
	  .group = OPTIONS_PIDS },

	{ "group-by", 0, "LABEL", HELP_ROWS,
	  "Sum by a label, such as pod, namespace, unit or image", AS(take_label, shape.group_by),
	  NOTED_IN(shape.grouped), .group = OPTIONS_GROUP_BY },
	{ "depth", 0, "N", HELP_ROWS, "Go N levels below the root, or below each selected cgroup",
	  AS_NUMBER(shape.depth, 0, INT32_MAX), NOTED_IN(shape.has_depth), .group = OPTIONS_SHAPE },
	{ "sort", 0, "KEY", HELP_ROWS, "Order by an event, a metric or 'name'", AS_TEXT(shape.sort),
	  .group = OPTIONS_SHAPE },
	{ "limit", 0, "N", HELP_ROWS, "Keep the first N rows", AS_NUMBER(shape.limit, 1, INT32_MAX),
	  .group = OPTIONS_SHAPE },
	{ "per-process", 0, NULL, HELP_ROWS, "Show the processes inside each cgroup",
	  AS_ONE_OF(shape.tasks.level, TASKS_PROCESSES), .group = OPTIONS_TASKS },
	{ "per-thread", 0, NULL, HELP_ROWS, "Show the threads inside each cgroup",
	  AS_ONE_OF(shape.tasks.level, TASKS_THREADS), .group = OPTIONS_TASKS },

	{ "per-cpu", 'A', NULL, HELP_CPUS, "One row for each CPU", AS_ONE_OF(places, PLACE_CPU),
	  .group = OPTIONS_PLACES },
	{ "per-core", 0, NULL, HELP_CPUS, "One row for each core", AS_ONE_OF(places, PLACE_CORE),
	  .group = OPTIONS_PLACES },
	{ "per-cluster", 0, NULL, HELP_CPUS, "One row for each cluster",
	  AS_ONE_OF(places, PLACE_CLUSTER), .group = OPTIONS_PLACES },
	{ "per-cache", 0, NULL, HELP_CPUS, "One row for each last-level cache",
	  AS_ONE_OF(places, PLACE_CACHE), .group = OPTIONS_PLACES },
	{ "per-die", 0, NULL, HELP_CPUS, "One row for each die", AS_ONE_OF(places, PLACE_DIE),
	  .group = OPTIONS_PLACES },
	{ "per-socket", 0, NULL, HELP_CPUS, "One row for each socket",
	  AS_ONE_OF(places, PLACE_SOCKET), .group = OPTIONS_PLACES },
	{ "per-node", 0, NULL, HELP_CPUS, "One row for each NUMA node",
	  AS_ONE_OF(places, PLACE_NODE), .group = OPTIONS_PLACES },
	{ "cpu", 'C', "LIST", HELP_CPUS, "Only these CPUs, such as 0-3,8", AS(take_cpus, cpus),
	  NOTED_IN(has_cpus), .takes = "a list of CPUs such as 0-3,8", .flags = OPTION_REOPEN,
	  .group = OPTIONS_CPUS },

	{ "interval", 'I', "MS", HELP_TIME, "Report this often, such as 1000 or 5s",
	  AS_TIME(interval_ns, NS_PER_MS, NS_PER_MS),
	  .takes = "a time of at least 1 millisecond, such as 500ms or 5s",
	  .group = OPTIONS_INTERVAL },
	{ "interval-count", 0, "N", HELP_TIME, "Stop after N intervals",
	  AS_NUMBER(interval_count, 1, UINT32_MAX), .group = OPTIONS_INTERVAL },
	{ "duration", 0, "TIME", HELP_TIME, "Stop after TIME, such as 5s",
	  AS_TIME(duration_ns, NS_PER_SEC, 1), .group = OPTIONS_DURATION },
	{ "timeout", 0, "MS", HELP_TIME, "Stop after MS milliseconds",
	  AS_TIME(duration_ns, NS_PER_MS, 1), .group = OPTIONS_DURATION },
	{ "delay", 'D', "MS", HELP_TIME, "Start measuring MS after the command starts",
	  AS_TIME(delay_ns, NS_PER_MS, 0), .takes = "a time to wait, such as 500ms or 2s",
	  .group = OPTIONS_DELAY },

	{ "from", 0, "SOURCE", HELP_PAST,
	  "Read a collector's socket, a data directory or a saved file", AS_TEXT(from),
	  .group = OPTIONS_FROM },
	{ "last", 0, "TIME", HELP_PAST, "Report on the last TIME, such as 5m or 1h30m",
	  AS_TIME(last_ns, NS_PER_SEC, 1), .group = OPTIONS_FROM },
	{ "since", 0, "WHEN", HELP_PAST, "Start at WHEN, such as 03:10 or '2h ago'", AS_TEXT(since),
	  .group = OPTIONS_FROM },
	{ "until", 0, "WHEN", HELP_PAST, "End at WHEN", AS_TEXT(until), .group = OPTIONS_FROM },
	{ "baseline", 0, "TIME|FILE", HELP_PAST,
	  "Show the change against that much earlier, or against a saved file", AS_TEXT(baseline),
	  .group = OPTIONS_BASELINE },

	{ "format", 0, "FORMAT", HELP_OUTPUT, "The report's format", AS(option_choice, format),
	  NOTED_IN(has_format), .group = OPTIONS_OUTPUT },
	{ "output", 'o', "FILE", HELP_OUTPUT, "Write the report to FILE; - is standard output",
	  AS_TEXT(output), .group = OPTIONS_OUTPUT },

	{ "read-via", 0, "WAY", HELP_EVENTS,
	  "auto, or helper to read software counters as hardware ones are read",
	  AS_CHOICE(force_helper, false, "auto", "helper"), .flags = OPTION_REOPEN,
	  .group = OPTIONS_READING },
	{ "no-scale", 0, NULL, HELP_EVENTS, "Do not scale multiplexed counts",
	  AS_SWITCH(no_scale, true), .flags = OPTION_REOPEN, .group = OPTIONS_READING },
	{ "max-overhead", 0, "SHARE", HELP_EVENTS,
	  "Sample hardware counters if reading them takes more of a CPU (serve: 1%; else none)",
	  AS_TYPED(double, take_overhead, max_overhead),
	  .takes = "0.001% to 100%, such as 1%, or none", .flags = OPTION_REOPEN,
	  .group = OPTIONS_READING },
	{ "sysfs", 0, "DIR", HELP_HOST, "Read the machine's description from DIR",
	  AS_TEXT(paths.sysfs), NOTED_IN(other_machine), .flags = OPTION_REOPEN | OPTION_DIRECTORY,
	  .group = OPTIONS_MACHINE },
	{ "cpuid", 0, "ID", HELP_HOST, "Take the CPU to be ID", AS_TEXT(paths.cpuid),
	  NOTED_IN(other_machine), .flags = OPTION_REOPEN, .group = OPTIONS_MACHINE },
	{ "catalog", 0, "DIR", HELP_HOST,
	  "Vendor events and metrics: a kernel's pmu-events/arch tree", AS_TEXT(paths.catalog),
	  .flags = OPTION_REOPEN, .group = OPTIONS_MACHINE },
	{ "host-root", 0, "DIR", HELP_HOST,
	  "Where the host's files are, seen from a container ($CGPERF_HOST_ROOT)",
	  AS_TEXT(paths.root), .flags = OPTION_REOPEN | OPTION_DIRECTORY, .group = OPTIONS_HOST },
	{ "runtime-dir", 0, "DIR", HELP_HOST,
	  "One more place, below the host's root, where a runtime keeps its files",
	  AS(take_runtime_dir, paths.runtime_dirs), .flags = OPTION_REOPEN, .group = OPTIONS_HOST },
	{ "cgroup-mount", 0, "DIR", HELP_HOST, "Where the host's cgroups are",
	  AS_TEXT(paths.cgroup_mount), .flags = OPTION_REOPEN, .group = OPTIONS_HOST },

	{ "quiet", 'q', NULL, HELP_OTHER, "Print no warnings or progress", AS_SWITCH(quiet, true),
	  .group = OPTIONS_QUIET },
	{ "verbose", 'v', NULL, HELP_OTHER, "Say what is being done, with verifier logs",
	  AS_SWITCH(verbose, true) },
	{ "help", 'h', NULL, HELP_OTHER, "Show this help", .flags = OPTION_NOT_IN_FILE },
};

struct option_list options_of(const struct syntax *syntax)
{
	struct option_list list = { 0 };

	for (const struct option_spec *spec = table; spec < table + ARRAY_SIZE(table); spec++) {
		if (spec->group && !(spec->group & syntax->groups))
			continue;
		vec_push(&list, *spec);
		if (spec->offset == offsetof(struct options, format))
			list.at[list.len - 1].choices = syntax->formats;
	}
	for (const struct option_spec *spec = syntax->own; spec && spec->name; spec++)
		vec_push(&list, *spec);
	for (const struct option_spec *spec = syntax->perf; spec && spec->flags; spec++)
		vec_push(&list, *spec);
	return list;
}

const char *options_differ(const struct options *a, const struct options *b,
			   const struct syntax *syntax, enum option_flag flag)
{
	struct option_list list = options_of(syntax);
	const char *name = NULL;

	vec_each(spec, &list)
		if (!name && spec->flags & flag && !option_is_same(spec, a, b))
			name = spec->name;
	vec_free(&list);
	return name;
}

/* The variable serves every command that is run in one container, as with `kubectl exec`. */
struct options options_defaults(void)
{
	struct options options = { .paths = HOST_PATHS_DEFAULT };
	const char *root = getenv("CGPERF_HOST_ROOT");

	if (root && *root)
		options.paths.root = root;
	return options;
}

void options_free(struct options *options)
{
	plan_request_free(&options->plan);
	selection_request_free(&options->selection);
	vec_free(&options->listed);
	free(options->arguments);
	options->arguments = NULL;
}

bool options_ask_about_past(const struct options *options)
{
	return options->last_ns || options->since || options->until || options->window.to_ns ||
	       archive_is_of_the_past(options->from);
}
