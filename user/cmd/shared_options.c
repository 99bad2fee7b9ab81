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

#define OPTION(group, section, name, key, arg, help)            \
	{                                                       \
		OPTIONS_##group,                                \
		{                                               \
			name, key, arg, 0, help, HELP_##section \
		}                                               \
	}

static const struct shared_option table[] = {
	OPTION(COUNTED, EVENTS, "event", 'e', "LIST", "Count these events, in perf's syntax"),
	OPTION(COUNTED, EVENTS, "metrics", 'M', "LIST", "Compute these metrics or metric groups"),
	OPTION(DEFINE, EVENTS, "metric", KEY_METRIC, "NAME=EXPR", "Compute a metric of your own"),
	OPTION(DEFINE, EVENTS, "metric-file", KEY_METRIC_FILE, "FILE",
	       "Metrics of your own; -M picks among them"),
	OPTION(COUNTED, EVENTS, "topdown", KEY_TOPDOWN, NULL, "Compute the top-down metrics"),
	OPTION(COUNTED, EVENTS, "td-level", KEY_TD_LEVEL, "N",
	       "Compute the top-down metrics down to level N"),

	OPTION(SELECT, CGROUPS, "all", 'a', NULL, "Every cgroup"),
	OPTION(SELECT, CGROUPS, "cgroup", 'G', "PATH", "A cgroup, by path or glob"),
	OPTION(SELECT, CGROUPS, "for-each-cgroup", KEY_FOR_EACH, "LIST",
	       "Cgroups as perf takes them: names and patterns, with commas between"),
	OPTION(SELECT, CGROUPS, "container", KEY_LABEL + LABEL_CONTAINER, "NAME",
	       "Containers, by name, glob or id"),
	OPTION(SELECT, CGROUPS, "pod", KEY_LABEL + LABEL_POD, "NAME", "Pods, by name or glob"),
	OPTION(SELECT, CGROUPS, "namespace", KEY_LABEL + LABEL_NAMESPACE, "NAME",
	       "The pods of a namespace"),
	OPTION(SELECT, CGROUPS, "unit", KEY_LABEL + LABEL_UNIT, "NAME", "systemd units"),
	OPTION(SELECT, CGROUPS, "image", KEY_LABEL + LABEL_IMAGE, "NAME",
	       "The containers of an image"),
	OPTION(PIDS, CGROUPS, "pid", 'p', "PID,...", "Only these processes"),
	OPTION(PIDS, CGROUPS, "tid", 't', "TID,...", "Only these threads"),

	OPTION(GROUP_BY, ROWS, "group-by", KEY_GROUP_BY, "LABEL",
	       "Sum by a label, such as pod, namespace, unit or image"),
	OPTION(SHAPE, ROWS, "depth", KEY_DEPTH, "N",
	       "Go N levels below the root, or below each selected cgroup"),
	OPTION(SHAPE, ROWS, "sort", KEY_SORT, "KEY", "Order by an event, a metric or 'name'"),
	OPTION(SHAPE, ROWS, "limit", KEY_LIMIT, "N", "Keep the first N rows"),
	OPTION(TASKS, ROWS, "per-process", KEY_PER_PROCESS, NULL,
	       "Show the processes inside each cgroup"),
	OPTION(TASKS, ROWS, "per-thread", KEY_PER_THREAD, NULL,
	       "Show the threads inside each cgroup"),

	OPTION(PLACES, CPUS, "per-cpu", 'A', NULL, "One row for each CPU"),
	OPTION(PLACES, CPUS, "per-core", KEY_PLACE + PLACE_CORE, NULL, "One row for each core"),
	OPTION(PLACES, CPUS, "per-cluster", KEY_PLACE + PLACE_CLUSTER, NULL,
	       "One row for each cluster"),
	OPTION(PLACES, CPUS, "per-cache", KEY_PLACE + PLACE_CACHE, NULL,
	       "One row for each last-level cache"),
	OPTION(PLACES, CPUS, "per-die", KEY_PLACE + PLACE_DIE, NULL, "One row for each die"),
	OPTION(PLACES, CPUS, "per-socket", KEY_PLACE + PLACE_SOCKET, NULL,
	       "One row for each socket"),
	OPTION(PLACES, CPUS, "per-node", KEY_PLACE + PLACE_NODE, NULL,
	       "One row for each NUMA node"),
	OPTION(CPUS, CPUS, "cpu", 'C', "LIST", "Only these CPUs, such as 0-3,8"),

	OPTION(INTERVAL, TIME, "interval", 'I', "MS", "Report this often, such as 1000 or 5s"),
	OPTION(INTERVAL, TIME, "interval-count", KEY_INTERVAL_COUNT, "N", "Stop after N intervals"),
	OPTION(DURATION, TIME, "duration", KEY_DURATION, "TIME", "Stop after TIME, such as 5s"),
	OPTION(DURATION, TIME, "timeout", KEY_TIMEOUT, "MS", "Stop after MS milliseconds"),
	OPTION(DELAY, TIME, "delay", 'D', "MS", "Start measuring MS after the command starts"),

	OPTION(FROM, PAST, "from", KEY_FROM, "SOURCE",
	       "Read a collector's socket, a data directory or a saved file"),
	OPTION(FROM, PAST, "last", KEY_LAST, "TIME",
	       "Report on the last TIME, such as 5m or 1h30m"),
	OPTION(FROM, PAST, "since", KEY_SINCE, "WHEN", "Start at WHEN, such as 03:10 or '2h ago'"),
	OPTION(FROM, PAST, "until", KEY_UNTIL, "WHEN", "End at WHEN"),
	OPTION(BASELINE, PAST, "baseline", KEY_BASELINE, "TIME|FILE",
	       "Show the change against that much earlier, or against a saved file"),

	OPTION(OUTPUT, OUTPUT, "format", KEY_FORMAT, "FORMAT", "The report's format"),
	OPTION(OUTPUT, OUTPUT, "output", 'o', "FILE",
	       "Write the report to FILE; - is standard output"),

	OPTION(READING, EVENTS, "read-via", KEY_READ_VIA, "WAY",
	       "auto, or helper to read software counters as hardware ones are read"),
	OPTION(READING, EVENTS, "no-scale", KEY_NO_SCALE, NULL, "Do not scale multiplexed counts"),
	OPTION(MACHINE, HOST, "sysfs", KEY_SYSFS, "DIR", "Read the machine's description from DIR"),
	OPTION(MACHINE, HOST, "cpuid", KEY_CPUID, "ID", "Take the CPU to be ID"),
	OPTION(MACHINE, HOST, "catalog", KEY_CATALOG, "DIR",
	       "Vendor events and metrics: a kernel's pmu-events/arch tree"),
	OPTION(HOST, HOST, "host-root", KEY_HOST_ROOT, "DIR",
	       "Where the host's files are, seen from a container ($CGPERF_HOST_ROOT)"),
	OPTION(HOST, HOST, "runtime-dir", KEY_RUNTIME_DIR, "DIR",
	       "One more place, below the host's root, where a runtime keeps its files"),
	OPTION(HOST, HOST, "cgroup-mount", KEY_CGROUP_MOUNT, "DIR", "Where the host's cgroups are"),

	OPTION(QUIET, OTHER, "quiet", 'q', NULL, "Print no warnings or progress"),
	{ 0,
	  { "verbose", 'v', NULL, 0, "Say what is being done, with verifier logs", HELP_OTHER } },
	{ 0, { "help", OPTION_KEY_HELP, NULL, 0, "Show this help", HELP_OTHER } },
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
	case 'D':
		if (parse_duration(arg, NS_PER_MS, &options->delay_ns))
			return error_usage(
				err, "-D takes a time to wait, such as 500ms or 2s, not '%s'", arg);
		return 0;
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
	} else if (key == 'q') {
		options->quiet = true;
		log_set_quiet(true);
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
