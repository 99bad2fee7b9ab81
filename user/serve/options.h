/* The options of `cgperf serve`, from its command line and its configuration file. */
#pragma once

#include "cmd/options.h"
#include "history/limits.h"
#include "history/recent.h"
#include "serve/config_file.h"
#include "serve/listen.h"

/* Defaults are filled in. Strings are borrowed from argv or from `settings`. */
struct serve_options {
	struct options shared;
	const char *config, *cadvisor_config;
	bool check, no_cgroup_files, no_waits, lean;
	uint64_t reload; /* the pid of another collector, or 0 */

	struct listen_address listen;
	struct strings scrape_users; /* lists, as typed */
	const char *token_file, *tls_cert, *tls_key;

	const char *socket; /* NULL for none */
	bool socket_given;
	const char *socket_group;

	struct history_limits history;
	const char *data_dir; /* NULL for none */
	struct store_limits store;
	unsigned int schemas;
	uint64_t max_series, linger_ns, window_ns;

	struct settings settings;
};

/*
 * Reads the command line and the files that it names. The command line has the last word, and lists
 * add up. Returns as options_parse() does; free the options in every case.
 */
int serve_options_load(struct serve_options *options, int argc, char **argv, struct error *err);
void serve_options_free(struct serve_options *options);

/* Whether the counters that were opened for one would do for the other. */
bool serve_options_count_alike(const struct serve_options *a, const struct serve_options *b);

/* Refuses what cannot change once capabilities are dropped. */
int serve_options_check_reload(const struct serve_options *running,
			       const struct serve_options *next, struct error *err);
