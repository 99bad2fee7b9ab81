/* A connection to a collector's socket, which copies records from its memory to a store. */
#pragma once

#include <sys/un.h>

#include "history/protocol.h"

struct client {
	struct sockaddr_un address;
	int fd;
	struct bytes input;
	struct replies replies;
};

/* Says hello. The store is borrowed. Close the client in every case. */
int client_open(struct client *client, const char *path, struct store *store, struct error *err);
void client_close(struct client *client);

/* wait_ns is how long the collector may need for it. After a failure, every request fails. */
int client_ask(struct client *client, struct request request, uint64_t wait_ns, struct error *err);
