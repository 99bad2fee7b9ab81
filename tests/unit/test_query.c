/* A real client and server on a socket, with a collector that the test plays. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/client.h"
#include "daemon/mirror.h"
#include "daemon/query.h"
#include "daemon/unix_socket.h"
#include "unit/cgroups.h"
#include "unit/naming.h"
#include "unit/scratch.h"
#include "unit/unit.h"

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
#define stage_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static int set_up(void **state)
{
	struct stage *stage = *state = xcalloc(1, sizeof(*stage));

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
		.history =
			history_new(&stage->feed, &(struct history_limits){ SECONDS(60), 8 << 20 }),
		.interval_ns = SECONDS(1),
		.group = xasprintf("%u", getegid()),
	};
	return pipe(stage->stop) || query_open(&stage->setup, &stage->server, &stage->err);
}

static void disconnect(struct stage *stage)
{
	tally_free(stage->answer);
	if (stage->client)
		stage->client->close(stage->client);
	stage->answer = NULL;
	stage->client = NULL;
}

static int tear_down(void **state)
{
	struct stage *stage = *state;

	disconnect(stage);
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

static void fault(struct stage *stage, const char *path, int cpu, uint64_t faults)
{
	struct count *counts =
		tally_counts(stage->tally, cgroups_make(stage->host->tree, path), cpu);

	count_add(&counts[FAULTS], &(struct count){ faults, 10, 10, 0 });
}

static void remove_cgroup(struct stage *stage, const char *path)
{
	cgroup_tree_remove(stage->host->tree, cgroups_make(stage->host->tree, path)->id,
			   stage->now + 1);
}

static void end_interval(struct stage *stage)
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

static void serve_pending(struct stage *stage)
{
	while (poll(&(struct pollfd){ query_fd(stage->server), POLLIN, 0 }, 1, 0))
		query_service(stage->server);
}

static void *serve(void *context)
{
	struct stage *stage = context;
	struct pollfd fds[] = { { query_fd(stage->server), POLLIN, 0 },
				{ stage->stop[0], POLLIN, 0 } };

	while (poll(fds, 2, -1) > 0 && !fds[1].revents)
		query_service(stage->server);
	return NULL;
}

static int stop_serving(struct stage *stage, int result)
{
	char byte = 0;

	assert_int_equal(write(stage->stop[1], &byte, 1), 1);
	pthread_join(stage->thread, NULL);
	assert_int_equal(read(stage->stop[0], &byte, 1), 1);
	return result;
}

#define SERVED(stage, call) \
	(pthread_create(&(stage)->thread, NULL, serve, stage), stop_serving(stage, call))

static void connect_client(struct stage *stage, const struct cpuset *cpus, enum place_kind places)
{
	disconnect(stage);
	assert_int_equal(
		SERVED(stage, client_open(stage->setup.path, cpus, &stage->client, &stage->err)),
		0);
	stage->answer = tally_new(stage->client->columns, places, stage->client->topology);
}

static int read_live(struct stage *stage)
{
	tally_clear(stage->answer);
	return SERVED(stage, stage->client->read(stage->client, stage->answer, &stage->err));
}

static void recall(struct stage *stage, uint64_t from_ns, uint64_t to_ns)
{
	tally_clear(stage->answer);
	assert_int_equal(SERVED(stage, stage->client->recall(stage->client, from_ns, to_ns,
							     stage->answer, &stage->err)),
			 0);
}

static struct cgroup *known(const struct stage *stage, const char *path)
{
	cgroup_each(cgroup, stage->client->tree)
		if (strcmp(cgroup->path, path) == 0)
			return cgroup;
	return NULL;
}

static uint64_t faults_of(const struct stage *stage, const char *path)
{
	uint64_t sum = 0;

	cell_each(cell, stage->answer)
		sum += strcmp(cell->key.cgroup->path, path) == 0 ? cell->counts[FAULTS].value : 0;
	return sum;
}

STAGE_TEST(the_client_gets_columns_places_and_idle_cgroups)
{
	char *longest = xasprintf("/%04080d.service", 0);

	host_write_docker(stage->host, ID, "web", "nginx");
	cgroups_make(stage->host->tree, "/docker/" ID);
	cgroups_make(stage->host->tree, "/\xff\n");
	cgroups_make(stage->host->tree, longest);
	connect_client(stage, NULL, PLACE_ALL);
	assert_string_equal(stage->client->columns->at[CYCLES].unit, "x");
	assert_true(stage->client->columns->at[CYCLES].scale == 0.25);
	assert_memory_equal(stage->client->topology->cpus, stage->cpus, sizeof(stage->cpus));
	assert_string_equal(stage->client->mount, "/cg");
	assert_string_equal(known(stage, "/docker/" ID)->labels->value[LABEL_IMAGE], "nginx");
	assert_string_equal(known(stage, "/docker/" ID)->labels->title, "web");
	assert_non_null(known(stage, "/\xff\n"));
	assert_non_null(known(stage, longest));
	assert_int_equal(client_interval_ns(stage->client), SECONDS(1));
	free(longest);
}

STAGE_TEST(every_shape_of_count_arrives_as_it_was)
{
	static const struct count shapes[] = {
		{ 0, 0, 0, 0 },
		{ 5, 0, 0, 0 },
		{ 7, 9, 9, 0 },
		{ 8, 9, 4, 2 },
		{ 1, 2, 3, 0 },
		{ UINT64_MAX, 9, 9, 0 },
		{ UINT64_MAX / 4, 0, 0, 0 },
		{ UINT64_MAX / 4 + 1, 0, 0, 0 },
	};

	connect_client(stage, NULL, PLACE_CPU);
	for (size_t i = 0; i < ARRAY_SIZE(shapes) * ARRAY_SIZE(shapes); i++) {
		struct count sent[] = { shapes[i / ARRAY_SIZE(shapes)],
					shapes[i % ARRAY_SIZE(shapes)] };

		memcpy(tally_counts(stage->tally, stage->host->tree->idle, 1), sent, sizeof(sent));
		cpuset_add(&stage->tally->cpus[CYCLES].failed, 1);
		end_interval(stage);
		assert_int_equal(read_live(stage), 0);
		assert_memory_equal(tally_counts(stage->answer, stage->client->tree->idle, 1), sent,
				    sizeof(sent));
		assert_true(cpuset_has(&stage->answer->cpus[CYCLES].failed, 1));
	}
}

STAGE_TEST(each_interval_is_read_exactly_once)
{
	fault(stage, "/a", 0, 1);
	end_interval(stage);
	connect_client(stage, NULL, PLACE_ALL);
	fault(stage, "/a", 0, 10);
	end_interval(stage);
	fault(stage, "/a", 1, 100);
	end_interval(stage);
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(faults_of(stage, "/a"), 111);
	assert_int_equal(read_live(stage), 0);
	assert_int_equal(faults_of(stage, "/a"), 110);
	assert_int_equal(stage->answer->start_ns, START + SECONDS(1));
	assert_int_equal(stage->answer->elapsed_ns, SECONDS(2));

	/* What service() fetched counts, so the read after it neither waits nor repeats it. */
	fault(stage, "/a", 0, 1000);
	end_interval(stage);
	assert_int_equal(
		SERVED(stage, stage->client->service(stage->client, stage->answer, &stage->err)),
		0);
	assert_int_equal(faults_of(stage, "/a"), 1110);
	assert_int_equal(read_live(stage), 0);
	assert_int_equal(stage->answer->elapsed_ns, 0);
}

