/* What findings are about: a container, a unit or another cgroup, across its restarts. */
#pragma once

#include "base/arena.h"
#include "select/selection.h"
#include "tally/feed.h"

/* Its strings are untrusted. */
struct service {
	const char *title;    /* what people call it */
	const char *path;     /* of its newest cgroup; NULL for "another host" */
	struct labels labels; /* of that cgroup */
	bool asked;	      /* the selection covers it */

	/* Replicas and successors have one lasting name. The first that was met stands for all. */
	struct service *family, *next_in_family;

	/* Private to findings/. */
	const char *key, *lasting_name;
	uint64_t newest_id, wanted_stamp;
	struct usual *usual; /* of a family */
	UT_hash_handle hh, by_family;
};

/* Start with a zeroed one. */
struct services {
	VEC(struct service *) all;
	struct service *by_key, *families, *remote;
	struct arena owned;
};

/* The services of one feed's cgroups. Start with the first three members, which are borrowed. */
struct service_map {
	struct services *services;
	struct feed *feed;
	struct selection *selection; /* NULL asks about all but the root */
	struct pointer_map by_serial;
	uint64_t selected_serial;
};

/* Where a cgroup belongs. */
struct membership {
	struct service *service;
	bool is_top; /* its limits are the service's */
	unsigned int labels_version;
};

const struct membership *service_map_find(struct service_map *map, struct cgroup *cgroup);
void service_map_free(struct service_map *map);

/* Stands for every server on another host. */
struct service *services_remote(struct services *services);
void services_free(struct services *services);
