#include "serve/options.h"
#include "counting/counting.h"

#include "base/text.h"
#include "event/reason_table.h"
#include "history/archive.h"
#include "serve/access.h"
#include "serve/cadvisor.h"
#include "serve/totals.h"

enum { DEFAULT_MAX_SERIES = 200000, DEFAULT_LINGER_SECONDS = 120, DEFAULT_WINDOW_SECONDS = 15 };

typedef struct serve_options option_owner;

static int take_listen(const struct option_use *use)
{
	struct serve_options *options = use->owner;

	options->listen = (struct listen_address){ 0 }; /* a reload compares all its bytes */
	return listen_parse(&options->listen, use->value, use->err);
}

static const struct option_spec own_options[] = {
	{ "config", 0, "FILE", HELP_OTHER, "Read options from FILE, and again on SIGHUP",
	  AS_TEXT(config), .flags = OPTION_NOT_IN_FILE },
	{ "check", 0, NULL, HELP_OTHER, "Check the options and the files, and exit",
	  AS_SWITCH(check, true), .flags = OPTION_NOT_IN_FILE },
	{ "reload", 0, "PID", HELP_OTHER, "Make that collector reload, and fail if it cannot",
	  AS_NUMBER(reload, 1, INT32_MAX), .flags = OPTION_NOT_IN_FILE },
	{ "listen", 0, "ADDR:PORT", HELP_EXPORT, "Serve /metrics here (" DEFAULT_LISTEN ")",
	  AS(take_listen, listen.socket), .flags = OPTION_RESTART },
	{ "scrape-user", 0, "NAME", HELP_EXPORT,
	  "Who may scrape on loopback, besides those who may query (" ACCESS_DEFAULT_USER ")",
	  AS_LIST(scrape_users) },
	{ "token-file", 0, "FILE", HELP_EXPORT,
	  "Answer only scrapers that give the bearer token in FILE", AS_TEXT(token_file) },
	{ "tls-cert", 0, "FILE", HELP_EXPORT, "Serve HTTPS with this PEM certificate",
	  AS_TEXT(tls_cert) },
	{ "tls-key", 0, "FILE", HELP_EXPORT, "The private key of that certificate",
	  AS_TEXT(tls_key) },
	{ "socket", 0, "PATH", HELP_QUERIES, "Answer queries here, or 'none' (" DEFAULT_SOCKET ")",
	  AS_TEXT(socket), NOTED_IN(socket_given), .flags = OPTION_RESTART | OPTION_OR_NONE },
	{ "socket-group", 0, "GROUP", HELP_QUERIES, "Who may query (cgperf, if it exists)",
	  AS_TEXT(socket_group), .flags = OPTION_RESTART },
	{ "history", 0, "TIME", HELP_QUERIES, "Keep this much of the past in memory (15m)",
	  AS_TIME(history.span_ns, NS_PER_SEC, 1) },
	{ "history-memory", 0, "SIZE", HELP_QUERIES,
	  "Keep no more than this in memory for queries (64M)",
	  AS_SIZE(history.bytes, 1 << 20, 1 << 20), .max = UINT64_C(64) << 30,
	  .takes = "a size from 1M to 64G, such as 64M" },
	{ "data-dir", 0, "DIR", HELP_QUERIES, "Record history in DIR, or 'none' (none)",
	  AS_TEXT(data_dir), .takes = "a directory, or 'none'",
	  .flags = OPTION_RESTART | OPTION_OR_NONE },
	{ "retention", 0, "TIME", HELP_QUERIES, "Keep this much recorded history (7d)",
	  AS_TIME(store.retention_ns, 0, STORE_SHORTEST_RETENTION_NS),
	  .takes = "a time of 10s or more, such as 12h or 30d" },
	{ "max-disk", 0, "SIZE", HELP_QUERIES, "Keep no more than this on the disk (1G)",
	  AS_SIZE(store.bytes, 1, STORE_FEWEST_BYTES),
	  .takes = "a size of 1M or more, such as 500M or 2G" },
	{ "interval", 'I', "MS", HELP_TIME, "The time between readings (1000)",
	  AS_TIME(shared.interval_ns, NS_PER_MS, 10 * NS_PER_MS), .max = 60 * NS_PER_SEC,
	  .takes = "a time from 10ms to 60s" },
	{ "depth", 0, "N", HELP_EXPORT,
	  "Export N levels below the root, or below each selected cgroup",
	  AS_NUMBER(shared.shape.depth, 0, INT32_MAX), NOTED_IN(shared.shape.has_depth) },
	{ "max-series", 0, "N", HELP_EXPORT, "Past this, fold cgroups into parents (200000)",
	  AS_NUMBER(max_series, 10, 10000000) },
	{ "lean", 0, NULL, HELP_EXPORT,
	  "Export only CPU time, memory and notable losses, for large fleets",
	  AS_SWITCH(lean, true), .flags = OPTION_REOPEN },
	{ "linger", 0, "TIME", HELP_EXPORT, "Export a removed cgroup for this long (2m)",
	  AS_TIME(linger_ns, NS_PER_SEC, 1) },
	{ "window", 0, "TIME", HELP_EXPORT, "Work out gauges over at least this long (15s)",
	  AS_TIME(window_ns, NS_PER_SEC, 1) },
	{ "no-cgroup-files", 0, NULL, HELP_EVENTS,
	  "Leave limits, throttling, pressure, memory and I/O out of the default events",
	  AS_SWITCH(no_cgroup_files, true), .flags = OPTION_REOPEN },
	{ "no-waits", 0, NULL, HELP_EVENTS, "Do not measure waits for a CPU, or other lost time",
	  AS_SWITCH(no_waits, true), .flags = OPTION_REOPEN },
	{ "cadvisor-config", 0, "FILE", HELP_EVENTS, "Count the events of cAdvisor's perf file",
	  AS_TEXT(cadvisor_config) },
	{ "schema", 0, "NAMES", HELP_EXPORT, "Whose metric names: cgperf, cadvisor or both",
	  AS_CHOICE(schemas, SCHEMA_CGPERF, "cgperf", "cadvisor", "both") },
	{ 0 },
};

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
};