STAGE_TEST(ranges_that_adjoin_share_no_interval)
{
	uint64_t sum = 0;

	for (int i = 0; i < 4; i++) {
		fault(stage, "/a", 0, 1 << i);
		end_interval(stage);
	}
	connect_client(stage, NULL, PLACE_ALL);
	for (uint64_t from = START; from < stage->now; from += 300 * NS_PER_MS) {
		recall(stage, from, from + 300 * NS_PER_MS);
		sum += faults_of(stage, "/a");
	}
	assert_int_equal(sum, 15);
	recall(stage, START + SECONDS(1) - NS_PER_MS, START + SECONDS(2) - NS_PER_MS);
	assert_int_equal(faults_of(stage, "/a"), 2);
	recall(stage, stage->now, START);
	assert_int_equal(stage->answer->elapsed_ns, 0);
}

STAGE_TEST(removed_cgroups_keep_their_counts_and_names)
{
	host_write_docker(stage->host, ID, "web", "nginx");
	fault(stage, "/docker/" ID, 0, 5);
	end_interval(stage);
	scratch_write(stage->host->root, "", DOCKER_CONFIG, ID);
	remove_cgroup(stage, "/docker/" ID);
	end_interval(stage);
	remove_cgroup(stage, "/docker");
	fault(stage, "/docker", 0, 7);
	end_interval(stage);
	assert_int_equal(stage->host->tree->removed.len, 0);

	connect_client(stage, NULL, PLACE_ALL);
	for (int round = 0; round < 4; round++) {
		recall(stage, START, START + SECONDS(1));
		assert_int_equal(faults_of(stage, "/docker/" ID), 5);
		assert_string_equal(known(stage, "/docker/" ID)->labels->title, "web");
		assert_true(known(stage, "/docker/" ID)->parent->removed_ns);
		assert_int_equal(HASH_COUNT(stage->answer->cells), 1);
		end_interval(stage);
		if (round % 2) {
			assert_int_equal(read_live(stage), 0);
			assert_null(known(stage, "/docker/" ID));
		}
	}
}

