/* Who may read /metrics. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "serve/peer.h"

#define ACCESS_DEFAULT_USER "prometheus"

/* It owns its strings. Users are looked up for each request, so they may be created later. */
struct access {
	char *token;	      /* if not NULL, it alone decides */
	struct strings users; /* names or numbers, besides root and the collector's own user */
	gid_t group;	      /* that of the query socket, or NO_GROUP */
};

/* Frees the struct too. Accepts NULL. */
void access_free(struct access *access);

/* Takes a name or a number. Returns whether there is such a user. */
bool access_find_user(const char *name, uid_t *user);

/* Takes the token from the text of its file. An error never quotes the text. */
int access_set_token(struct access *access, const char *text, struct error *err);

/*
 * Whether a Host header is an address, or a name that this host resolves by itself. A web page can
 * point any other name at 127.0.0.1, and so read through the browser of a user who may.
 */
bool access_names_this_host(const char *host);

/* A header that was not sent is NULL. */
struct access_request {
	struct peer peer;
	const char *host, *authorization;
};

/*
 * Returns 0, -ENOKEY if the token is missing or wrong, or -EACCES. The message is for the client.
 * It may wait for the user database. Call it from one thread only.
 */
int access_check(const struct access *access, const struct access_request *request,
		 struct error *err);
