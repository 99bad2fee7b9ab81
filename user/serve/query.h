/* The collector's Unix socket, which answers from its history. See docs/queries.md. */
#pragma once

#include <sys/types.h>

#include "history/recent.h"

/* May query if it exists and no other group is named. */
#define QUERY_DEFAULT_GROUP "cgperf"

enum { QUERY_CLIENTS_MAX = 64 };

/* For a client to send its first request, or to take some more of a reply. */
#define QUERY_PATIENCE_NS (30 * NS_PER_SEC)

struct query_setup {
	const char *path;	 /* its directory is made if it is missing */
	const char *group;	 /* a name or a number; NULL for the default */
	struct history *history; /* borrowed */
};

struct query_server;

/* Refuses a group that does not exist, without touching the socket. */
int query_check(const struct query_setup *setup, struct error *err);

/* The group that `name` stands for in a setup, or NO_GROUP. */
int query_find_group(const char *name, gid_t *gid, struct error *err);

/* Needs CAP_CHOWN unless the process is in the group. -EADDRINUSE if a collector answers there. */
int query_open(const struct query_setup *setup, struct query_server **out, struct error *err);

/* Removes the socket too. Call it before freeing the history. Accepts NULL. */
void query_close(struct query_server *server);

/* Keeps the socket. A client goes by the events and the interval that it was first told of. */
void query_hang_up(struct query_server *server);

/* What clients are told. path is borrowed. */
void query_note_data_dir(struct query_server *server, const char *path, bool stuck);

/* Readable when query_service() has work. */
int query_fd(const struct query_server *server);

/* Never blocks, and works for a few milliseconds at most. */
void query_service(struct query_server *server);

/* Call it after each history_add(): wakes the clients that wait, and drops those that are stuck. */
void query_publish(struct query_server *server);

size_t query_clients(const struct query_server *server);
