#include "cmd/serve/options.h"

#include "base/log.h"
#include "base/text.h"
#include "cmd/serve/cadvisor.h"
#include "cmd/serve/config_file.h"
#include "event/waits.h"
#include "export/totals.h"
#include "history/archive.h"
#include "serve/access.h"

enum {
	KEY_CONFIG = OPTION_KEY_OWN,
	KEY_CHECK,
	KEY_RELOAD,
	KEY_LISTEN,
	KEY_SCRAPE_USER,
	KEY_TOKEN_FILE,
	KEY_TLS_CERT,
	KEY_TLS_KEY,
	KEY_SOCKET,
	KEY_SOCKET_GROUP,
	KEY_HISTORY,
	KEY_HISTORY_MEMORY,
	KEY_DATA_DIR,
	KEY_RETENTION,
	KEY_MAX_DISK,
	KEY_DEPTH,
	KEY_MAX_SERIES,
	KEY_LINGER,
	KEY_WINDOW,
	KEY_CADVISOR,
	KEY_SCHEMA,
	KEY_NO_CGROUP_FILES,
	KEY_NO_WAITS,
};

enum { DEFAULT_MAX_SERIES = 200000, DEFAULT_LINGER_SECONDS = 120, DEFAULT_WINDOW_SECONDS = 15 };

#define OPTION(section, name, key, value, help)           \
	{                                                 \
		name, key, value, 0, help, HELP_##section \
	}

static const struct argp_option own_options[] = {
	OPTION(OTHER, "config", KEY_CONFIG, "FILE", "Read options from FILE, and again on SIGHUP"),
	OPTION(OTHER, "check", KEY_CHECK, NULL, "Check the options and the files, and exit"),
	OPTION(OTHER, "reload", KEY_RELOAD, "PID",
	       "Make that collector reload, and fail if it cannot"),
	OPTION(EXPORT, "listen", KEY_LISTEN, "ADDR:PORT",
	       "Serve /metrics here (" DEFAULT_LISTEN ")"),
	OPTION(EXPORT, "scrape-user", KEY_SCRAPE_USER, "NAME",
	       "Who may scrape on loopback, besides those who may query (" ACCESS_DEFAULT_USER ")"),
	OPTION(EXPORT, "token-file", KEY_TOKEN_FILE, "FILE",
	       "Answer only scrapers that give the bearer token in FILE"),
	OPTION(EXPORT, "tls-cert", KEY_TLS_CERT, "FILE", "Serve HTTPS with this PEM certificate"),
	OPTION(EXPORT, "tls-key", KEY_TLS_KEY, "FILE", "The private key of that certificate"),
	OPTION(QUERIES, "socket", KEY_SOCKET, "PATH",
	       "Answer queries here, or 'none' (" DEFAULT_SOCKET ")"),
	OPTION(QUERIES, "socket-group", KEY_SOCKET_GROUP, "GROUP",
	       "Who may query (cgperf, if it exists)"),
	OPTION(QUERIES, "history", KEY_HISTORY, "TIME",
	       "Keep this much of the past in memory (15m)"),
	OPTION(QUERIES, "history-memory", KEY_HISTORY_MEMORY, "SIZE",
	       "Keep no more than this in memory for queries (64M)"),
	OPTION(QUERIES, "data-dir", KEY_DATA_DIR, "DIR", "Record history in DIR, or 'none' (none)"),
	OPTION(QUERIES, "retention", KEY_RETENTION, "TIME", "Keep this much recorded history (7d)"),
	OPTION(QUERIES, "max-disk", KEY_MAX_DISK, "SIZE",
	       "Keep no more than this on the disk (1G)"),
	OPTION(TIME, "interval", 'I', "MS", "The time between readings (1000)"),
	OPTION(EXPORT, "depth", KEY_DEPTH, "N",
	       "Export N levels below the root, or below each selected cgroup"),
	OPTION(EXPORT, "max-series", KEY_MAX_SERIES, "N",
	       "Past this, fold cgroups into parents (200000)"),
	OPTION(EXPORT, "linger", KEY_LINGER, "TIME", "Export a removed cgroup for this long (2m)"),
	OPTION(EXPORT, "window", KEY_WINDOW, "TIME",
	       "Work out gauges over at least this long (15s)"),
	OPTION(EVENTS, "no-cgroup-files", KEY_NO_CGROUP_FILES, NULL,
	       "Leave limits, throttling, pressure, memory and I/O out of the default events"),
	OPTION(EVENTS, "no-waits", KEY_NO_WAITS, NULL, "Do not measure waits for a CPU"),
	OPTION(EVENTS, "cadvisor-config", KEY_CADVISOR, "FILE",
	       "Count the events of cAdvisor's perf file"),
	OPTION(EXPORT, "schema", KEY_SCHEMA, "NAMES",
	       "Whose metric names: cgperf, cadvisor or both"),
	{ 0 },
};

