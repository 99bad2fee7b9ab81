/* The TCP address on which metrics are served. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

#define DEFAULT_LISTEN "127.0.0.1:9579"

struct listen_address {
	struct sockaddr_storage socket;
	socklen_t len;
};

/* "ADDR:PORT", "[V6ADDR]:PORT", ":PORT" for every IPv4 address, or "PORT" for loopback. */
int listen_parse(struct listen_address *address, const char *text, struct error *err);

/* Returns a listening descriptor or -errno. With port 0, address gets the one that was chosen. */
int listen_open(struct listen_address *address, struct error *err);

/* The caller frees it. */
char *listen_format(const struct listen_address *address);
