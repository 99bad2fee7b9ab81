/* Waits for replies, against the clients' own clocks. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "live/blocked.h"

#define LOOPBACK "127.0.0.1:0"

static const char *const hows[] = { "read", "poll", "select", "epoll", "crowd", "reader", "fresh" };
enum { HOWS = ARRAY_SIZE(hows) };

static const char *unix_address(struct live *t, const char *name)
{
	return text(t, "@cgperf-test-%d-%s", getpid(), name);
}

/* The clients spend as long in their pauses, on the same sockets, as on their requests. */
static void check_each_way(struct live *t, const char *address)
{
	int delay_ms = slowdown() > 1 ? 200 : 50;
	struct run *server = serve_in(t, "server", "", address, delay_ms * 1000), *clients[HOWS];
	int64_t slept[HOWS];
	struct run *blame;
	json_t *rows;

	for (int i = 0; i < HOWS; i++)
		clients[i] = client_in(t, hows[i], "", address_of(t, server),
				       text(t, "%s 6 %d", hows[i], delay_ms));
	blame = blame_start(t, "--for all");
	for (int i = 0; i < HOWS; i++)
		release(clients[i]);
	for (int i = 0; i < HOWS; i++)
		slept[i] = slept_by(clients[i]);
	rows = stat_stop(blame);
	for (int i = 0; i < HOWS; i++)
		assert_blocked(t, rows, hows[i], "reply", "server", slept[i]);
	assert_idle(t, rows, "server", slept[0]);
}

LIVE_TEST(each_way_to_wait_on_tcp_names_the_server)
{
	check_each_way(t, LOOPBACK);
}

LIVE_TEST(each_way_to_wait_on_a_unix_socket_names_the_server)
{
	check_each_way(t, unix_address(t, "server"));
}

LIVE_TEST(a_connection_that_is_made_later_names_its_server)
{
	struct run *server = serve_in(t, "server", "", LOOPBACK, 100000);
	struct run *client = client_in(t, "client", "", address_of(t, server), "fresh 4 0");
	struct run *blame = blame_start(t, "--for reply");
	int64_t slept;
	json_t *rows;

	release(client);
	slept = slept_by(client);
	rows = stat_stop(blame);
	assert_blocked(t, rows, "client", "reply", "server", slept);
	assert_string_equal(row_text(row_in(t, rows, "client"), "status"), "ok");
}

/* The last reply came within a tick of its request, and timers and interrupts wake the clients. */
LIVE_TEST(pooled_connections_and_their_server_are_idle)
{
	const char *addresses[] = { LOOPBACK, unix_address(t, "server") };
	struct run *blame, *clients[2 * HOWS];
	json_t *rows;

	for (int i = 0; i < 2; i++) {
		struct run *server = serve_in(t, "server", "", addresses[i], 0);

		for (int k = 0; k < HOWS; k++)
			clients[i * HOWS + k] = client_in(t, "pool", "", address_of(t, server),
							  text(t, "%s 1 3600000", hows[k]));
	}
	for (int i = 0; i < 2 * HOWS; i++) {
		release(clients[i]);
		await_text(clients[i], &clients[i]->out, "answered");
	}
	blame = blame_start(t, "--for all");
	usleep(300000);
	rows = stat_stop(blame);
	assert_idle(t, rows, "pool", 300 * NS_PER_MS);
	assert_idle(t, rows, "server", 300 * NS_PER_MS);
}

static void check_one_way_client(struct live *t, int pause_ms, int believed_ms)
{
	struct run *server = serve_in(t, "server", "", LOOPBACK, 0);
	struct run *client = client_in(t, "client", "", address_of(t, server),
				       text(t, "notify 100000 %d", pause_ms));
	struct run *stat = stat_start(t, "-I 500 -e blocked-reply -G $TREE/client --depth 0");
	json_t *rows;

	release(client);
	await_text(client, &client->out, "asked");
	usleep((believed_ms + 1500) * 1000);
	rows = stat_stop(stat);
	assert_near(value_of(json_array_get(rows, json_array_size(rows) - 2), "blocked-reply"), 0,
		    BYSTANDER_MARGIN * 500 * NS_PER_MS);
}

/* Until its second message, nothing tells it from a client whose first request is slow. */
LIVE_TEST(a_client_that_expects_no_answers_is_idle)
{
	check_one_way_client(t, 150, 150);
}