/* A bare number is in MiB. */
static int parse_history_memory(struct serve_options *options, const char *arg, struct error *err)
{
	const uint64_t mib = 1 << 20, most = 65536 * mib;
	uint64_t bytes = 0;

	if (!parse_u64(arg, &bytes))
		bytes = bytes <= most ? bytes * mib : 0;
	else if (parse_size(arg, &bytes))
		bytes = 0;
	if (bytes < mib || bytes > most)
		return error_usage(
			err, "--history-memory takes a size from 1M to 64G, such as 64M, not '%s'",
			arg);
	options->history.bytes = bytes;
	return 0;
}

static int parse_number(struct serve_options *options, int key, const char *arg, struct error *err)
{
	uint64_t number = 0;
	int ret;

	switch (key) {
	case KEY_HISTORY:
		return option_duration("--history", arg, NS_PER_SEC, &options->history.span_ns,
				       err);
	case KEY_LINGER:
		return option_duration("--linger", arg, NS_PER_SEC, &options->linger_ns, err);
	case KEY_WINDOW:
		return option_duration("--window", arg, NS_PER_SEC, &options->window_ns, err);
	case KEY_RELOAD:
		return option_number("--reload", arg, 1, INT32_MAX, &options->reload, err);
	case KEY_MAX_SERIES:
		return option_number("--max-series", arg, 10, 10000000, &options->max_series, err);
	case KEY_HISTORY_MEMORY:
		return parse_history_memory(options, arg, err);
	case KEY_DEPTH:
		ret = option_number("--depth", arg, 0, INT32_MAX, &number, err);
		options->shared.shape.has_depth = true;
		options->shared.shape.depth = (int)number;
		return ret;
	default:
		ret = option_duration("-I", arg, NS_PER_MS, &number, err);
		options->shared.interval_ns = number;
		if (!ret && (number < 10 * NS_PER_MS || number > 60 * NS_PER_SEC))
			return error_usage(err, "-I takes from 10ms to 60s, not '%s'", arg);
		return ret;
	}
}

static int parse_store(struct serve_options *options, int key, const char *arg, struct error *err)
{
	struct store_limits *limits = &options->store;

	if (key == KEY_DATA_DIR && !*arg)
		return error_usage(err, "--data-dir takes a directory, or 'none'");
	if (key == KEY_DATA_DIR)
		options->data_dir = strcasecmp(arg, "none") == 0 ? NULL : arg;
	if (key == KEY_RETENTION && (parse_duration(arg, 0, &limits->retention_ns) ||
				     limits->retention_ns < STORE_SHORTEST_RETENTION_NS))
		return error_usage(
			err,
			"--retention takes a time of 10s or more, such as 12h or 30d, not '%s'",
			arg);
	if (key == KEY_MAX_DISK &&
	    (parse_size(arg, &limits->bytes) || limits->bytes < STORE_FEWEST_BYTES))
		return error_usage(
			err, "--max-disk takes a size of 1M or more, such as 500M or 2G, not '%s'",
			arg);
	return 0;
}