STAGE_TEST(a_live_client_hears_of_what_changes)
{
	cgroups_make(stage->host->tree, "/idle");
	cgroups_make(stage->host->tree, "/lxc/node");
	cgroups_make(stage->host->tree, "/docker/" ID);
	connect_client(stage, NULL, PLACE_SOCKET);
	assert_string_equal(known(stage, "/docker/" ID)->labels->title, SHORT);

	host_write_docker(stage->host, ID, "web", "nginx");
	cgroups_make(stage->host->tree, "/docker/" ID)->labels->retry_ns = 1;
	cgroups_make(stage->host->tree, "/lxc/node/kubepods/pod" UID);
	remove_cgroup(stage, "/idle");
	cpuset_add(&stage->topology.known, 69);
	stage->cpus[69].socket = 7;
	fault(stage, "/new", 69, 3);
	end_interval(stage);
	assert_int_equal(read_live(stage), 0);
	assert_string_equal(known(stage, "/docker/" ID)->labels->title, "web");
	assert_string_equal(known(stage, "/lxc/node")->labels->value[LABEL_KIND], "node");
	assert_true(known(stage, "/idle")->removed_ns);
	assert_string_equal(stage->answer->places.list.at[stage->answer->cells->key.place].name,
			    "S7");
}

STAGE_TEST(only_the_chosen_cpus_are_summed)
{
	struct cpuset cpus = { { 2 } };

	connect_client(stage, &cpus, PLACE_ALL);
	fault(stage, "/a", 0, 1);
	fault(stage, "/a", 1, 10);
	fault(stage, "/b", 0, 100);
	end_interval(stage);
	assert_int_equal(read_live(stage), 0);
	assert_int_equal(faults_of(stage, "/a"), 10);
	assert_int_equal(HASH_COUNT(stage->answer->cells), 1);
	assert_true(cpuset_equal(&stage->answer->cpus[FAULTS].counted, &cpus));
}

STAGE_TEST(history_is_bounded_in_time_and_a_reader_is_told_if_it_is_overtaken)
{
	connect_client(stage, NULL, PLACE_ALL);
	for (int i = 0; i < 61; i++)
		end_interval(stage);
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(stage->answer->elapsed_ns, SECONDS(60));
	assert_int_equal(read_live(stage), -EREMOTEIO);
	assert_non_null(strstr(stage->err.text, "counts would be missing"));
}

