#include "cmd/shared_options.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum {
	KEY_METRIC = 0x100,
	KEY_METRIC_FILE,
	KEY_TOPDOWN,
	KEY_TD_LEVEL,
	KEY_SYSFS,
	KEY_CPUID,
	KEY_CATALOG,
	KEY_HOST_ROOT,
	KEY_CGROUP_MOUNT,
	KEY_RUNTIME_DIR,
	KEY_FOR_EACH,
	KEY_GROUP_BY,
	KEY_DEPTH,
	KEY_SORT,
	KEY_LIMIT,
	KEY_PER_PROCESS,
	KEY_PER_THREAD,
	KEY_READ_VIA,
	KEY_NO_SCALE,
	KEY_INTERVAL_COUNT,
	KEY_DURATION,
	KEY_TIMEOUT,
	KEY_FORMAT,
	KEY_FROM,
	KEY_LAST,
	KEY_SINCE,
	KEY_UNTIL,
	KEY_BASELINE,
	KEY_LABEL = 0x200, /* plus an enum label */
	KEY_PLACE = 0x300, /* plus an enum place_kind */
};

/* --help sets these apart, in this order, above the command's own options. */
enum { WHAT = 1, WHO, ROWS, WHERE, WHEN, OUTPUT, HOW };

#define OPTION(group, section, name, key, arg, help)     \
	{                                                \
		OPTIONS_##group,                         \
		{                                        \
			name, key, arg, 0, help, section \
		}                                        \
	}