static void note_credential(struct serve_options *options, int key, const char *arg)
{
	if (key == KEY_SCRAPE_USER)
		strings_add(&options->scrape_users, arg);
	else if (key == KEY_TOKEN_FILE)
		options->token_file = arg;
	else if (key == KEY_TLS_CERT)
		options->tls_cert = arg;
	else
		options->tls_key = arg;
}

static int parse_own(void *own, int key, const char *arg, struct error *err)
{
	static const char *const schemas[] = { "cgperf", "cadvisor", "both", NULL };
	struct serve_options *options = own;
	int choice;

	switch (key) {
	case KEY_CONFIG:
		options->config = arg;
		return 0;
	case KEY_CHECK:
		options->check = true;
		return 0;
	case KEY_NO_CGROUP_FILES:
		options->no_cgroup_files = true;
		return 0;
	case KEY_NO_WAITS:
		options->no_waits = true;
		return 0;
	case KEY_LISTEN:
		return listen_parse(&options->listen, arg, err);
	case KEY_SCRAPE_USER:
	case KEY_TOKEN_FILE:
	case KEY_TLS_CERT:
	case KEY_TLS_KEY:
		note_credential(options, key, arg);
		return 0;
	case KEY_SOCKET:
		options->socket = strcasecmp(arg, "none") == 0 ? NULL : arg;
		options->socket_given = true;
		return 0;
	case KEY_SOCKET_GROUP:
		options->socket_group = arg;
		return 0;
	case KEY_DATA_DIR:
	case KEY_RETENTION:
	case KEY_MAX_DISK:
		return parse_store(options, key, arg, err);
	case KEY_CADVISOR:
		options->cadvisor_config = arg;
		return 0;
	case KEY_SCHEMA:
		choice = option_choice("--schema", arg, schemas, err);
		options->schemas = choice + 1; /* the choices are in the order of their bits */
		return choice < 0 ? choice : 0;
	default:
		return parse_number(options, key, arg, err);
	}
}

static const struct syntax syntax = {
	.name = "serve",
	.summary = "Count all the time, for Prometheus and for 'cgperf stat', 'blame' and 'top'.",
	.notes = "A configuration file has one of these options on each line, as in 'max-series = 50000'. Selecting cgroups changes what is exported; the query socket always has them all.",
	.common = "config check listen data-dir retention event metrics",
	.examples = {
		{ "Serve /metrics on the default address", "cgperf serve" },
		{ "Record a month of history too", "cgperf serve --data-dir /var/lib/cgperf/history --retention 30d" },
		{ "Check an edited configuration", "cgperf serve --config /etc/cgperf/serve.conf --check" },
	},
	.groups = OPTIONS_EVENTS | OPTIONS_MACHINE | OPTIONS_HOST | OPTIONS_SELECT |
		  OPTIONS_GROUP_BY | OPTIONS_PLACES | OPTIONS_CPUS | OPTIONS_READING,
	.own = own_options,
	.parse_own = parse_own,
};

/* Parses `words`, which it takes over, and then argv, which starts with the command's name. */
static int parse(struct serve_options *options, struct strings words, int argc, char **argv,
		 struct error *err)
{
	VEC(char *) all = { 0 };
	int ret;

	*options = (struct serve_options){ .socket = DEFAULT_SOCKET,
					   .history = { HISTORY_DEFAULT_NS, HISTORY_DEFAULT_BYTES },
					   .store = { STORE_DEFAULT_RETENTION_NS,
						      STORE_DEFAULT_BYTES },
					   .max_series = DEFAULT_MAX_SERIES,
					   .linger_ns = DEFAULT_LINGER_SECONDS * NS_PER_SEC,
					   .window_ns = DEFAULT_WINDOW_SECONDS * NS_PER_SEC,
					   .words = words };
	listen_parse(&options->listen, DEFAULT_LISTEN, err);
	vec_push(&all, argv[0]);
	vec_each(word, &words)
		vec_push(&all, *word);
	for (int i = 1; i < argc; i++)
		vec_push(&all, argv[i]);
	vec_push(&all, NULL);
	ret = options_parse(&options->shared, &syntax, options, (int)all.len - 1, all.at, err);
	vec_free(&all);
	return ret;
}

