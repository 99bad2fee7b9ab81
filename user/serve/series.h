/* The totals that are exported under one name: a cgroup's path, or a group's labels. */
#pragma once

#include "cgroup/tree.h"
#include "serve/packed_counts.h"
#include "serve/prometheus.h"
#include "serve/wait_totals.h"

/* Labels longer than this, as Prometheus is sent them, are not exported. */
enum { SERIES_MAX_LABEL_BYTES = 2048 };

/* A place has one count per column for each of these. Gauges cover the two windows. */
enum { SINCE_START, LAST_WINDOW, THIS_WINDOW, PERIODS };

struct series_place {
	struct packed_counts *periods[PERIODS];
};

/*
 * A series follows its name, not a cgroup: when a path is removed and made again, the totals go on.
 * It points into no tree, so it also outlasts a reload.
 */
struct series {
	char *name;
	char *labels, *cadvisor_labels; /* spelled for Prometheus; NULL if there are none */
	uint64_t serial;		/* no other series has had it */
	uint64_t edition;		/* how often its labels have changed */
	uint64_t cadvisor_edition;
	bool counted; /* it has more than levels and zeros */
	bool lean_hides;
	uint64_t id;		    /* a cgroup that has or had this name */
	uint64_t named_id;	    /* the last cgroup whose settled labels it took, or 0 */
	unsigned int named_version; /* one more than their version; 0 to take them again */
	uint64_t gone_ns;	    /* since when no cgroup has had the name; 0 if one has */
	VEC(struct series_place) places;
	VEC(struct wait_totals *) waits; /* by place; NULL where nothing waited */
	size_t open_places;
	UT_hash_handle hh;
};

struct series *series_new(const char *name, uint64_t serial);
void series_free(struct series *series);

/* Whether anything has been added there. */
static inline bool series_is_open(const struct series *series, size_t place)
{
	return place < series->places.len && series->places.at[place].periods[SINCE_START];
}

void series_add(struct series *series, size_t place, const struct count *counts,
		const struct columns *columns);
void series_add_waits(struct series *series, size_t place, const struct row_waits *waits,
		      double seconds);

/* Before the waits of a span of this many seconds are added. */
void series_age_waits(struct series *series, double seconds);

/* Its own labels, and then those of a place. The last piece is left to the caller. */
struct prometheus_labels series_labels(const struct series *series, bool cadvisor,
				       const char *place);

/* For a series of no cgroup. With a `label`, its name is the value of that, and of cAdvisor's id.
 */
void series_label_fixed(struct series *series, const char *label);

/*
 * Gives it the labels of the cgroup at its path, and cAdvisor's only if they are wanted. If they
 * are too long, changes nothing.
 */
void series_label_cgroup(struct series *series, const struct labels *labels, bool cadvisor);

/* A group is named by its labels, as they are spelled; "" if it has none. The caller frees it. */
char *series_spell_group(const struct labels *labels, enum label by);
void series_label_group(struct series *series);

/* Keeps the totals of the columns whose names stay. The others start at 0, as both windows do. */
void series_rebind(struct series *series, const struct columns *old, const struct columns *columns);
void series_start_window(struct series *series, const struct columns *columns);
