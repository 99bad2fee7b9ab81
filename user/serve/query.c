#include "serve/query.h"

#include <errno.h>
#include <grp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "serve/responder.h"

/* How long one call of query_service() goes on. */
#define SLICE_NS (2 * NS_PER_MS)

struct client {
	int fd;
	uint32_t events;
	uint64_t stuck_ns; /* the history's time when it was first seen to keep us waiting, or 0 */
	struct request request;
	size_t request_len;
	struct responder responder;
};

struct query_server {
	struct unix_listener listener;
	int epoll;
	struct history *history;
	struct collector_status disk;
	struct client *clients[QUERY_CLIENTS_MAX];
};

/* In an epoll event, in place of a client's slot. */
enum { LISTENER = QUERY_CLIENTS_MAX };

int query_find_group(const char *name, gid_t *gid, struct error *err)
{
	const struct group *group = getgrnam(name ?: QUERY_DEFAULT_GROUP);
	uint64_t number;

	*gid = group ? group->gr_gid : NO_GROUP;
	if (group || !name)
		return 0;
	if (parse_u64(name, &number) || number >= NO_GROUP)
		return error_usage(
			err, "there is no group '%s'; make it with groupadd, or give a number",
			name);
	*gid = (gid_t)number;
	return 0;
}

int query_check(const struct query_setup *setup, struct error *err)
{
	struct sockaddr_un address;
	gid_t gid;

	return unix_address(&address, setup->path, err)
		       ?: query_find_group(setup->group, &gid, err);
}

static int watch(const struct query_server *server, int operation, int fd, uint32_t events,
		 int slot)
{
	return epoll_ctl(server->epoll, operation, fd,
			 &(struct epoll_event){ .events = events, .data.u32 = slot });
}

int query_open(const struct query_setup *setup, struct query_server **out, struct error *err)
{
	struct query_server *server = xcalloc(1, sizeof(*server));
	gid_t gid;
	int ret;

	server->listener.fd = server->epoll = -1;
	server->history = setup->history;
	ret = query_find_group(setup->group, &gid, err)
		      ?: unix_listen(&server->listener, setup->path, gid, err);
	if (!ret) {
		server->epoll = epoll_create1(EPOLL_CLOEXEC);
		if (server->epoll < 0 ||
		    watch(server, EPOLL_CTL_ADD, server->listener.fd, EPOLLIN, LISTENER))
			ret = error_errno(err, "cannot watch %s", setup->path);
	}
	if (ret)
		query_close(server);
	*out = ret ? NULL : server;
	return ret;
}

static void hang_up(struct query_server *server, int slot)
{
	struct client *client = server->clients[slot];

	if (!client)
		return;
	close(client->fd);
	responder_free(&client->responder);
	free(client);
	server->clients[slot] = NULL;
}

void query_hang_up(struct query_server *server)
{
	for (int slot = 0; slot < QUERY_CLIENTS_MAX; slot++)
		hang_up(server, slot);
}

void query_close(struct query_server *server)
{
	if (!server)
		return;
	query_hang_up(server);
	unix_listener_close(&server->listener);
	if (server->epoll >= 0)
		close(server->epoll);
	free(server);
}

void query_note_data_dir(struct query_server *server, const char *path, bool stuck)
{
	server->disk = (struct collector_status){ (char *)path, .stuck = stuck };
}

int query_fd(const struct query_server *server)
{
	return server->epoll;
}

size_t query_clients(const struct query_server *server)
{
	size_t count = 0;

	for (int slot = 0; slot < QUERY_CLIENTS_MAX; slot++)
		count += server->clients[slot] != NULL;
	return count;
}

static void refuse(int fd)
{
	struct bytes out = { 0 };

	put_refusal(&out, "it already has %d clients; try again when one has left",
		    QUERY_CLIENTS_MAX);
	send(fd, out.at, out.len, MSG_NOSIGNAL);
	vec_free(&out);
	close(fd);
}

