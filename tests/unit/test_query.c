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

#define SECONDS(count) ((count) * NS_PER_SEC)
#define START SECONDS(1000)

enum { FAULTS, CYCLES, COLUMNS };

struct rig {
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

#define RIG_TEST(name)                         \
	static void name##_on(struct rig *rig); \
	static void name(void **state)         \
	{                                      \
		name##_on(*state);             \
	}                                      \
	static void name##_on(struct rig *rig)
#define rig_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static int set_up(void **state)
{
	struct rig *rig = *state = xcalloc(1, sizeof(*rig));

	host_set_up((void **)&rig->host);
	rig->column[FAULTS] = (struct column){ "page-faults", "", 1, .listed = true };
	rig->column[CYCLES] = (struct column){ "cycles", "x", 0.25, .role = ROLE_CYCLES };
	rig->columns = (struct columns){ rig->column, COLUMNS, COLUMNS };
	rig->topology = (struct topology){ .cpu_limit = ARRAY_SIZE(rig->cpus), .cpus = rig->cpus };
	cpuset_parse(&rig->topology.known, "0-1");
	rig->topology.online = rig->topology.known;
	rig->cpus[1] = (struct cpu_location){ .socket = 1, .cluster = -1 };
	rig->feed = (struct feed){ &rig->columns, &rig->topology, rig->host->tree,
				   host_namer(rig->host), .mount = "/cg" };
	rig->tally = tally_new(&rig->columns, PLACE_CPU, &rig->topology);
	rig->now = START;
	rig->setup = (struct query_setup){
		.path = xasprintf("%s/run/socket", rig->host->root),
		.history = history_new(&rig->feed, &(struct history_limits){ SECONDS(60), 8 << 20 }),
		.interval_ns = SECONDS(1),
		.group = xasprintf("%u", getegid()),
	};
	return pipe(rig->stop) || query_open(&rig->setup, &rig->server, &rig->err);
}

static void disconnect(struct rig *rig)
{
	tally_free(rig->answer);
	if (rig->client)
		rig->client->close(rig->client);
	rig->answer = NULL;
	rig->client = NULL;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	disconnect(rig);
	query_close(rig->server);
	history_free(rig->setup.history);
	tally_free(rig->tally);
	host_tear_down((void **)&rig->host);
	free((char *)rig->setup.path);
	free((char *)rig->setup.group);
	close(rig->stop[0]);
	close(rig->stop[1]);
	free(rig);
	return 0;
}

static void fault(struct rig *rig, const char *path, int cpu, uint64_t faults)
{
	struct count *counts = tally_counts(rig->tally, cgroups_make(rig->host->tree, path), cpu);

	count_add(&counts[FAULTS], &(struct count){ faults, 10, 10, 0 });
}

static void remove_cgroup(struct rig *rig, const char *path)
{
	cgroup_tree_remove(rig->host->tree, cgroups_make(rig->host->tree, path)->id, rig->now + 1);
}

static void end_interval(struct rig *rig)
{
	tally_add_span(rig->tally, rig->now, rig->now + SECONDS(1));
	rig->now += SECONDS(1);
	rig->tally->cpus[FAULTS].counted = rig->topology.online;
	cgroup_tree_prune(rig->host->tree, UINT64_MAX); /* which must spare the history's news */
	history_add(rig->setup.history, rig->tally);
	query_publish(rig->server);
	tally_clear(rig->tally);
	cgroup_tree_prune(rig->host->tree, UINT64_MAX);
}

static void serve_pending(struct rig *rig)
{
	while (poll(&(struct pollfd){ query_fd(rig->server), POLLIN, 0 }, 1, 0))
		query_service(rig->server);
}

static void *serve(void *context)
{
	struct rig *rig = context;
	struct pollfd fds[] = { { query_fd(rig->server), POLLIN, 0 }, { rig->stop[0], POLLIN, 0 } };

	while (poll(fds, 2, -1) > 0 && !fds[1].revents)
		query_service(rig->server);
	return NULL;
}

static int stop_serving(struct rig *rig, int result)
{
	char byte = 0;

	assert_int_equal(write(rig->stop[1], &byte, 1), 1);
	pthread_join(rig->thread, NULL);
	assert_int_equal(read(rig->stop[0], &byte, 1), 1);
	return result;
}

#define SERVED(rig, call) (pthread_create(&(rig)->thread, NULL, serve, rig), stop_serving(rig, call))

static void connect_client(struct rig *rig, const struct cpuset *cpus, enum place_kind places)
{
	disconnect(rig);
	assert_int_equal(SERVED(rig, client_open(rig->setup.path, cpus, &rig->client, &rig->err)), 0);
	rig->answer = tally_new(rig->client->columns, places, rig->client->topology);
}

static int read_live(struct rig *rig)
{
	tally_clear(rig->answer);
	return SERVED(rig, rig->client->read(rig->client, rig->answer, &rig->err));
}

static void recall(struct rig *rig, uint64_t from_ns, uint64_t to_ns)
{
	tally_clear(rig->answer);
	assert_int_equal(SERVED(rig, rig->client->recall(rig->client, from_ns, to_ns, rig->answer, &rig->err)), 0);
}

static struct cgroup *known(const struct rig *rig, const char *path)
{
	cgroup_each(cgroup, rig->client->tree)
		if (strcmp(cgroup->path, path) == 0)
			return cgroup;
	return NULL;
}

static uint64_t faults_of(const struct rig *rig, const char *path)
{
	uint64_t sum = 0;

	cell_each(cell, rig->answer)
		sum += strcmp(cell->key.cgroup->path, path) == 0 ? cell->counts[FAULTS].value : 0;
	return sum;
}

RIG_TEST(the_client_gets_columns_places_and_idle_cgroups)
{
	host_write_docker(rig->host, ID, "web", "nginx");
	cgroups_make(rig->host->tree, "/docker/" ID);
	cgroups_make(rig->host->tree, "/\xff\n");
	connect_client(rig, NULL, PLACE_ALL);
	assert_string_equal(rig->client->columns->at[CYCLES].unit, "x");
	assert_true(rig->client->columns->at[CYCLES].scale == 0.25);
	assert_memory_equal(rig->client->topology->cpus, rig->cpus, sizeof(rig->cpus));
	assert_string_equal(rig->client->mount, "/cg");
	assert_string_equal(known(rig, "/docker/" ID)->labels->value[LABEL_IMAGE], "nginx");
	assert_string_equal(known(rig, "/docker/" ID)->labels->title, "web");
	assert_non_null(known(rig, "/\xff\n"));
	assert_int_equal(client_interval_ns(rig->client), SECONDS(1));
}

RIG_TEST(every_shape_of_count_arrives_as_it_was)
{
	static const struct count shapes[] = {
		{ 0, 0, 0, 0 }, { 5, 0, 0, 0 }, { 7, 9, 9, 0 }, { 8, 9, 4, 2 }, { 1, 2, 3, 0 },
		{ UINT64_MAX, 9, 9, 0 }, { UINT64_MAX / 4, 0, 0, 0 }, { UINT64_MAX / 4 + 1, 0, 0, 0 },
	};

	connect_client(rig, NULL, PLACE_CPU);
	for (size_t i = 0; i < ARRAY_SIZE(shapes) * ARRAY_SIZE(shapes); i++) {
		struct count sent[] = { shapes[i / ARRAY_SIZE(shapes)], shapes[i % ARRAY_SIZE(shapes)] };

		memcpy(tally_counts(rig->tally, rig->host->tree->idle, 1), sent, sizeof(sent));
		cpuset_add(&rig->tally->cpus[CYCLES].failed, 1);
		end_interval(rig);
		assert_int_equal(read_live(rig), 0);
		assert_memory_equal(tally_counts(rig->answer, rig->client->tree->idle, 1), sent, sizeof(sent));
		assert_true(cpuset_has(&rig->answer->cpus[CYCLES].failed, 1));
	}
}

RIG_TEST(each_interval_is_read_exactly_once)
{
	fault(rig, "/a", 0, 1);
	end_interval(rig);
	connect_client(rig, NULL, PLACE_ALL);
	fault(rig, "/a", 0, 10);
	end_interval(rig);
	fault(rig, "/a", 1, 100);
	end_interval(rig);
	recall(rig, 0, UINT64_MAX);
	assert_int_equal(faults_of(rig, "/a"), 111);
	assert_int_equal(read_live(rig), 0);
	assert_int_equal(faults_of(rig, "/a"), 110);
	assert_int_equal(rig->answer->start_ns, START + SECONDS(1));
	assert_int_equal(rig->answer->elapsed_ns, SECONDS(2));

	/* What service() fetched counts, so the read after it neither waits nor repeats it. */
	fault(rig, "/a", 0, 1000);
	end_interval(rig);
	assert_int_equal(SERVED(rig, rig->client->service(rig->client, rig->answer, &rig->err)), 0);
	assert_int_equal(faults_of(rig, "/a"), 1110);
	assert_int_equal(read_live(rig), 0);
	assert_int_equal(rig->answer->elapsed_ns, 0);
}

RIG_TEST(ranges_that_adjoin_share_no_interval)
{
	uint64_t sum = 0;

	for (int i = 0; i < 4; i++) {
		fault(rig, "/a", 0, 1 << i);
		end_interval(rig);
	}
	connect_client(rig, NULL, PLACE_ALL);
	for (uint64_t from = START; from < rig->now; from += 300 * NS_PER_MS) {
		recall(rig, from, from + 300 * NS_PER_MS);
		sum += faults_of(rig, "/a");
	}
	assert_int_equal(sum, 15);
	recall(rig, START + SECONDS(1) - NS_PER_MS, START + SECONDS(2) - NS_PER_MS);
	assert_int_equal(faults_of(rig, "/a"), 2);
	recall(rig, rig->now, START);
	assert_int_equal(rig->answer->elapsed_ns, 0);
}

RIG_TEST(removed_cgroups_keep_their_counts_and_names)
{
	host_write_docker(rig->host, ID, "web", "nginx");
	fault(rig, "/docker/" ID, 0, 5);
	end_interval(rig);
	scratch_write(rig->host->root, "", DOCKER_CONFIG, ID);
	remove_cgroup(rig, "/docker/" ID);
	end_interval(rig);
	remove_cgroup(rig, "/docker");
	fault(rig, "/docker", 0, 7);
	end_interval(rig);
	assert_int_equal(rig->host->tree->removed.len, 0);

	connect_client(rig, NULL, PLACE_ALL);
	for (int round = 0; round < 4; round++) {
		recall(rig, START, START + SECONDS(1));
		assert_int_equal(faults_of(rig, "/docker/" ID), 5);
		assert_string_equal(known(rig, "/docker/" ID)->labels->title, "web");
		assert_true(known(rig, "/docker/" ID)->parent->removed_ns);
		assert_int_equal(HASH_COUNT(rig->answer->cells), 1);
		end_interval(rig);
		if (round % 2) {
			assert_int_equal(read_live(rig), 0);
			assert_null(known(rig, "/docker/" ID));
		}
	}
}

RIG_TEST(a_live_client_hears_of_what_changes)
{
	cgroups_make(rig->host->tree, "/idle");
	cgroups_make(rig->host->tree, "/lxc/node");
	cgroups_make(rig->host->tree, "/docker/" ID);
	connect_client(rig, NULL, PLACE_SOCKET);
	assert_string_equal(known(rig, "/docker/" ID)->labels->title, SHORT);

	host_write_docker(rig->host, ID, "web", "nginx");
	cgroups_make(rig->host->tree, "/docker/" ID)->labels->retry_ns = 1;
	cgroups_make(rig->host->tree, "/lxc/node/kubepods/pod" UID);
	remove_cgroup(rig, "/idle");
	cpuset_add(&rig->topology.known, 69);
	rig->cpus[69].socket = 7;
	fault(rig, "/new", 69, 3);
	end_interval(rig);
	assert_int_equal(read_live(rig), 0);
	assert_string_equal(known(rig, "/docker/" ID)->labels->title, "web");
	assert_string_equal(known(rig, "/lxc/node")->labels->value[LABEL_KIND], "node");
	assert_true(known(rig, "/idle")->removed_ns);
	assert_string_equal(rig->answer->places.list.at[rig->answer->cells->key.place].name, "S7");
}

RIG_TEST(only_the_chosen_cpus_are_summed)
{
	struct cpuset cpus = { { 2 } };

	connect_client(rig, &cpus, PLACE_ALL);
	fault(rig, "/a", 0, 1);
	fault(rig, "/a", 1, 10);
	fault(rig, "/b", 0, 100);
	end_interval(rig);
	assert_int_equal(read_live(rig), 0);
	assert_int_equal(faults_of(rig, "/a"), 10);
	assert_int_equal(HASH_COUNT(rig->answer->cells), 1);
	assert_true(cpuset_equal(&rig->answer->cpus[FAULTS].counted, &cpus));
}

RIG_TEST(history_is_bounded_in_time_and_a_reader_is_told_if_it_is_overtaken)
{
	connect_client(rig, NULL, PLACE_ALL);
	for (int i = 0; i < 61; i++)
		end_interval(rig);
	recall(rig, 0, UINT64_MAX);
	assert_int_equal(rig->answer->elapsed_ns, SECONDS(60));
	assert_int_equal(read_live(rig), -EREMOTEIO);
	assert_non_null(strstr(rig->err.text, "counts would be missing"));
}

static void churn(struct rig *rig, int intervals, int cgroups)
{
	struct cgroup_tree *tree = rig->host->tree;

	for (int i = 0; i < intervals; i++) {
		for (int made = 0; made < cgroups; made++) {
			struct cgroup *cgroup = cgroup_tree_add(tree, 1000 + tree->serial, 1, "job");

			tally_counts(rig->tally, cgroup, 0)[FAULTS].value = 1;
			cgroup_tree_remove(tree, cgroup->id, rig->now);
		}
		end_interval(rig);
	}
}

RIG_TEST(history_is_bounded_in_bytes_and_keeps_no_cgroups)
{
	history_set_limits(rig->setup.history, &(struct history_limits){ SECONDS(60), 500000 });
	churn(rig, 20, 2000);
	assert_in_range(history_usage(rig->setup.history).bytes, 400000, 500000);
	assert_int_equal(HASH_COUNT(rig->host->tree->by_id), 4);
	connect_client(rig, NULL, PLACE_ALL);
	recall(rig, 0, UINT64_MAX);
	assert_int_equal(rig->answer->elapsed_ns, history_usage(rig->setup.history).span_ns);
	assert_int_equal(faults_of(rig, "/job"), 2000 * rig->answer->elapsed_ns / SECONDS(1));
}

static int dial(struct rig *rig, const void *bytes, size_t len)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_un address;