static void churn(struct stage *stage, int intervals, int cgroups)
{
	struct cgroup_tree *tree = stage->host->tree;

	for (int i = 0; i < intervals; i++) {
		for (int made = 0; made < cgroups; made++) {
			struct cgroup *cgroup =
				cgroup_tree_add(tree, 1000 + tree->serial, 1, "job");

			tally_counts(stage->tally, cgroup, 0)[FAULTS].value = 1;
			cgroup_tree_remove(tree, cgroup->id, stage->now);
		}
		end_interval(stage);
	}
}

STAGE_TEST(history_is_bounded_in_bytes_and_keeps_no_cgroups)
{
	history_set_limits(stage->setup.history, &(struct history_limits){ SECONDS(60), 500000 });
	churn(stage, 20, 2000);
	assert_in_range(history_usage(stage->setup.history).bytes, 400000, 500000);
	assert_int_equal(HASH_COUNT(stage->host->tree->by_id), 4);
	connect_client(stage, NULL, PLACE_ALL);
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(stage->answer->elapsed_ns, history_usage(stage->setup.history).span_ns);
	assert_int_equal(faults_of(stage, "/job"), 2000 * stage->answer->elapsed_ns / SECONDS(1));
}

static int dial(struct stage *stage, const void *bytes, size_t len)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_un address;

	unix_address(&address, stage->setup.path, &stage->err);
	assert_return_code(connect(fd, (struct sockaddr *)&address, sizeof(address)), errno);
	assert_int_equal(send(fd, bytes, len, 0), len);
	serve_pending(stage);
	return fd;
}

static void expect_refusal(struct stage *stage, const void *bytes, size_t len, const char *text)
{
	int fd = dial(stage, bytes, len);
	char reply[1024];
	ssize_t got = recv(fd, reply, sizeof(reply), MSG_DONTWAIT);

	assert_true(got > 0 && memmem(reply, got, text, strlen(text)));
	assert_int_equal(query_clients(stage->server), 0);
	close(fd);
}

STAGE_TEST(junk_and_other_versions_are_refused)
{
	struct request request = request_make(REQUEST_RECALL, 0, 0);
	const char *http = "GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n";

	expect_refusal(stage, http, strlen(http), "not a request");
	expect_refusal(stage, &request, sizeof(request), "not expected now");
	request.version++;
	expect_refusal(stage, &request, sizeof(request), "protocol 1, not 2");
}

STAGE_TEST(a_request_for_the_next_interval_waits_for_it)
{
	struct request requests[] = { request_make(REQUEST_HELLO, 0, 0),
				      request_make(REQUEST_NEXT, 0, 1) };
	int fd = dial(stage, requests, sizeof(requests));
	char reply[4096];

	assert_true(recv(fd, reply, sizeof(reply), MSG_DONTWAIT) > 0);
	assert_int_equal(recv(fd, reply, sizeof(reply), MSG_DONTWAIT), -1);
	end_interval(stage);
	serve_pending(stage);
	assert_true(recv(fd, reply, sizeof(reply), MSG_DONTWAIT) > 0);
	close(fd);
	serve_pending(stage);
	assert_int_equal(query_clients(stage->server), 0);
}

STAGE_TEST(stuck_clients_are_dropped_and_quiet_ones_are_not)
{
	struct request requests[] = { request_make(REQUEST_HELLO, 0, 0),
				      request_make(REQUEST_RECALL, 0, UINT64_MAX) };
	int deaf, mute;

	churn(stage, 20, 2000);
	connect_client(stage, NULL, PLACE_ALL);
	deaf = dial(stage, requests, sizeof(requests));
	mute = dial(stage, requests, 3);
	history_set_limits(stage->setup.history, &(struct history_limits){ 0, 8 << 20 });
	for (uint64_t i = 0; i <= QUERY_PATIENCE_NS / SECONDS(1); i++) {
		assert_int_equal(query_clients(stage->server), 3);
		end_interval(stage);
		serve_pending(stage);
	}
	assert_int_equal(query_clients(stage->server), 1);
	assert_in_range(history_usage(stage->setup.history).bytes, 1, 2000);
	close(deaf);
	close(mute);
}