static void add_words(struct strings *words, const char *option, const char *value)
{
	bool joined = value && option[1] == '-';

	vec_push(words, joined ? xasprintf("%s=%s", option, value) : xstrdup(option));
	if (value && !joined)
		strings_add(words, value);
}

/* Parses one option alone, so that an error has a line and cannot swallow the next one. */
static int try_option(const char *option, const char *value, struct error *err)
{
	bool verbose = log_is_verbose();
	struct strings words = { 0 };
	struct serve_options alone;
	int ret;

	add_words(&words, option, value);
	ret = parse(&alone, words, 1, (char *[]){ "serve" }, err);
	if (ret == OPTIONS_DONE || (!ret && (alone.config || alone.check || alone.reload)))
		ret = error_usage(err, "%s belongs on the command line", option);
	serve_options_free(&alone);
	log_set_verbose(verbose);
	return ret;
}

static int add_setting(struct strings *words, const struct setting *setting, struct error *err)
{
	int truth = config_truth(setting), ret;

	/* A switch is an option that is valid with no value. For any other, "no" is a name. */
	if (truth >= 0 && !try_option(setting->option, NULL, err)) {
		if (truth)
			add_words(words, setting->option, NULL);
		return 0;
	}
	ret = try_option(setting->option, setting->value, err);
	if (ret)
		return error_prefix(err, ret, "line %d", setting->line);
	add_words(words, setting->option, setting->value);
	return 0;
}

static int read_words(struct strings *words, const char *path, struct error *err)
{
	struct settings settings = { 0 };
	char *text;
	int ret = config_read(path, &text, err);

	if (ret)
		return ret;
	ret = config_parse(&settings, text, err);
	for (size_t i = 0; i < settings.len && !ret; i++)
		ret = add_setting(words, &settings.at[i], err);
	config_free(&settings);
	free(text);
	return ret ? error_prefix(err, ret, "%s", path) : 0;
}

static int read_cadvisor(struct strings *events, const char *path, struct error *err)
{
	char *text;
	int ret = config_read(path, &text, err);

	if (ret)
		return ret;
	ret = cadvisor_parse(events, text, err);
	free(text);
	return ret ? error_prefix(err, ret, "%s", path) : 0;
}

/* Events replace the default ones, but never the clock; metrics add to them. */
static void complete_request(struct plan_request *request)
{
	if (!request->events.len)
		request->with_defaults = true;
	else if (!lists_have_name(&request->events, "cpu-clock") &&
		 !lists_have_name(&request->events, "task-clock"))
		strings_add(&request->events, "cpu-clock");
}

static void add_cgroup_figures(struct plan_request *request)
{
	static const enum cgroup_stat stats[] = { CGROUP_THROTTLED_TIME, CGROUP_CPU_PRESSURE,
						  CGROUP_CPU_LIMIT,	 CGROUP_MEMORY_USAGE,
						  CGROUP_MEMORY_LIMIT,	 CGROUP_IO_READ_BYTES,
						  CGROUP_IO_WRITE_BYTES };

	for (size_t i = 0; i < ARRAY_SIZE(stats); i++)
		strings_add(&request->optional_events, cgroup_stat_info(stats[i])->name);
}

