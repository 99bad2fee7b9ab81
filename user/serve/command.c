/* cgperf serve: start-up, reloads and shutdown. serve/service.h does the work in between. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "cmd/commands.h"
#include "cmd/session.h"
#include "cmd/signals.h"
#include "serve/capabilities.h"
#include "serve/credentials.h"
#include "serve/notify.h"
#include "serve/options.h"
#include "serve/reload.h"
#include "serve/service.h"

/* A session, with the options that it borrows. It may serve several configurations in turn. */
struct counters {
	struct options options;
	struct session session;
	struct configuration *opener; /* owned; its strings are the ones in `options` */
};

struct configuration {
	struct serve_options options;
	struct selection *selection;
	struct http_credentials credentials; /* until the HTTP server takes them */
};

struct server {
	int argc;
	char **argv;
	struct configuration *configuration;
	struct counters *counters;
	struct service *service;
	struct http *http;
	struct listen_address address;	/* with the port that was chosen */
	struct disk_recorder *recorder; /* NULL without --data-dir */
};

static void configuration_free(struct configuration *configuration)
{
	if (!configuration)
		return;
	selection_free(configuration->selection);
	http_credentials_free(&configuration->credentials);
	serve_options_free(&configuration->options);
	free(configuration);
}

static int configuration_load(const struct server *server, struct configuration **out,
			      struct error *err)
{
	struct configuration *configuration = *out = xcalloc(1, sizeof(**out));
	int ret = serve_options_load(&configuration->options, server->argc, server->argv, err);

	if (ret || configuration->options.reload)
		return ret;
	return credentials_load(&configuration->credentials, &configuration->options, err);
}

/* Frees a configuration that is no longer in force, as far as the counters do not still need it. */
static void configuration_retire(struct configuration *configuration,
				 const struct counters *counters)
{
	if (counters && counters->opener == configuration) {
		selection_free(configuration->selection);
		configuration->selection = NULL;
	} else {
		configuration_free(configuration);
	}
}

static void counters_close(struct counters *counters)
{
	if (!counters)
		return;
	session_close(&counters->session);
	configuration_free(counters->opener);
	free(counters);
}

/* Every cgroup is counted whatever is exported, so the session is not told of the selection. */
static int counters_open(struct configuration *configuration, struct counters **out,
			 struct error *err)
{
	struct counters *counters = *out = xcalloc(1, sizeof(*counters));

	counters->opener = configuration;
	counters->options = configuration->options.shared;
	counters->options.selection = (struct selection_request){ 0 };
	counters->options.shape = (struct shape){ 0 };
	return session_open(&counters->session, &counters->options, false, err);
}

static int prepare(struct configuration *configuration, struct counters *counters,
		   struct service_setup *setup, struct error *err)
{
	const struct serve_options *options = &configuration->options;
	struct feed *feed = counters->session.feed;
	int ret = 0;

	if (!selection_request_empty(&options->shared.selection))
		ret = selection_new(&options->shared.selection, feed->mount, feed->tree,
				    feed->namer, &configuration->selection, err);
	/* What matches nothing yet is still exported once it does. */
	if (configuration->selection) {
		selection_update(configuration->selection, 0);
		selection_warn_unmatched(configuration->selection);
	}
	*setup = (struct service_setup){
		.totals = { .rows = { &counters->session.plan, feed, configuration->selection,
				      .shape = options->shared.shape },
			    .places = options->shared.places,
			    .schemas = options->schemas,
			    .default_events = options->shared.plan.with_defaults,
			    .lean = options->lean,
			    .max_series = options->max_series,
			    .linger_ns = options->linger_ns,
			    .window_ns = options->window_ns },
		.interval_ns = options->shared.interval_ns,
		.history = options->history,
		.store = options->store,
	};
	return ret;
}

/* Builds all that is new beside the old, and lets go of whichever is not in force at the end. */
static int try_reload(struct server *server, struct error *err)
{
	struct counters *counters = server->counters, *spare_counters;
	struct configuration *next, *spare;
	struct service_setup setup;
	int ret = configuration_load(server, &next, err);

	if (!ret)
		ret = serve_options_check_reload(&server->configuration->options, &next->options,
						 err);
	if (!ret && !serve_options_count_alike(&counters->opener->options, &next->options))
		ret = counters_open(next, &counters, err);
	if (!ret)
		ret = prepare(next, counters, &setup, err);
	if (!ret)
		ret = service_switch(server->service, &setup, err);

	spare = ret ? next : server->configuration;
	spare_counters = ret ? counters : server->counters;
	if (!ret) {
		server->configuration = next;
		server->counters = counters;
	}
	configuration_retire(spare, spare_counters);
	if (spare_counters != server->counters)
		counters_close(spare_counters);
	return ret;
}

/* Tells systemd, and the log if the address is news. */
static void announce_ready(const struct server *server, bool news)
{
	const char *scheme = http_has_tls(server->http) ? "https" : "http";
	char *where = listen_format(&server->address);

	if (news)
		log_info("serving %s://%s/metrics", scheme, where);
	notify_manager("READY=1\nSTATUS=Serving %s://%s/metrics", scheme, where);
	free(where);
}

