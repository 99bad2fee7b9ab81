/* The feed that takes snapshots from a source, scales them and adds them to tallies. */
#pragma once

#include "tally/feed.h"
#include "tally/source.h"

/* Everything here is borrowed and must outlive the collector, except source, which it closes. */
struct collector_setup {
	const struct plan *plan;
	const struct topology *topology;
	struct cgroup_tree *tree;
	struct namer *namer;		  /* may be NULL */
	const struct cgroup_mount *mount; /* may be NULL if no column reads cgroup files */
	struct source *source;
	bool no_scale;
	bool continuous; /* every tally is kept, so each needs all figures from cgroup files */
	struct controller_reader *controllers; /* closed too; NULL if no column needs it */
	const char *sysfs;
};

struct collector_health {
	uint64_t read_errors, unseen_switches;
	uint64_t snapshots;
	uint64_t busy_ns; /* spent on taking and adding them */
	uint64_t hook_ns; /* as in a snapshot */
};

int collector_open(const struct collector_setup *setup, struct feed **out, struct error *err);

/* Totals since it was opened. feed must have come from collector_open(). */
const struct collector_health *collector_health(const struct feed *feed);