	unix_address(&address, rig->setup.path, &rig->err);
	assert_return_code(connect(fd, (struct sockaddr *)&address, sizeof(address)), errno);
	assert_int_equal(send(fd, bytes, len, 0), len);
	serve_pending(rig);
	return fd;
}

static void expect_refusal(struct rig *rig, const void *bytes, size_t len, const char *text)
{
	int fd = dial(rig, bytes, len);
	char reply[1024];
	ssize_t got = recv(fd, reply, sizeof(reply), MSG_DONTWAIT);

	assert_true(got > 0 && memmem(reply, got, text, strlen(text)));
	assert_int_equal(query_clients(rig->server), 0);
	close(fd);
}

RIG_TEST(junk_and_other_versions_are_refused)
{
	struct request request = request_make(REQUEST_RECALL, 0, 0);
	const char *http = "GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n";

	expect_refusal(rig, http, strlen(http), "not a request");
	expect_refusal(rig, &request, sizeof(request), "not expected now");
	request.version++;
	expect_refusal(rig, &request, sizeof(request), "protocol 1, not 2");
}

RIG_TEST(a_request_for_the_next_interval_waits_for_it)
{
	struct request requests[] = { request_make(REQUEST_HELLO, 0, 0), request_make(REQUEST_NEXT, 0, 1) };
	int fd = dial(rig, requests, sizeof(requests));
	char reply[4096];

	assert_true(recv(fd, reply, sizeof(reply), MSG_DONTWAIT) > 0);
	assert_int_equal(recv(fd, reply, sizeof(reply), MSG_DONTWAIT), -1);
	end_interval(rig);
	serve_pending(rig);
	assert_true(recv(fd, reply, sizeof(reply), MSG_DONTWAIT) > 0);
	close(fd);
	serve_pending(rig);
	assert_int_equal(query_clients(rig->server), 0);
}