/* Fails only if the collector cannot go on. */
static int reload(struct server *server, const struct signalfd_siginfo *request, struct error *err)
{
	bool had_tls = http_has_tls(server->http);
	struct error refusal = { 0 };
	int refused, ret;

	notify_manager("RELOADING=1\nMONOTONIC_USEC=%llu", (unsigned long long)now_ns() / 1000);
	refused = try_reload(server, &refusal);
	ret = refused ? 0 : http_switch(server->http, &server->configuration->credentials, err);
	if (ret) {
		reload_answer(request, err->text);
		return ret;
	}
	service_note_reload(server->service, refused);
	if (refused)
		log_warn("not reloaded; going on as before: %s", refusal.text);
	else
		log_info("reloaded");
	announce_ready(server, had_tls != http_has_tls(server->http));
	reload_answer(request, refused ? refusal.text : NULL);
	return 0;
}

/* Metrics are still worth serving where the default socket cannot be made. */
static int open_socket(struct server *server, struct error *err)
{
	const struct serve_options *options = &server->configuration->options;
	int ret = options->socket ? service_open_socket(server->service, options->socket,
							options->socket_group, err)
				  : 0;

	if (!ret || options->socket_given || options->socket_group)
		return ret;
	log_warn("queries are off: %s", err->text);
	return 0;
}

/* Whoever may use the socket may read the files. */
static int open_recorder(struct server *server, struct error *err)
{
	const struct serve_options *options = &server->configuration->options;
	struct recorder_setup setup = { options->data_dir, .limits = options->store };

	if (!options->data_dir)
		return 0;
	/* A limit on the size of files is one more way for a write to fail. */
	signal(SIGXFSZ, SIG_IGN);
	return query_find_group(options->socket_group, &setup.group, err)
		       ?: disk_recorder_open(&setup, &server->recorder, err);
}

static int start(struct server *server, struct error *err)
{
	const struct serve_options *options = &server->configuration->options;
	struct service_setup setup;
	int listener, ret = open_recorder(server, err)
				    ?: counters_open(server->configuration, &server->counters, err);

	if (ret || (ret = prepare(server->configuration, server->counters, &setup, err)))
		return ret;
	server->service = service_new(&setup);
	server->address = options->listen;
	listener = listen_open(&server->address, err);
	if (listener < 0)
		return listener;
	if ((ret = open_socket(server, err)) ||
	    (ret = capabilities_drop(options->shared.paths.procfs, err))) {
		close(listener);
		return ret;
	}
	ret = http_start(listener, &server->configuration->credentials, &server->http, err);
	if (ret)
		return ret;
	service_answer_scrapes(server->service, server->http);
	if (server->recorder)
		ret = service_start_recording(server->service, server->recorder, err);
	if (!ret)
		announce_ready(server, true);
	return ret;
}

static int run(struct server *server, struct error *err)
{
	int signals = signals_open((const int[]){ SIGHUP, SIGINT, SIGTERM, 0 }, err), ret;
	struct signalfd_siginfo received;

	if (signals < 0)
		return signals;
	/* A client that hangs up, or a log that nobody reads any more, is no reason to stop. */
	signal(SIGPIPE, SIG_IGN);
	file_allow_many(); /* the files of busy cgroups stay open */
	ret = start(server, err);
	while (!ret && !(ret = service_run(server->service, signals, err)) &&
	       signals_read(signals, &received) == SIGHUP)
		ret = reload(server, &received, err);
	notify_manager("STOPPING=1");
	ret = ret ?: service_finish(server->service, err);
	close(signals);
	return ret;
}

/* All that can be checked without privilege and without disturbing a collector that is running. */
static int check(const struct serve_options *options, struct error *err)
{
	const struct options *shared = &options->shared;
	struct cgroup_tree *tree = cgroup_tree_new(1);
	struct selection *selection = NULL;
	struct session session;
	int ret = session_plan(&session, shared, err);

	if (!ret)
		ret = selection_new(&shared->selection, NULL, tree, NULL, &selection, err);
	if (!ret && options->socket)
		ret = query_check(&(struct query_setup){ .path = options->socket,
							 .group = options->socket_group },
				  err);
	if (!ret)
		puts("The configuration is valid.");
	session_close(&session);
	selection_free(selection);
	cgroup_tree_free(tree);
	return ret;
}

int cmd_serve(int argc, char **argv, struct error *err)
{
	struct server server = { .argc = argc, .argv = argv };
	int ret = configuration_load(&server, &server.configuration, err);

	if (!ret && server.configuration->options.check)
		ret = check(&server.configuration->options, err);
	else if (!ret && server.configuration->options.reload)
		ret = reload_request((pid_t)server.configuration->options.reload, err);
	else if (!ret)
		ret = run(&server, err);
	http_stop(server.http);
	service_close(server.service);
	disk_recorder_close(server.recorder);
	configuration_retire(server.configuration, server.counters);
	counters_close(server.counters);
	return ret == OPTIONS_DONE ? 0 : ret;
}
