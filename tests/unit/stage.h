/* A real client and server on a socket, with a collector that the test plays. */
#pragma once

#include <pthread.h>

#include "history/store_feed.h"
#include "serve/query.h"
#include "unit/naming.h"

#define SECONDS(count) ((count)*NS_PER_SEC)
#define START SECONDS(1000)

enum { FAULTS, CYCLES, COLUMNS };

struct stage {
	struct host *host;
	struct column column[COLUMNS];
	struct columns columns;
	struct cpu_location cpus[70];
	struct topology topology;
	struct feed feed;
	struct tally *tally;
	uint64_t now;
	struct query_setup setup;
	struct query_server *server;

	/* The server runs in a thread, and only while the test waits in a client. */
	pthread_t thread;
	int stop[2];

	struct feed *client;
	struct tally *answer;
	struct error err;
};

#define STAGE_TEST(name)                            \
	static void name##_on(struct stage *stage); \
	static void name(void **state)              \
	{                                           \
		name##_on(*state);                  \
	}                                           \
	static void name##_on(struct stage *stage)
#define stage_test(name) cmocka_unit_test_setup_teardown(name, stage_set_up, stage_tear_down)

int stage_set_up(void **state);
int stage_tear_down(void **state);

/* Publishes the tally as one second of history, and empties it. */
void stage_end_interval(struct stage *stage);

/* In each interval, that many cgroups come, fault once and go. */
void stage_churn(struct stage *stage, int intervals, int cgroups);

void stage_set_limits(struct stage *stage, struct history_limits limits);

/* Opens stage->client for the present. */
int stage_open_client(struct stage *stage, const struct cpuset *cpus);

/* Replaces client and answer, which the stage owns. */
void stage_connect(struct stage *stage, const struct cpuset *cpus, enum place_kind places);
void stage_disconnect(struct stage *stage);

/* Gives the result of a client's call, made while the server runs. */
#define SERVED(stage, call)                                          \
	(pthread_create(&(stage)->thread, NULL, stage_serve, stage), \
	 stage_stop_serving(stage, call))

void *stage_serve(void *context);
int stage_stop_serving(struct stage *stage, int result);