static const struct shared_option table[] = {
	OPTION(COUNTED, WHAT, "event", 'e', "LIST", "Count these events, in perf's syntax"),
	OPTION(COUNTED, WHAT, "metrics", 'M', "LIST", "Compute these metrics or metric groups"),
	OPTION(DEFINE, WHAT, "metric", KEY_METRIC, "NAME=EXPR", "Compute a metric of your own"),
	OPTION(DEFINE, WHAT, "metric-file", KEY_METRIC_FILE, "FILE",
	       "Metrics of your own; -M picks among them"),
	OPTION(COUNTED, WHAT, "topdown", KEY_TOPDOWN, NULL, "Compute the top-down metrics"),
	OPTION(COUNTED, WHAT, "td-level", KEY_TD_LEVEL, "N",
	       "Compute the top-down metrics down to level N"),

	OPTION(SELECT, WHO, "all", 'a', NULL, "Every cgroup"),
	OPTION(SELECT, WHO, "cgroup", 'G', "PATH", "A cgroup, by path or glob"),
	OPTION(SELECT, WHO, "for-each-cgroup", KEY_FOR_EACH, "LIST",
	       "Cgroups as perf takes them: names and patterns, with commas between"),
	OPTION(SELECT, WHO, "container", KEY_LABEL + LABEL_CONTAINER, "NAME",
	       "Containers, by name, glob or id"),
	OPTION(SELECT, WHO, "pod", KEY_LABEL + LABEL_POD, "NAME", "Pods, by name or glob"),
	OPTION(SELECT, WHO, "namespace", KEY_LABEL + LABEL_NAMESPACE, "NAME",
	       "The pods of a namespace"),
	OPTION(SELECT, WHO, "unit", KEY_LABEL + LABEL_UNIT, "NAME", "systemd units"),
	OPTION(SELECT, WHO, "image", KEY_LABEL + LABEL_IMAGE, "NAME", "The containers of an image"),
	OPTION(PIDS, WHO, "pid", 'p', "PID,...", "Only these processes"),
	OPTION(PIDS, WHO, "tid", 't', "TID,...", "Only these threads"),

	OPTION(GROUP_BY, ROWS, "group-by", KEY_GROUP_BY, "LABEL",
	       "Sum by a label, such as pod, namespace, unit or image"),
	OPTION(SHAPE, ROWS, "depth", KEY_DEPTH, "N",
	       "Go N levels below the root, or below each selected cgroup"),
	OPTION(SHAPE, ROWS, "sort", KEY_SORT, "KEY", "Order by an event, a metric or 'name'"),
	OPTION(SHAPE, ROWS, "limit", KEY_LIMIT, "N", "Keep the first N cgroups of each place"),
	OPTION(TASKS, ROWS, "per-process", KEY_PER_PROCESS, NULL,
	       "Show the processes inside each cgroup"),
	OPTION(TASKS, ROWS, "per-thread", KEY_PER_THREAD, NULL,
	       "Show the threads inside each cgroup"),

	OPTION(PLACES, WHERE, "per-cpu", 'A', NULL, "Count each CPU apart"),
	OPTION(PLACES, WHERE, "per-core", KEY_PLACE + PLACE_CORE, NULL, "Count each core apart"),
	OPTION(PLACES, WHERE, "per-cluster", KEY_PLACE + PLACE_CLUSTER, NULL,
	       "Count each cluster apart"),
	OPTION(PLACES, WHERE, "per-cache", KEY_PLACE + PLACE_CACHE, NULL,
	       "Count each last-level cache apart"),
	OPTION(PLACES, WHERE, "per-die", KEY_PLACE + PLACE_DIE, NULL, "Count each die apart"),
	OPTION(PLACES, WHERE, "per-socket", KEY_PLACE + PLACE_SOCKET, NULL,
	       "Count each socket apart"),
	OPTION(PLACES, WHERE, "per-node", KEY_PLACE + PLACE_NODE, NULL,
	       "Count each NUMA node apart"),
	OPTION(CPUS, WHERE, "cpu", 'C', "LIST", "Only these CPUs, such as 0-3,8"),

	OPTION(INTERVAL, WHEN, "interval", 'I', "MS", "The time between readings"),
	OPTION(INTERVAL, WHEN, "interval-count", KEY_INTERVAL_COUNT, "N", "Stop after N intervals"),
	OPTION(DURATION, WHEN, "duration", KEY_DURATION, "TIME", "Stop after TIME, such as 5s"),
	OPTION(DURATION, WHEN, "timeout", KEY_TIMEOUT, "MS", "Stop after MS milliseconds"),
	OPTION(FROM, WHEN, "from", KEY_FROM, "SOURCE",
	       "A collector's socket, a data directory or a saved file"),
	OPTION(FROM, WHEN, "last", KEY_LAST, "TIME", "Ask about the last TIME, such as 5m"),
	OPTION(FROM, WHEN, "since", KEY_SINCE, "WHEN",
	       "Ask about the time from WHEN, such as 03:10 or '2h ago'"),
	OPTION(FROM, WHEN, "until", KEY_UNTIL, "WHEN", "Ask about the time up to WHEN"),
	OPTION(BASELINE, WHEN, "baseline", KEY_BASELINE, "TIME|FILE",
	       "Show the change against that much earlier, or against a saved file"),

	OPTION(OUTPUT, OUTPUT, "format", KEY_FORMAT, "FORMAT", "The report's format"),
	OPTION(OUTPUT, OUTPUT, "output", 'o', "FILE",
	       "Write the report to FILE; - is standard output"),

	OPTION(READING, HOW, "read-via", KEY_READ_VIA, "WAY",
	       "auto, or helper to read software counters as hardware ones are read"),
	OPTION(READING, HOW, "no-scale", KEY_NO_SCALE, NULL, "Do not scale multiplexed counts"),
	OPTION(MACHINE, HOW, "sysfs", KEY_SYSFS, "DIR", "Read the machine's description from DIR"),
	OPTION(MACHINE, HOW, "cpuid", KEY_CPUID, "ID", "Take the CPU to be ID"),
	OPTION(MACHINE, HOW, "catalog", KEY_CATALOG, "DIR",
	       "Vendor events and metrics: a kernel's pmu-events/arch tree"),
	OPTION(HOST, HOW, "host-root", KEY_HOST_ROOT, "DIR",
	       "Where the host's files are, seen from a container"),
	OPTION(HOST, HOW, "runtime-dir", KEY_RUNTIME_DIR, "DIR",
	       "One more place, below the host's root, where a runtime keeps its files"),
	OPTION(HOST, HOW, "cgroup-mount", KEY_CGROUP_MOUNT, "DIR", "Where the host's cgroups are"),

	{ 0, { "verbose", 'v', NULL, 0, "Say what is being done, with verifier logs", -1 } },
	{ 0, { "help", OPTION_KEY_HELP, NULL, 0, "Show this help", -1 } },
	{ 0 },
};

const struct shared_option *shared_options(void)
{
	return table;
}