RIG_TEST(stuck_clients_are_dropped_and_quiet_ones_are_not)
{
	struct request requests[] = { request_make(REQUEST_HELLO, 0, 0),
				      request_make(REQUEST_RECALL, 0, UINT64_MAX) };
	int deaf, mute;

	churn(rig, 20, 2000);
	connect_client(rig, NULL, PLACE_ALL);
	deaf = dial(rig, requests, sizeof(requests));
	mute = dial(rig, requests, 3);
	history_set_limits(rig->setup.history, &(struct history_limits){ 0, 8 << 20 });
	for (uint64_t i = 0; i <= QUERY_PATIENCE_NS / SECONDS(1); i++) {
		assert_int_equal(query_clients(rig->server), 3);
		end_interval(rig);
		serve_pending(rig);
	}
	assert_int_equal(query_clients(rig->server), 1);
	assert_in_range(history_usage(rig->setup.history).bytes, 1, 2000);
	close(deaf);
	close(mute);
}

RIG_TEST(one_client_too_many_is_told_so)
{
	int fds[QUERY_CLIENTS_MAX];

	for (int i = 0; i < QUERY_CLIENTS_MAX; i++)
		fds[i] = dial(rig, "", 0);
	assert_int_equal(SERVED(rig, client_open(rig->setup.path, NULL, &rig->client, &rig->err)), -EREMOTEIO);
	assert_non_null(strstr(rig->err.text, "already has 64 clients"));
	for (int i = 0; i < QUERY_CLIENTS_MAX; i++)
		close(fds[i]);
	serve_pending(rig);
	connect_client(rig, NULL, PLACE_ALL);
}

