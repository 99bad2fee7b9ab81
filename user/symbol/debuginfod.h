/* Debug files from the servers in $DEBUGINFOD_URLS, by way of libdebuginfod and its cache. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A zeroed one is ready. The library is loaded at the first download. */
struct debuginfod {
	bool tried, stopped;
	void *client;
	int (*find)(void *client, const unsigned char *id, int id_len, char **path);
	void (*end)(void *client);
};

/* Fails if no server is named. */
int debuginfod_check(struct error *err);

/* The debug file with this build id, in hex, or a negative errno. `path` is for messages. */
int debuginfod_download(struct debuginfod *servers, const char *build_id, const char *path);
void debuginfod_close(struct debuginfod *servers);