STAGE_TEST(one_client_too_many_is_told_so)
{
	int fds[QUERY_CLIENTS_MAX];

	for (int i = 0; i < QUERY_CLIENTS_MAX; i++)
		fds[i] = dial(stage, "", 0);
	assert_int_equal(
		SERVED(stage, client_open(stage->setup.path, NULL, &stage->client, &stage->err)),
		-EREMOTEIO);
	assert_non_null(strstr(stage->err.text, "already has 64 clients"));
	for (int i = 0; i < QUERY_CLIENTS_MAX; i++)
		close(fds[i]);
	serve_pending(stage);
	connect_client(stage, NULL, PLACE_ALL);
}

STAGE_TEST(only_a_stale_socket_is_replaced)
{
	struct query_server *second;
	struct unix_listener stale;
	struct stat status;

	assert_return_code(stat(stage->setup.path, &status), errno);
	assert_int_equal(status.st_mode, S_IFSOCK | 0660);
	assert_int_equal(query_open(&stage->setup, &second, &stage->err), -EADDRINUSE);
	connect_client(stage, NULL, PLACE_ALL);
	query_close(stage->server);
	assert_int_equal(stage->client->read(stage->client, stage->answer, &stage->err),
			 -ECONNRESET);
	disconnect(stage);

	scratch_write(stage->host->root, "precious", "run/socket");
	assert_int_equal(query_open(&stage->setup, &stage->server, &stage->err), -EEXIST);
	assert_return_code(unlink(stage->setup.path), errno);

	assert_int_equal(unix_listen(&stale, stage->setup.path, NO_GROUP, &stage->err), 0);
	assert_int_equal(stale.file.st_mode, S_IFSOCK | 0600);
	close(stale.fd);
	assert_int_equal(client_open(stage->setup.path, NULL, &stage->client, &stage->err),
			 -ECONNREFUSED);
	assert_int_equal(query_open(&stage->setup, &stage->server, &stage->err), 0);
	connect_client(stage, NULL, PLACE_ALL);
}

TEST(bad_settings_are_refused)
{
	char *path = xasprintf("/%0107d", 0);
	struct error err;

	assert_int_equal(query_check(&(struct query_setup){ .path = path }, &err), -EINVAL);
	assert_int_equal(query_check(&(struct query_setup){ .path = path + 1 }, &err), 0);
	assert_int_equal(
		query_check(&(struct query_setup){ .path = "s", .group = "no such" }, &err),
		-EINVAL);
	free(path);
}

static void put_frame(struct bytes *out, int type, const uint64_t *numbers, size_t count)
{
	size_t frame = frame_begin(out, type);

	for (size_t i = 0; i < count; i++)
		put_number(out, numbers[i]);
	frame_end(out, frame);
}

/* Gives a new mirror the collector's hello, and then a frame made of numbers. */
static int take_after_hello(struct stage *stage, int type, const uint64_t *numbers, size_t count)
{
	struct mirror mirror = { 0 };
	struct bytes out = { 0 };
	struct tally *tally;
	int ret;

	put_hello(&out, &stage->feed, 1, 0);
	put_topology(&out, &stage->topology);
	assert_int_equal(mirror_take(&mirror, &(struct reader){ out.at, out.at + out.len, false },
				     NULL, &stage->err),
			 0);
	tally = tally_new(&mirror.columns, PLACE_CPU, &mirror.topology);
	out.len = 0;
	put_frame(&out, type, numbers, count);
	ret = mirror_take(&mirror, &(struct reader){ out.at, out.at + out.len, false }, tally,
			  &stage->err);
	tally_free(tally);
	mirror_free(&mirror);
	vec_free(&out);
	return ret;
}

