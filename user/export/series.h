/* The totals that are exported under one name: a cgroup's path, or a group's labels. */
#pragma once

#include "cgroup/tree.h"
#include "count/aggregate.h"

/* Labels longer than this, as Prometheus is sent them, are not exported. */
enum { ACCOUNT_MAX_LABEL_BYTES = 2048 };

/* One column in one place. Gauges are worked out from what was added since the older mark. */
struct balance {
	struct count total, older, newer;
};

/*
 * An account follows its name, not a cgroup: when a path is removed and made again, the totals go
 * on. It points into no tree, so it also outlasts a reload.
 */
struct account {
	char *name;
	char *labels, *cadvisor_labels; /* spelled for Prometheus; NULL if there are none */
	uint64_t id;			/* a cgroup that has or had this name */
	uint64_t named_id;		/* the last cgroup whose settled labels it took, or 0 */
	unsigned int named_version;	/* one more than their version; 0 to take them again */
	uint64_t gone_ns;		/* since when no cgroup has had the name; 0 if one has */
	VEC(struct balance *) places;	/* one balance per column, or NULL where nothing ran */
	size_t open_places;
	UT_hash_handle hh;
};

struct account *account_new(const char *name);
void account_free(struct account *account);

/* NULL until it is opened there. */
struct balance *account_balances(const struct account *account, size_t place);
struct balance *account_open(struct account *account, size_t place, size_t columns);

/* Gives it the labels of the cgroup at its path. If they are too long, changes nothing. */
void account_label_cgroup(struct account *account, const struct labels *labels);

/* A group is named by its labels, as they are spelled; "" if it has none. The caller frees it. */
char *account_spell_group(const struct labels *labels, enum label by);
void account_label_group(struct account *account);

/* Column i takes the total of the old column from[i], or starts at 0 if that is negative. */
void account_rebind(struct account *account, const int *from, size_t columns);

/* Starts a new window: the newer marks become the older ones. */
void account_mark(struct account *account, size_t columns);

/* What was added since the older mark. */
struct count balance_recent(const struct balance *balance);
