/* The collector's socket, and clients that misbehave on it. */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/unix_socket.h"
#include "unit/scratch.h"
#include "unit/stage.h"
#include "unit/unit.h"

static void serve_pending(struct stage *stage)
{
	while (poll(&(struct pollfd){ query_fd(stage->server), POLLIN, 0 }, 1, 0))
		query_service(stage->server);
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
	expect_refusal(stage, &request, sizeof(request), "protocol 3, not 4");
}

/* As cgperf 0.2.0 reads it: a length, a 1, and a string that begins with its length plus 1. */
STAGE_TEST(an_older_client_is_told_that_the_collector_is_of_another_release)
{
	static const char hello[24] = "cgperf\2\1";
	int fd = dial(stage, hello, sizeof(hello));
	uint8_t reply[256] = { 0 };
	ssize_t got = recv(fd, reply, sizeof(reply) - 1, MSG_DONTWAIT);

	assert_memory_equal(reply, ((uint8_t[]){ got - 5, 0, 0, 0, 1, got - 5 }), 6);
	assert_non_null(strstr((char *)reply + 6, "another release; use the same cgperf"));
	close(fd);
}

static int take_reply(struct stage *stage, const void *bytes, size_t len)
{
	struct store store;
	int ret;

	store_init(&store, "socket");
	ret = replies_take(&(struct replies){ .store = &store },
			   &(struct reader){ bytes, (const uint8_t *)bytes + len, false },
			   &stage->err);
	store_close(&store);
	return ret;
}

STAGE_TEST(a_client_says_that_an_older_collector_is_of_another_release)
{
	static const char old[] =
		"\x43\0\0\0\1\x43"
		"it speaks protocol 2, not 3; use the same cgperf as it runs, 0.2.0";
	static const char junk[RECORD_HEADER] = "HTTP/1.1 400 Bad Request";

	assert_int_equal(take_reply(stage, old, sizeof(old) - 2), 0);
	assert_int_equal(take_reply(stage, old, sizeof(old) - 1), -EREMOTEIO);
	assert_non_null(strstr(stage->err.text, "another release than this cgperf"));
	assert_non_null(strstr(stage->err.text, "as it runs, 0.2.0"));
	assert_int_equal(take_reply(stage, junk, sizeof(junk)), -EPROTO);
}

STAGE_TEST(a_request_for_the_next_interval_waits_for_it)
{
	struct request requests[] = { request_make(REQUEST_HELLO, 0, 0),
				      request_make(REQUEST_NEXT, FEED_NEXT_INTERVAL, 0) };
	int fd = dial(stage, requests, sizeof(requests));
	char reply[4096];

	assert_true(recv(fd, reply, sizeof(reply), MSG_DONTWAIT) > 0);
	assert_int_equal(recv(fd, reply, sizeof(reply), MSG_DONTWAIT), -1);
	stage_end_interval(stage);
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

	stage_churn(stage, 20, 8000);
	stage_connect(stage, NULL, PLACE_ALL);
	deaf = dial(stage, requests, sizeof(requests));
	mute = dial(stage, requests, 3);
	stage_set_limits(stage, (struct history_limits){ 0, 8 << 20 });
	for (uint64_t i = 0; i <= QUERY_PATIENCE_NS / SECONDS(1); i++) {
		assert_int_equal(query_clients(stage->server), 3);
		stage_end_interval(stage);
		serve_pending(stage);
	}
	assert_int_equal(query_clients(stage->server), 1);
	assert_in_range(history_state(stage->setup.history).bytes, 1, 10000);
	close(deaf);
	close(mute);
}

STAGE_TEST(one_client_too_many_is_told_so)
{
	int fds[QUERY_CLIENTS_MAX];

	for (int i = 0; i < QUERY_CLIENTS_MAX; i++)
		fds[i] = dial(stage, "", 0);
	assert_int_equal(SERVED(stage, stage_open_client(stage, NULL)), -EREMOTEIO);
	assert_non_null(strstr(stage->err.text, "already has 64 clients"));
	for (int i = 0; i < QUERY_CLIENTS_MAX; i++)
		close(fds[i]);
	serve_pending(stage);
	stage_connect(stage, NULL, PLACE_ALL);
}

STAGE_TEST(only_a_stale_socket_is_replaced)
{
	struct query_server *second;
	struct unix_listener stale;
	struct stat status;

	assert_return_code(stat(stage->setup.path, &status), errno);
	assert_int_equal(status.st_mode, S_IFSOCK | 0660);
	assert_int_equal(query_open(&stage->setup, &second, &stage->err), -EADDRINUSE);
	stage_connect(stage, NULL, PLACE_ALL);
	query_close(stage->server);
	assert_int_equal(
		stage->client->read(stage->client, FEED_NEXT_INTERVAL, stage->answer, &stage->err),
		-ECONNRESET);
	stage_disconnect(stage);

	scratch_write(stage->host->root, "precious", "run/socket");
	assert_int_equal(query_open(&stage->setup, &stage->server, &stage->err), -EEXIST);
	assert_return_code(unlink(stage->setup.path), errno);

	assert_int_equal(unix_listen(&stale, stage->setup.path, NO_GROUP, &stage->err), 0);
	assert_int_equal(stale.file.st_mode, S_IFSOCK | 0600);
	close(stale.fd);
	assert_int_equal(stage_open_client(stage, NULL), -ECONNREFUSED);
	assert_int_equal(query_open(&stage->setup, &stage->server, &stage->err), 0);
	stage_connect(stage, NULL, PLACE_ALL);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(junk_and_other_versions_are_refused),
		stage_test(an_older_client_is_told_that_the_collector_is_of_another_release),
		stage_test(a_client_says_that_an_older_collector_is_of_another_release),
		stage_test(a_request_for_the_next_interval_waits_for_it),
		stage_test(stuck_clients_are_dropped_and_quiet_ones_are_not),
		stage_test(one_client_too_many_is_told_so),
		stage_test(only_a_stale_socket_is_replaced),
		cmocka_unit_test(bad_settings_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