LIVE_TEST(so_is_one_that_never_stops_sending)
{
	check_one_way_client(t, 30, 5000);
}

/* It never sleeps for over 7 ms. The first 100 ms of each request are in the shorter classes. */
LIVE_TEST(an_event_loops_wait_is_as_long_as_its_request)
{
	struct run *server = serve_in(t, "server", "", LOOPBACK, 400000);
	struct run *client = client_in(t, "client", "", address_of(t, server), "epoll 2 0");
	struct run *blame = blame_start(t, "--for reply");
	int64_t slept;

	release(client);
	slept = slept_by(client);
	assert_in_range(time_from_class(t, row_in(t, stat_stop(blame), "client"), "reply", "server",
					LONG_CLASS + 1),
			slept / 2, slept);
}

/* None of these clients has a waker. The last one's connection is never accepted. */
static void check_frozen_server(struct live *t, const char *address, bool asks_first)
{
	static const char *const ways[] = { "read", "poll", "epoll", "reader", "fresh" };
	struct run *server = serve_in(t, "server", "", address, 0), *clients[ARRAY_SIZE(ways)];
	struct run *blame = NULL;
	uint64_t began;
	json_t *rows;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		clients[i] = client_in(t, text(t, "clients/%s", ways[i]), "", address_of(t, server),
				       text(t, "%s 1 0", ways[i]));
	set_frozen(t, "server", true);
	if (!asks_first) {
		blame = blame_start(t, "--for reply");
		usleep(1700000); /* a reading finds them idle */
	}
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		release(clients[i]);
		await_text(clients[i], &clients[i]->out, "asked");
	}
	blame = blame ?: blame_start(t, "--for reply");
	began = now_ns();
	usleep(400000);
	rows = stat_stop(blame);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		const char *name = text(t, "clients/%s", ways[i]);
		int64_t ns = blocked_time(t, rows, name, "reply", "server");

		print_message("%s: %.3f s of %.3f\n", name, ns / 1e9, (now_ns() - began) / 1e9);
		assert_true(ns > 200 * (int64_t)NS_PER_MS);
		/* A handshake that ksoftirqd handles wakes the client before there is a server. */
		if (all_blocked_time(t, rows, name) - ns >
		    (strcmp(ways[i], "fresh") ? 0 : (int64_t)(BYSTANDER_MARGIN * ns)))
			fail_msg("%s", (char *)keep(t, json_dumps(row_in(t, rows, name), 0)));
	}
}

LIVE_TEST(a_server_that_froze_earlier_is_named_over_tcp)
{
	check_frozen_server(t, LOOPBACK, true);
	assert_each_interval(t, "clients/read", "blocked-reply", 1);
}

LIVE_TEST(a_server_that_froze_earlier_is_named_over_a_unix_socket)
{
	check_frozen_server(t, unix_address(t, "server"), true);
}

LIVE_TEST(a_thread_that_was_idle_is_charged_once_another_asks)
{
	check_frozen_server(t, LOOPBACK, false);
}

/* Each of these sleeps is too short to be looked at, so they are sampled. */
LIVE_TEST(short_waits_add_up)
{
	struct run *server = serve_in(t, "server", "", LOOPBACK, 50);
	struct run *client = client_in(t, "client", "", address_of(t, server),
				       text(t, "read %ld 0", scaled(6000)));
	struct run *blame = blame_start(t, "--for all");
	int64_t slept;
	json_t *rows;

	release(client);
	slept = slept_by(client);
	rows = stat_stop(blame);
	assert_blocked(t, rows, "client", "reply", "server", slept);
	assert_idle(t, rows, "server", slept);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(each_way_to_wait_on_tcp_names_the_server),
		live_test(each_way_to_wait_on_a_unix_socket_names_the_server),
		live_test(a_connection_that_is_made_later_names_its_server),
		live_test(pooled_connections_and_their_server_are_idle),
		live_test(a_client_that_expects_no_answers_is_idle),
		live_test(so_is_one_that_never_stops_sending),
		live_test(an_event_loops_wait_is_as_long_as_its_request),
		live_test(a_server_that_froze_earlier_is_named_over_tcp),
		live_test(a_server_that_froze_earlier_is_named_over_a_unix_socket),
		live_test(a_thread_that_was_idle_is_charged_once_another_asks),
		live_test(short_waits_add_up),
	};

	return live_main(tests);
}