static int complete(struct serve_options *options, struct error *err)
{
	struct options *shared = &options->shared;
	int ret = 0;

	if (!options->schemas)
		options->schemas = options->cadvisor_config ? SCHEMA_CADVISOR : SCHEMA_CGPERF;
	if (!shared->interval_ns)
		shared->interval_ns = NS_PER_SEC;
	if (shared->shape.grouped && shared->shape.has_depth)
		return error_usage(err, "choose either --group-by or --depth");
	if (shared->shape.grouped && options->schemas & SCHEMA_CADVISOR)
		return error_usage(err, "cAdvisor's series are per cgroup, so --group-by needs "
					"--schema cgperf");
	if (options->cadvisor_config)
		ret = read_cadvisor(&shared->plan.events, options->cadvisor_config, err);
	complete_request(&shared->plan);
	if (shared->plan.with_defaults && !options->no_cgroup_files)
		add_cgroup_figures(&shared->plan);
	for (const struct wait_event *event = wait_events(); !options->no_waits && event->name;
	     event++)
		strings_add(&shared->plan.optional_events, event->name);
	shared->continuous = true;
	return ret;
}

int serve_options_load(struct serve_options *options, int argc, char **argv, struct error *err)
{
	struct strings words = { 0 };
	int ret = parse(options, words, argc, argv, err);

	/* It is the collector that has to see what is wrong with its file. */
	if (!ret && options->config && !options->reload) {
		ret = read_words(&words, options->config, err);
		if (ret) {
			strings_free(&words);
			return ret;
		}
		serve_options_free(options);
		ret = parse(options, words, argc, argv, err);
	}
	return ret ? ret : complete(options, err);
}

void serve_options_free(struct serve_options *options)
{
	options_free(&options->shared);
	strings_free(&options->scrape_users);
	strings_free(&options->words);
}

static bool same_list(const struct strings *a, const struct strings *b)
{
	bool same = a->len == b->len;

	for (size_t i = 0; same && i < a->len; i++)
		same = labels_equal(a->at[i], b->at[i]);
	return same;
}

/* The files that define metrics may have been edited, so having any makes requests differ. */
static bool same_request(const struct plan_request *a, const struct plan_request *b)
{
	return same_list(&a->events, &b->events) && same_list(&a->metrics, &b->metrics) &&
	       same_list(&a->optional_events, &b->optional_events) &&
	       same_list(&a->definitions, &b->definitions) && !a->metric_files.len &&
	       !b->metric_files.len && a->topdown_level == b->topdown_level;
}

static bool same_paths(const struct host_paths *a, const struct host_paths *b)
{
	for (int i = 0; i < RUNTIME_DIRS_MAX; i++)
		if (!labels_equal(a->runtime_dirs[i], b->runtime_dirs[i]))
			return false;
	return labels_equal(a->sysfs, b->sysfs) && labels_equal(a->root, b->root) &&
	       labels_equal(a->cgroup_mount, b->cgroup_mount) && labels_equal(a->cpuid, b->cpuid) &&
	       labels_equal(a->catalog, b->catalog);
}

bool serve_options_count_alike(const struct serve_options *a, const struct serve_options *b)
{
	const struct options *x = &a->shared, *y = &b->shared;

	return same_request(&x->plan, &y->plan) && same_paths(&x->paths, &y->paths) &&
	       cpuset_equal(&x->cpus, &y->cpus) && x->force_helper == y->force_helper &&
	       x->no_scale == y->no_scale;
}

int serve_options_check_reload(const struct serve_options *running,
			       const struct serve_options *next, struct error *err)
{
	const char *changed = NULL;

	if (running->listen.len != next->listen.len ||
	    memcmp(&running->listen.socket, &next->listen.socket, next->listen.len) != 0)
		changed = "--listen";
	else if (!labels_equal(running->socket, next->socket))
		changed = "--socket";
	else if (!labels_equal(running->socket_group, next->socket_group))
		changed = "--socket-group";
	else if (!labels_equal(running->data_dir, next->data_dir))
		changed = "--data-dir";
	return changed ? error_usage(err, "changing %s takes a restart", changed) : 0;
}