RIG_TEST(only_a_stale_socket_is_replaced)
{
	struct query_server *second;
	struct unix_listener stale;
	struct stat status;

	assert_return_code(stat(rig->setup.path, &status), errno);
	assert_int_equal(status.st_mode, S_IFSOCK | 0660);
	assert_int_equal(query_open(&rig->setup, &second, &rig->err), -EADDRINUSE);
	connect_client(rig, NULL, PLACE_ALL);
	query_close(rig->server);
	assert_int_equal(rig->client->read(rig->client, rig->answer, &rig->err), -ECONNRESET);
	disconnect(rig);

	scratch_write(rig->host->root, "precious", "run/socket");
	assert_int_equal(query_open(&rig->setup, &rig->server, &rig->err), -EEXIST);
	assert_return_code(unlink(rig->setup.path), errno);

	assert_int_equal(unix_listen(&stale, rig->setup.path, NO_GROUP, &rig->err), 0);
	assert_int_equal(stale.file.st_mode, S_IFSOCK | 0600);
	close(stale.fd);
	assert_int_equal(client_open(rig->setup.path, NULL, &rig->client, &rig->err), -ECONNREFUSED);
	assert_int_equal(query_open(&rig->setup, &rig->server, &rig->err), 0);
	connect_client(rig, NULL, PLACE_ALL);
}

