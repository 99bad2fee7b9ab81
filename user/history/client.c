#include "history/client.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/unix_socket.h"

/* For the next byte of a reply, beyond any wait for an interval. */
#define PATIENCE_NS (10 * NS_PER_SEC)

enum { RECEIVE_BYTES = 128 << 10 };

static int receive(struct client *client, uint64_t patience_ns, struct error *err)
{
	struct pollfd readable = { client->fd, POLLIN, 0 };
	struct timespec timeout = timespec_of(patience_ns);
	struct bytes *input = &client->input;
	ssize_t got;

	if (!TEMP_FAILURE_RETRY(ppoll(&readable, 1, &timeout, NULL)))
		return error_set(err, -ETIMEDOUT, "it has not answered for %d seconds",
				 (int)(patience_ns / NS_PER_SEC));
	vec_reserve(input, input->len + RECEIVE_BYTES);
	got = recv(client->fd, input->at + input->len, RECEIVE_BYTES, MSG_DONTWAIT);
	if (got <= 0)
		return error_set(err, -ECONNRESET, "it hung up; it may have stopped or reloaded");
	input->len += got;
	return 0;
}

int client_ask(struct client *client, struct request request, uint64_t wait_ns, struct error *err)
{
	struct bytes *input = &client->input;
	int ret;

	/* If this fails, the reply says why: a collector that turns us away does so unasked. */
	send(client->fd, &request, sizeof(request), MSG_NOSIGNAL);
	while (!(ret = receive(client, PATIENCE_NS + wait_ns, err))) {
		struct reader stream = { input->at, input->at + input->len, false };

		ret = replies_take(&client->replies, &stream, err);
		input->len = stream.end - stream.at;
		memmove(input->at, stream.at, input->len);
		if (ret)
			break;
	}
	if (ret > 0)
		return 0;
	/* The rest of this reply must not be taken for the next. */
	shutdown(client->fd, SHUT_RDWR);
	input->len = 0;
	return error_prefix(err, ret, "the collector at %s", client->address.sun_path);
}

void client_close(struct client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	free(client->replies.status.data_dir);
	vec_free(&client->input);
	*client = (struct client){ .fd = -1 };
}

static int explain_refusal(const char *path, int code, struct error *err)
{
	const struct group *group;
	struct stat status;

	if (code == ENOENT || code == ECONNREFUSED)
		return error_set(err, -code,
				 "no collector answers at %s%s; start one with `cgperf serve`",
				 path, code == ENOENT ? ", and there is no such file" : "");
	if (code != EACCES || stat(path, &status))
		return error_set(err, -code, "cannot reach the collector at %s: %s", path,
				 strerror(code));
	if (!(status.st_mode & S_IWGRP))
		return error_set(
			err, -code,
			"only root may ask the collector at %s; to let others, start it with "
			"--socket-group",
			path);
	group = getgrgid(status.st_gid);
	if (group)
		return error_set(err, -code,
				 "only root and the group %s may ask the collector at %s",
				 group->gr_name, path);
	return error_set(err, -code, "only root and the group %u may ask the collector at %s",
			 status.st_gid, path);
}

int client_open(struct client *client, const char *path, struct store *store, struct error *err)
{
	struct timeval timeout = { .tv_sec = PATIENCE_NS / NS_PER_SEC };
	int ret;

	*client = (struct client){ .fd = -1, .replies.store = store };
	ret = unix_address(&client->address, path, err);
	if (ret)
		return ret;
	client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (client->fd < 0 ||
	    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)))
		return error_errno(err, "cannot make a socket");
	if (connect(client->fd, (struct sockaddr *)&client->address, sizeof(client->address)))
		return explain_refusal(path, errno, err);
	return client_ask(client, request_make(REQUEST_HELLO, 0, 0), 0, err);
}