static void set_defaults(struct serve_options *options, struct error *err)
{
	*options = (struct serve_options){ .shared = options_defaults(),
					   .socket = DEFAULT_SOCKET,
					   .history = { HISTORY_DEFAULT_NS, HISTORY_DEFAULT_BYTES },
					   .store = { STORE_DEFAULT_RETENTION_NS,
						      STORE_DEFAULT_BYTES },
					   .max_series = DEFAULT_MAX_SERIES,
					   .linger_ns = DEFAULT_LINGER_SECONDS * NS_PER_SEC,
					   .window_ns = DEFAULT_WINDOW_SECONDS * NS_PER_SEC };
	options->shared.max_overhead = SERVE_MAX_OVERHEAD;
	listen_parse(&options->listen, DEFAULT_LISTEN, err);
}

static int read_settings(struct serve_options *options, const char *path, struct error *err)
{
	char *text;
	int ret = config_read(path, &text, err);

	if (ret)
		return ret;
	ret = config_parse(&options->settings, text, err);
	free(text);
	for (size_t i = 0; i < options->settings.len && !ret; i++) {
		const struct setting *setting = &options->settings.at[i];

		ret = options_set(&options->shared, &syntax, setting->option, setting->value, err);
		if (ret)
			error_prefix(err, ret, "line %d", setting->line);
	}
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
						  CGROUP_IO_WRITE_BYTES, CGROUP_MEMORY_PRESSURE,
						  CGROUP_IO_PRESSURE,	 CGROUP_MEMORY_WORKING_SET,
						  CGROUP_MEMORY_PEAK,	 CGROUP_CPU_ALLOWANCE,
						  CGROUP_MEMORY_HIGH };

	for (size_t i = 0; i < ARRAY_SIZE(stats); i++)
		strings_add(&request->optional_events, cgroup_stat_info(stats[i])->name);
	stat_each(stat, SETTING_STATS)
		strings_add(&request->optional_events, cgroup_stat_info(stat)->name);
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
	for (const struct derived_event *event = derived_events();
	     !options->no_waits && event->name; event++)
		strings_add(&shared->plan.optional_events, event->name);
	shared->continuous = true;
	return ret;
}

int serve_options_load(struct serve_options *options, int argc, char **argv, struct error *err)
{
	const char *config;
	int ret;

	set_defaults(options, err);
	ret = options_parse(&options->shared, &syntax, argc, argv, err);
	config = options->config;
	/* It is the collector that has to see what is wrong with its file. */
	if (!ret && config && !options->reload) {
		serve_options_free(options);
		set_defaults(options, err);
		ret = read_settings(options, config, err)
			      ?: options_parse(&options->shared, &syntax, argc, argv, err);
	}
	return ret ? ret : complete(options, err);
}

void serve_options_free(struct serve_options *options)
{
	options_free(&options->shared);
	strings_free(&options->scrape_users);
	config_free(&options->settings);
}

/* The files that define metrics may have been edited, so having any makes a difference. */
bool serve_options_count_alike(const struct serve_options *a, const struct serve_options *b)
{
	return !a->shared.plan.metric_files.len &&
	       !options_differ(&a->shared, &b->shared, &syntax, OPTION_REOPEN);
}

int serve_options_check_reload(const struct serve_options *running,
			       const struct serve_options *next, struct error *err)
{
	const char *changed =
		options_differ(&running->shared, &next->shared, &syntax, OPTION_RESTART);

	return changed ? error_usage(err, "changing --%s takes a restart", changed) : 0;
}