/* Each of these returns NOT_MINE for a key that belongs to another. */
enum { NOT_MINE = 1 };

static int apply_events(struct plan_request *plan, int key, const char *arg, struct error *err)
{
	uint64_t level = 0;
	int ret;

	switch (key) {
	case 'e':
		strings_add(&plan->events, arg);
		return 0;
	case 'M':
		strings_add(&plan->metrics, arg);
		return 0;
	case KEY_METRIC:
		strings_add(&plan->definitions, arg);
		return 0;
	case KEY_METRIC_FILE:
		strings_add(&plan->metric_files, arg);
		return 0;
	case KEY_TOPDOWN:
		plan->topdown_level = plan->topdown_level ? plan->topdown_level : 1;
		return 0;
	case KEY_TD_LEVEL:
		ret = option_number("--td-level", arg, 1, 6, &level, err);
		plan->topdown_level = (int)level;
		return ret;
	default:
		return NOT_MINE;
	}
}

static int check_directory(const char *option, const char *path, struct error *err)
{
	struct stat info;

	if (stat(path, &info))
		return error_usage(err, "%s %s: %s", option, path, strerror(errno));
	if (!S_ISDIR(info.st_mode))
		return error_usage(err, "%s takes a directory, which %s is not", option, path);
	return 0;
}

static int add_runtime_dir(struct host_paths *paths, const char *arg, struct error *err)
{
	for (size_t i = 0; i < RUNTIME_DIRS_MAX; i++) {
		if (!paths->runtime_dirs[i]) {
			paths->runtime_dirs[i] = arg;
			return 0;
		}
	}
	return error_usage(err, "--runtime-dir can be given at most %d times", RUNTIME_DIRS_MAX);
}

static int apply_paths(struct options *options, int key, const char *arg, struct error *err)
{
	switch (key) {
	case KEY_SYSFS:
		options->paths.sysfs = arg;
		options->other_machine = true;
		return check_directory("--sysfs", arg, err);
	case KEY_CPUID:
		options->paths.cpuid = arg;
		options->other_machine = true;
		return 0;
	case KEY_CATALOG:
		options->paths.catalog = arg;
		return 0;
	case KEY_HOST_ROOT:
		options->paths.root = arg;
		return check_directory("--host-root", arg, err);
	case KEY_RUNTIME_DIR:
		return add_runtime_dir(&options->paths, arg, err);
	case KEY_CGROUP_MOUNT:
		options->paths.cgroup_mount = arg;
		return 0;
	default:
		return NOT_MINE;
	}
}

static int apply_selection(struct options *options, int key, const char *arg)
{
	if (key == 'a')
		options->all = true;
	else if (key == 'G')
		strings_add(&options->selection.paths, arg);
	else if (key == KEY_FOR_EACH)
		strings_add(&options->selection.perf_lists, arg);
	else if (key >= KEY_LABEL && key < KEY_LABEL + LABEL_COUNT)
		strings_add(&options->selection.labels[key - KEY_LABEL], arg);
	else
		return NOT_MINE;
	return 0;
}

static int choose_label(struct shape *shape, const char *arg, struct error *err)
{
	const char *names[LABEL_COUNT + 1] = { 0 };
	int label;

	for (label = 0; label < LABEL_COUNT; label++)
		names[label] = label_name(label);
	label = option_choice("--group-by", arg, names, err);
	if (label < 0)
		return label;
	shape->grouped = true;
	shape->group_by = label;
	return 0;
}

static int apply_shape(struct shape *shape, int key, const char *arg, struct error *err)
{
	uint64_t number = 0;
	int ret;

	switch (key) {
	case KEY_GROUP_BY:
		return choose_label(shape, arg, err);
	case KEY_SORT:
		shape->sort = arg;
		return 0;
	case KEY_DEPTH:
		ret = option_number("--depth", arg, 0, INT32_MAX, &number, err);
		shape->has_depth = true;
		shape->depth = (int)number;
		return ret;
	case KEY_LIMIT:
		ret = option_number("--limit", arg, 1, INT32_MAX, &number, err);
		shape->limit = number;
		return ret;
	default:
		return NOT_MINE;
	}
}