#define TAKE(type, ...)                                            \
	take_after_hello(stage, type, (uint64_t[]){ __VA_ARGS__ }, \
			 ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

STAGE_TEST(the_client_checks_what_it_is_sent)
{
	uint8_t header[] = { 0, 0, FRAME_PAYLOAD_MAX >> 16, 0, FRAME_COUNTS };
	struct reader stream = { header, header + sizeof(header), false }, payload;

	assert_int_equal(TAKE(FRAME_COUNTS, 1, 1, 4, 4), 0);
	assert_int_equal(TAKE(FRAME_COUNTS, 1, 2, 4, 4), -EPROTO); /* an unknown CPU */
	assert_int_equal(TAKE(FRAME_COUNTS, 1, 1, 4), -EPROTO);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, 1, 0, 2, 'a', 0, 1, 0), 0);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, 1, 0, 2, '/', 0, 1, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, 1, 0, 99, 'a', 0, 1, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_CGROUP, 9, CGROUP_ID_IDLE, 0, 2, 'a', 0, 1, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_SPAN, 1, 2, 0, 32, 0, 0, 0, 0, 0, 0), 0);
	assert_int_equal(TAKE(FRAME_SPAN, 1, 2, 0, 64, 0, 0, 0, 0, 0, 0), -EPROTO); /* CPU 70 */
	assert_int_equal(TAKE(FRAME_SPAN, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0), -EPROTO);
	assert_int_equal(TAKE(FRAME_HELLO, 1, 0, 1, 1, 0, 0), -EPROTO);
	assert_int_equal(TAKE(99, 0), -EPROTO);

	assert_int_equal(frame_next(&stream, &payload), 0);
	header[0] = 1;
	assert_int_equal(frame_next(&stream, &payload), -EPROTO);
}

STAGE_TEST(the_client_takes_only_so_many_columns)
{
	struct columns columns = { 0 };

	stage->feed.columns = &columns;
	while (columns.len < MIRROR_COLUMNS_MAX)
		vec_push(&columns, stage->column[FAULTS]);
	connect_client(stage, NULL, PLACE_ALL);
	disconnect(stage);
	vec_push(&columns, stage->column[FAULTS]);
	assert_int_equal(
		SERVED(stage, client_open(stage->setup.path, NULL, &stage->client, &stage->err)),
		-EPROTO);
	vec_free(&columns);
}

STAGE_TEST(the_client_takes_only_so_many_cgroups)
{
	struct mirror mirror = { 0 };
	struct bytes out = { 0 };
	uint64_t id = 100;
	int ret;

	put_hello(&out, &stage->feed, 1, 0);
	do {
		uint64_t numbers[] = { id++, 1, 0, 2, 'a', 0, 1, 0 };

		put_frame(&out, FRAME_CGROUP, numbers, ARRAY_SIZE(numbers));
		ret = mirror_take(&mirror, &(struct reader){ out.at, out.at + out.len, false },
				  NULL, &stage->err);
		out.len = 0;
	} while (ret == 0);
	assert_int_equal(ret, -E2BIG);
	assert_int_equal(HASH_COUNT(mirror.tree->by_id), MIRROR_CGROUPS_MAX + 1);
	mirror_free(&mirror);
	vec_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(the_client_gets_columns_places_and_idle_cgroups),
		stage_test(every_shape_of_count_arrives_as_it_was),
		stage_test(each_interval_is_read_exactly_once),
		stage_test(ranges_that_adjoin_share_no_interval),
		stage_test(removed_cgroups_keep_their_counts_and_names),
		stage_test(a_live_client_hears_of_what_changes),
		stage_test(only_the_chosen_cpus_are_summed),
		stage_test(history_is_bounded_in_time_and_a_reader_is_told_if_it_is_overtaken),
		stage_test(history_is_bounded_in_bytes_and_keeps_no_cgroups),
		stage_test(junk_and_other_versions_are_refused),
		stage_test(a_request_for_the_next_interval_waits_for_it),
		stage_test(stuck_clients_are_dropped_and_quiet_ones_are_not),
		stage_test(one_client_too_many_is_told_so),
		stage_test(only_a_stale_socket_is_replaced),
		cmocka_unit_test(bad_settings_are_refused),
		stage_test(the_client_checks_what_it_is_sent),
		stage_test(the_client_takes_only_so_many_columns),
		stage_test(the_client_takes_only_so_many_cgroups),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
