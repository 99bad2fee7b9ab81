/* Tokens, and finding the user at the other end of a connection. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "serve/access.h"
#include "serve/listen.h"
#include "unit/unit.h"

static int check(const char *file, const char *authorization)
{
	struct access *access = xcalloc(1, sizeof(*access));
	struct error err = { 0 };
	int ret =
		access_set_token(access, file, &err)
			?: access_check(access,
					&(struct access_request){ .authorization = authorization },
					&err);

	access_free(access);
	return ret;
}

static void a_token_is_taken_as_people_save_and_send_it(void **state __attribute__((unused)))
{
	static const char *const files[] = { "aB=", "aB=\n", "aB=\r\n", "\n \taB= \r\n\r\n" };
	static const char *const headers[] = { "Bearer aB=", "bearer   aB= ", "BEARER\taB=" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		for (size_t j = 0; j < ARRAY_SIZE(headers); j++)
			assert_int_equal(check(files[i], headers[j]), 0);
}

static void only_the_whole_token_will_do(void **state __attribute__((unused)))
{
	static const char *const headers[] = {
		NULL,		"",	      "Bearer",	       "Bearer ",
		"Bearer aB",	"Bearer ab=", "Bearer aB=aB=", "aB=",
		"Bearer aB= x", "Basic aB="
	};
	static const char *const files[] = { "", " \r\n", "a b", "a\nb\n", "caf\xc3\xa9" };

	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		assert_int_equal(check("aB=", headers[i]), -ENOKEY);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_int_equal(check(files[i], "Bearer a"), -EINVAL);
}

struct call {
	int listener, client, server;
	struct peer peer;
};

static struct call call_open(const char *where)
{
	struct listen_address address;
	struct error err = { 0 };
	struct pollfd ready = { .events = POLLIN };
	struct call call;

	assert_int_equal(listen_parse(&address, where, &err), 0);
	call.listener = ready.fd = listen_open(&address, &err);
	call.client = socket(address.socket.ss_family, SOCK_STREAM, 0);
	assert_int_equal(connect(call.client, (struct sockaddr *)&address.socket, address.len), 0);
	assert_int_equal(poll(&ready, 1, -1), 1);
	call.server = accept(call.listener, NULL, NULL);
	assert_int_equal(peer_of(call.server, &call.peer), 0);
	assert_true(peer_called_loopback(&call.peer));
	return call;
}

static int (*const ways[])(const struct peer *, uid_t *) = { peer_user, peer_user_from_tables };

/* With root, the sockets are made as another user, since a closed socket is said to be root's. */
static void a_peer_that_has_closed_is_not_taken_for_root(void **state __attribute__((unused)))
{
	static const char *const addresses[] = { "127.0.0.1:0", "[::1]:0", "[::ffff:127.0.0.1]:0" };
	const uid_t self = geteuid(), maker = self ?: 61001;

	for (size_t i = 0; i < ARRAY_SIZE(ways) * ARRAY_SIZE(addresses); i++) {
		typeof(peer_user) *find = ways[i % ARRAY_SIZE(ways)];
		struct call call;
		uid_t user = -1;

		assert_int_equal(seteuid(maker), 0);
		call = call_open(addresses[i / ARRAY_SIZE(ways)]);
		assert_int_equal(seteuid(self), 0);
		assert_int_equal(shutdown(call.client, SHUT_WR), 0);
		assert_int_equal(find(&call.peer, &user), 0);
		assert_int_equal(user, maker);
		close(call.client);
		assert_int_equal(find(&call.peer, &user), -ECONNRESET);
		close(call.server);
		close(call.listener);
	}
}

static void a_listener_is_not_taken_for_the_peer(void **state __attribute__((unused)))
{
	struct call call = call_open("127.0.0.1:0");
	struct peer absent = call.peer;
	uid_t user;

	absent.port = call.peer.our_port;
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		assert_int_equal(ways[i](&absent, &user), -ECONNRESET);
	close(call.client);
	close(call.server);
	close(call.listener);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_token_is_taken_as_people_save_and_send_it),
		cmocka_unit_test(only_the_whole_token_will_do),
		cmocka_unit_test(a_peer_that_has_closed_is_not_taken_for_root),
		cmocka_unit_test(a_listener_is_not_taken_for_the_peer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
