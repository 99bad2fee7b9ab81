/*
 * A stretch is a time during which one collector recorded with the same columns, CPUs and wall
 * clock. Every segment of it begins with its description.
 */
#pragma once

#include "history/record.h"
#include "host/topology.h"
#include "plan/columns.h"

/* A reader needs memory for each column on each CPU. */
enum { STORED_COLUMNS_MAX = 4096, STORED_COLUMNS_BY_CPUS_MAX = 1 << 20 };

/* One that was read owns its members. One to be written may borrow them. */
struct stretch_info {
	char *boot, *host, *mount; /* each may be NULL; cgroup ids are unique within a boot */
	uint64_t root_id;
	uint64_t interval_ns;
	uint64_t wall_offset_ns; /* the wall clock less the monotonic one, modulo 2^64 */
	struct topology topology;
	struct columns columns;
};

void stretch_info_put(struct bytes *out, const struct stretch_info *info);

/* in is not trusted. Fills a zeroed info, or returns false and leaves it zeroed. */
bool stretch_info_get(struct reader in, struct stretch_info *info);
void stretch_info_free(struct stretch_info *info);

/* Whether they have the same events in the same order, and the same interval. */
bool stretches_count_alike(const struct stretch_info *a, const struct stretch_info *b);

/* Whether they can be two descriptions of one stretch. */
bool stretches_are_one(const struct stretch_info *a, const struct stretch_info *b);