static void admit(struct query_server *server)
{
	int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), slot = 0;
	struct client *client;

	if (fd < 0) {
		/* Out of descriptors, it would stay readable. query_publish() tries again. */
		if (errno != EAGAIN)
			watch(server, EPOLL_CTL_MOD, server->listener.fd, 0, LISTENER);
		return;
	}
	while (slot < QUERY_CLIENTS_MAX && server->clients[slot])
		slot++;
	if (slot == QUERY_CLIENTS_MAX) {
		refuse(fd);
		return;
	}
	client = server->clients[slot] = xcalloc(1, sizeof(*client));
	client->fd = fd;
	client->events = EPOLLIN;
	client->responder.history = server->history;
	client->responder.disk = &server->disk;
	if (watch(server, EPOLL_CTL_ADD, fd, client->events, slot))
		hang_up(server, slot);
}

/* These two return a negative errno if the client cannot go on now. */
static int receive_some(struct client *client)
{
	ssize_t got = recv(client->fd, (char *)&client->request + client->request_len,
			   sizeof(client->request) - client->request_len, 0);

	if (got <= 0)
		return got ? -errno : -ECONNRESET;
	client->request_len = (client->request_len + got) % sizeof(client->request);
	if (!client->request_len)
		responder_take(&client->responder, &client->request);
	return 0;
}

static int send_some(struct client *client)
{
	struct reader *output = &client->responder.output;
	ssize_t sent = send(client->fd, output->at, output->end - output->at, MSG_NOSIGNAL);

	if (sent < 0)
		return -errno;
	output->at += sent;
	client->stuck_ns = 0;
	return 0;
}

static bool has_output(const struct client *client)
{
	return client->responder.output.at != client->responder.output.end;
}

/* Returns the events to wait for, or -1 to hang up. */
static int converse(struct client *client, uint64_t deadline_ns)
{
	struct responder *responder = &client->responder;
	int ret = 0;

	do {
		if (has_output(client))
			ret = send_some(client);
		else if (responder_advance(responder))
			continue;
		else if (responder->state == RESPONDER_LISTENING)
			ret = receive_some(client);
		else
			return responder->state == RESPONDER_WAITING ? 0 : -1;
	} while (!ret && now_ns() < deadline_ns);
	if (ret && ret != -EAGAIN)
		return -1;
	return responder->state == RESPONDER_LISTENING && !has_output(client) ? EPOLLIN : EPOLLOUT;
}

static void await(struct query_server *server, int slot, int events)
{
	struct client *client = server->clients[slot];

	if (events < 0 || (client->events != (uint32_t)events &&
			   watch(server, EPOLL_CTL_MOD, client->fd, events, slot)))
		hang_up(server, slot);
	else
		client->events = events;
}

void query_service(struct query_server *server)
{
	uint64_t deadline_ns = now_ns() + SLICE_NS;
	struct epoll_event event;

	/* One at a time: epoll then takes those that are ready in turn. */
	while (now_ns() < deadline_ns && epoll_wait(server->epoll, &event, 1, 0) == 1) {
		int slot = (int)event.data.u32;

		if (slot == LISTENER)
			admit(server);
		else if (event.events & (EPOLLHUP | EPOLLERR))
			hang_up(server, slot);
		else
			await(server, slot, converse(server->clients[slot], deadline_ns));
	}
}

void query_publish(struct query_server *server)
{
	uint64_t now = history_state(server->history).added_ns;

	watch(server, EPOLL_CTL_MOD, server->listener.fd, EPOLLIN, LISTENER);
	for (int slot = 0; slot < QUERY_CLIENTS_MAX; slot++) {
		struct client *client = server->clients[slot];

		if (client && client->responder.state == RESPONDER_WAITING) {
			await(server, slot, EPOLLOUT);
		} else if (client && (client->events == EPOLLOUT || !client->responder.greeted)) {
			client->stuck_ns = client->stuck_ns ?: now;
			if (now - client->stuck_ns >= QUERY_PATIENCE_NS) {
				log_debug("hung up on a query client that was stuck");
				hang_up(server, slot);
			}
		}
	}
}
