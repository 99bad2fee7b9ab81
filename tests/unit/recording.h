/* A scripted host whose containers have noisy counts and waits, recorded to a data directory. */
#pragma once

#include "history/recorder.h"
#include "unit/script.h"

/* 2026-03-01T00:00:00Z */
#define RECORDING_DAY (UINT64_C(1772323200) * NS_PER_SEC)

struct recording_setup {
	const char *path;
	const char *boot; /* NULL is one like any other */
	struct script_machine machine;
	uint64_t wall_ns;	    /* when it starts */
	struct store_limits limits; /* zeroed for the defaults */
	bool without_faults;	    /* page-faults is not among the events */
	uint64_t seed;
	bool with_every_reason; /* among the events, and not only those of cpu-wait */
	bool loses_to_all;	/* and recording_count() makes up time for each */
};

struct recording {
	struct script script; /* its topology, its tree and its clock */
	struct columns columns;
	struct feed feed;
	struct tally *tally; /* the interval that is being made */
	struct history *history;
	struct disk_recorder *recorder;
	VEC(struct cgroup *) containers;
	uint64_t wall_offset_ns, random;
	size_t unsettled_cells;
	bool loses_to_all;
};

/* The same setup gives the same counts on every machine. The recording must not move. */
void recording_open(struct recording *recording, const struct recording_setup *setup);
void recording_close(struct recording *recording);

/* A pod with one container, in the namespace "shop". Returns the container. */
struct cgroup *recording_add_pod(struct recording *recording, const char *pod,
				 const char *container);
void recording_remove_pod(struct recording *recording, struct cgroup *container);

/* Lets ns pass, and fills the tally. Each container runs on two CPUs, and waits for the others. */
void recording_count(struct recording *recording, uint64_t ns);

/* Records the tally, and waits if the recorder could fall behind. */
void recording_commit(struct recording *recording);