static int apply_tasks(struct options *options, int key, const char *arg, struct error *err)
{
	enum task_level level = key == KEY_PER_THREAD ? TASKS_THREADS : TASKS_PROCESSES;

	if (key == 'p' || key == 't')
		return task_list_parse(&options->listed, arg, key == 't', err);
	if (key != KEY_PER_PROCESS && key != KEY_PER_THREAD)
		return NOT_MINE;
	if (options->shape.tasks.level && options->shape.tasks.level != level)
		return error_usage(err, "choose either --per-process or --per-thread");
	options->shape.tasks.level = level;
	return 0;
}

static int apply_places(struct options *options, int key, const char *arg, struct error *err)
{
	int kind = key == 'A' ? PLACE_CPU : key - KEY_PLACE;

	if (key == 'C') {
		options->has_cpus = true;
		if (cpuset_parse(&options->cpus, arg) || !cpuset_count(&options->cpus))
			return error_usage(err, "-C takes a list of CPUs such as 0-3,8, not '%s'",
					   arg);
		return 0;
	}
	if (kind <= PLACE_ALL || kind >= PLACE_KINDS)
		return NOT_MINE;
	if (options->places != PLACE_ALL && (int)options->places != kind)
		return error_usage(err, "choose either --per-%s or --per-%s",
				   place_kind_name(options->places), place_kind_name(kind));
	options->places = kind;
	return 0;
}

static bool is_directory_or_file(const char *path)
{
	struct stat info;

	return !stat(path, &info) && (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode));
}

static int apply_timing(struct options *options, int key, const char *arg, struct error *err)
{
	int ret;

	switch (key) {
	case 'I':
		ret = option_duration("-I", arg, NS_PER_MS, &options->interval_ns, err);
		if (!ret && options->interval_ns < NS_PER_MS)
			return error_usage(err, "-I takes at least 1 millisecond, not '%s'", arg);
		return ret;
	case KEY_INTERVAL_COUNT:
		return option_number("--interval-count", arg, 1, UINT32_MAX,
				     &options->interval_count, err);
	case KEY_DURATION:
		return option_duration("--duration", arg, NS_PER_SEC, &options->duration_ns, err);
	case KEY_TIMEOUT:
		return option_duration("--timeout", arg, NS_PER_MS, &options->duration_ns, err);
	case KEY_FROM:
		options->from = arg;
		options->from_files = is_directory_or_file(arg);
		return 0;
	case KEY_SINCE:
		options->since = arg;
		return 0;
	case KEY_UNTIL:
		options->until = arg;
		return 0;
	case KEY_BASELINE:
		options->baseline = arg;
		return 0;
	case KEY_LAST:
		return option_duration("--last", arg, NS_PER_SEC, &options->last_ns, err);
	default:
		return NOT_MINE;
	}
}

static int apply_rest(struct options *options, const struct syntax *syntax, int key,
		      const char *arg, struct error *err)
{
	static const char *const ways[] = { "auto", "helper", NULL };
	int choice = 0;

	if (key == KEY_FORMAT) {
		choice = options->format = option_choice("--format", arg, syntax->formats, err);
		options->has_format = true;
	} else if (key == KEY_READ_VIA) {
		choice = option_choice("--read-via", arg, ways, err);
		options->force_helper = choice == 1;
	} else if (key == KEY_NO_SCALE) {
		options->no_scale = true;
	} else if (key == 'o') {
		options->output = arg;
	} else if (key == 'v') {
		log_set_verbose(true);
	}
	return choice < 0 ? choice : 0;
}

int shared_option_apply(struct options *options, const struct syntax *syntax, int key,
			const char *arg, struct error *err)
{
	int ret = apply_events(&options->plan, key, arg, err);

	if (ret == NOT_MINE)
		ret = apply_paths(options, key, arg, err);
	if (ret == NOT_MINE)
		ret = apply_selection(options, key, arg);
	if (ret == NOT_MINE)
		ret = apply_shape(&options->shape, key, arg, err);
	if (ret == NOT_MINE)
		ret = apply_tasks(options, key, arg, err);
	if (ret == NOT_MINE)
		ret = apply_places(options, key, arg, err);
	if (ret == NOT_MINE)
		ret = apply_timing(options, key, arg, err);
	return ret == NOT_MINE ? apply_rest(options, syntax, key, arg, err) : ret;
}
