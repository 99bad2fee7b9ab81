#include "history/socket_feed.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/unix_socket.h"
#include "history/decoder.h"

/* For the next byte of a reply, beyond any wait for an interval. */
#define PATIENCE_NS (10 * NS_PER_SEC)

/* Between reads that are far apart we fetch this often, lest the history move on without us. */
#define KEEP_UP_NS (2 * NS_PER_SEC)

enum { RECEIVE_BYTES = 128 << 10 };

struct client {
	struct feed feed;
	struct sockaddr_un address;
	int fd, version;
	struct cpuset cpus;
	struct decoder decoder;
	struct bytes input;
	uint64_t wanted_ns; /* read() waits for an interval that ends at this time or later */
};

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

static int ask(struct client *client, struct request request, struct tally *tally,
	       struct error *err)
{
	uint64_t patience_ns =
		PATIENCE_NS +
		(request.type == REQUEST_NEXT && request.to_ns ? client->decoder.interval_ns : 0);
	struct bytes *input = &client->input;
	int ret;

	request.version = client->version;
	/* If this fails, the reply says why: a collector that turns us away does so unasked. */
	send(client->fd, &request, sizeof(request), MSG_NOSIGNAL);
	while (!(ret = receive(client, patience_ns, err))) {
		struct reader stream = { input->at, input->at + input->len, false };

		ret = decoder_take(&client->decoder, &stream, tally, err);
		input->len = stream.end - stream.at;
		memmove(input->at, stream.at, input->len);
		if (ret)
			break;
	}
	if (ret > 0)
		return 0;
	/* The rest of this reply must not be taken for the next. */
	shutdown(client->fd, SHUT_RDWR);
	return error_prefix(err, ret, "the collector at %s", client->address.sun_path);
}

static void keep_up_later(const struct client *client)
{
	struct itimerspec once = { .it_value = timespec_of(KEEP_UP_NS) };

	timerfd_settime(client->feed.fd, 0, &once, NULL);
}

static int fetch(struct client *client, uint64_t wait_ns, struct tally *tally, struct error *err)
{
	int ret;

	/* The collector sends them again when they are needed. */
	cgroup_tree_prune(client->decoder.tree, UINT64_MAX);
	ret = ask(client, request_make(REQUEST_NEXT, 0, wait_ns), tally, err);
	keep_up_later(client);
	return ret;
}

/* This does wait, but only for a collector that answers at once. */
static int client_service(struct feed *feed, struct tally *tally, struct error *err)
{
	return fetch((struct client *)feed, 0, tally, err);
}

static int client_read(struct feed *feed, enum feed_wait wait, struct tally *tally,
		       struct error *err)
{
	struct client *client = (struct client *)feed;
	uint64_t until_ns = wait == FEED_THROUGH_NOW ? now_ns() : client->wanted_ns;
	int ret = fetch(client, wait == FEED_NO_WAIT ? 0 : until_ns, tally, err);

	client->wanted_ns = client->decoder.end_ns + 1;
	return ret;
}

static int client_recall(struct feed *feed, uint64_t from_ns, uint64_t to_ns, struct tally *tally,
			 struct error *err)
{
	return ask((struct client *)feed, request_make(REQUEST_RECALL, from_ns, to_ns), tally, err);
}

static void client_close(struct feed *feed)
{
	struct client *client = (struct client *)feed;

	if (client->fd >= 0)
		close(client->fd);
	if (feed->fd >= 0)
		close(feed->fd);
	decoder_free(&client->decoder);
	vec_free(&client->input);
	free(client);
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

static int client_connect(struct client *client, const char *path, struct error *err)
{
	struct timeval timeout = { .tv_sec = PATIENCE_NS / NS_PER_SEC };
	int ret = unix_address(&client->address, path, err);

	if (ret)
		return ret;
	client->feed.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (client->feed.fd < 0 || client->fd < 0 ||
	    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)))
		return error_errno(err, "cannot make a socket");
	if (connect(client->fd, (struct sockaddr *)&client->address, sizeof(client->address)))
		return explain_refusal(path, errno, err);
	return ask(client, request_make(REQUEST_HELLO, 0, 0), NULL, err);
}

static int open_version(int version, const char *socket, const struct cpuset *cpus,
			struct feed **out, struct error *err)
{
	struct client *client = xcalloc(1, sizeof(*client));
	struct decoder *decoder = &client->decoder;
	int ret;

	client->fd = client->feed.fd = -1;
	client->version = version;
	if (cpus) {
		client->cpus = *cpus;
		decoder->cpus = &client->cpus;
	}
	ret = client_connect(client, socket, err);
	if (ret) {
		client_close(&client->feed);
		return ret;
	}
	client->wanted_ns = decoder->end_ns + 1;
	client->feed = (struct feed){
		.columns = &decoder->columns,
		.topology = &decoder->topology,
		.tree = decoder->tree,
		.mount = decoder->mount,
		.fd = client->feed.fd,
		.interval_ns = decoder->interval_ns,
		.service = client_service,
		.read = client_read,
		.recall = client_recall,
		.close = client_close,
	};
	keep_up_later(client);
	*out = &client->feed;
	return 0;
}

int socket_feed_open(const char *socket, const struct cpuset *cpus, struct feed **out,
		     struct error *err)
{
	int ret = open_version(PROTOCOL_VERSION, socket, cpus, out, err);

	/* A collector that speaks only version 1 answers with an error frame, and hangs up. */
	return ret == -EREMOTEIO ? open_version(1, socket, cpus, out, err) : ret;
}

void socket_feed_skip_waits(struct feed *feed)
{
	((struct client *)feed)->decoder.skips_waits = true;
}

const struct data_dir_notice *socket_feed_data_dir(const struct feed *feed)
{
	const struct data_dir_notice *notice = &((const struct client *)feed)->decoder.data_dir;

	return notice->path ? notice : NULL;
}
