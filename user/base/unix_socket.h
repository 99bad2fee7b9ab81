/* A listening Unix socket that only its owner and one group can open. */
#pragma once

#include <sys/stat.h>
#include <sys/un.h>

#include "base/error.h"

#define NO_GROUP ((gid_t)-1)

struct unix_listener {
	int fd; /* non-blocking; -1 if there is none */
	struct sockaddr_un address;
	struct stat file; /* zeroed until it is ours */
};

int unix_address(struct sockaddr_un *address, const char *path, struct error *err);

/* Replaces a socket that nobody listens on, and nothing else. Close it in every case. */
int unix_listen(struct unix_listener *listener, const char *path, gid_t group, struct error *err);

/* Removes the file too, unless another has taken its place. */
void unix_listener_close(struct unix_listener *listener);
