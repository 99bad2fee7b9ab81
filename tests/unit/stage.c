#include "unit/stage.h"

#include <poll.h>
#include <unistd.h>

#include "unit/unit.h"

static struct history_setup history_setup(struct stage *stage, struct history_limits limits)
{
	return (struct history_setup){ &stage->feed, SECONDS(1), limits,
				       .disk = { STORE_DEFAULT_RETENTION_NS,
						 STORE_DEFAULT_BYTES } };
}

void stage_set_limits(struct stage *stage, struct history_limits limits)
{
	const struct history_setup setup = history_setup(stage, limits);

	history_configure(stage->setup.history, &setup);
}

int stage_set_up(void **state)
{
	struct stage *stage = *state = xcalloc(1, sizeof(*stage));
	const struct history_setup history =
		history_setup(stage, (struct history_limits){ SECONDS(60), 8 << 20 });

	host_set_up((void **)&stage->host);
	stage->column[FAULTS] = (struct column){ "page-faults", "", 1, .listed = true };
	stage->column[CYCLES] = (struct column){ "cycles", "x", 0.25, .role = ROLE_CYCLES };
	stage->columns = (struct columns){ stage->column, COLUMNS, COLUMNS };
	stage->topology =
		(struct topology){ .cpu_limit = ARRAY_SIZE(stage->cpus), .cpus = stage->cpus };
	cpuset_parse(&stage->topology.known, "0-1");
	stage->topology.online = stage->topology.known;
	stage->cpus[1] = (struct cpu_location){ .socket = 1, .cluster = -1 };
	stage->feed = (struct feed){ &stage->columns, &stage->topology, stage->host->tree,
				     host_namer(stage->host), .mount = "/cg" };
	stage->tally = tally_new(&stage->columns, PLACE_CPU, &stage->topology);
	stage->now = START;
	stage->setup = (struct query_setup){
		.path = xasprintf("%s/run/socket", stage->host->root),
		.history = history_new(&history),
		.group = xasprintf("%u", getegid()),
	};
	return pipe(stage->stop) || query_open(&stage->setup, &stage->server, &stage->err);
}

void stage_disconnect(struct stage *stage)
{
	tally_free(stage->answer);
	if (stage->client)
		stage->client->close(stage->client);
	stage->answer = NULL;
	stage->client = NULL;
}

int stage_tear_down(void **state)
{
	struct stage *stage = *state;

	stage_disconnect(stage);
	query_close(stage->server);
	history_free(stage->setup.history);
	tally_free(stage->tally);
	host_tear_down((void **)&stage->host);
	free((char *)stage->setup.path);
	free((char *)stage->setup.group);
	close(stage->stop[0]);
	close(stage->stop[1]);
	free(stage);
	return 0;
}

void stage_end_interval(struct stage *stage)
{
	tally_add_span(stage->tally, stage->now, stage->now + SECONDS(1));
	stage->now += SECONDS(1);
	stage->tally->cpus[FAULTS].counted = stage->topology.online;
	cgroup_tree_prune(stage->host->tree, UINT64_MAX); /* which must spare the history's news */
	history_add(stage->setup.history, stage->tally);
	query_publish(stage->server);
	tally_clear(stage->tally);
	cgroup_tree_prune(stage->host->tree, UINT64_MAX);
}

void *stage_serve(void *context)
{
	struct stage *stage = context;
	struct pollfd fds[] = { { query_fd(stage->server), POLLIN, 0 },
				{ stage->stop[0], POLLIN, 0 } };

	while (poll(fds, 2, -1) > 0 && !fds[1].revents)
		query_service(stage->server);
	return NULL;
}

int stage_stop_serving(struct stage *stage, int result)
{
	char byte = 0;

	assert_int_equal(write(stage->stop[1], &byte, 1), 1);
	pthread_join(stage->thread, NULL);
	assert_int_equal(read(stage->stop[0], &byte, 1), 1);
	return result;
}

int stage_open_client(struct stage *stage, const struct cpuset *cpus)
{
	struct archive *archive;

	return archive_open(stage->setup.path, false, &archive, &stage->err)
		       ?: store_feed_open(archive, &(struct store_feed_setup){ .cpus = cpus },
					  &stage->client, &stage->err);
}

void stage_connect(struct stage *stage, const struct cpuset *cpus, enum place_kind places)
{
	stage_disconnect(stage);
	assert_int_equal(SERVED(stage, stage_open_client(stage, cpus)), 0);
	stage->answer = tally_new(stage->client->columns, places, stage->client->topology);
}

void stage_churn(struct stage *stage, int intervals, int cgroups)
{
	struct cgroup_tree *tree = stage->host->tree;

	for (int i = 0; i < intervals; i++) {
		for (int made = 0; made < cgroups; made++) {
			struct cgroup *cgroup =
				cgroup_tree_add(tree, 1000 + tree->serial, 1, "job");

			tally_counts(stage->tally, cgroup, 0)[FAULTS].value = 1;
			cgroup_tree_remove(tree, cgroup->id, stage->now);
		}
		stage_end_interval(stage);
	}
}