TEST(bad_settings_are_refused)
{
	char *path = xasprintf("/%0107d", 0);
	struct error err;

	assert_int_equal(query_check(&(struct query_setup){ .path = path }, &err), -EINVAL);
	assert_int_equal(query_check(&(struct query_setup){ .path = path + 1 }, &err), 0);
	assert_int_equal(query_check(&(struct query_setup){ .path = "s", .group = "no such" }, &err), -EINVAL);
	free(path);
}

/* Gives a new mirror the collector's hello, and then a frame made of numbers. */
static int take_after_hello(struct rig *rig, int type, const uint64_t *numbers, size_t count)
{
	struct mirror mirror = { 0 };
	struct bytes out = { 0 };
	struct tally *tally;
	size_t frame;
	int ret;

	put_hello(&out, &rig->feed, 1, 0);
	put_topology(&out, &rig->topology);
	assert_int_equal(mirror_take(&mirror, &(struct reader){ out.at, out.at + out.len, false }, NULL, &rig->err), 0);
	tally = tally_new(&mirror.columns, PLACE_CPU, &mirror.topology);
	out.len = 0;
	frame = frame_begin(&out, type);
	for (size_t i = 0; i < count; i++)
		put_number(&out, numbers[i]);
	frame_end(&out, frame);
	ret = mirror_take(&mirror, &(struct reader){ out.at, out.at + out.len, false }, tally, &rig->err);
	tally_free(tally);
	mirror_free(&mirror);
	vec_free(&out);
	return ret;
}

#define TAKE(type, ...) \
	take_after_hello(rig, type, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

RIG_TEST(the_client_checks_what_it_is_sent)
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(the_client_gets_columns_places_and_idle_cgroups),
		rig_test(every_shape_of_count_arrives_as_it_was),
		rig_test(each_interval_is_read_exactly_once),
		rig_test(ranges_that_adjoin_share_no_interval),
		rig_test(removed_cgroups_keep_their_counts_and_names),
		rig_test(a_live_client_hears_of_what_changes),
		rig_test(only_the_chosen_cpus_are_summed),
		rig_test(history_is_bounded_in_time_and_a_reader_is_told_if_it_is_overtaken),
		rig_test(history_is_bounded_in_bytes_and_keeps_no_cgroups),
		rig_test(junk_and_other_versions_are_refused),
		rig_test(a_request_for_the_next_interval_waits_for_it),
		rig_test(stuck_clients_are_dropped_and_quiet_ones_are_not),
		rig_test(one_client_too_many_is_told_so),
		rig_test(only_a_stale_socket_is_replaced),
		cmocka_unit_test(bad_settings_are_refused),
		rig_test(the_client_checks_what_it_is_sent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
