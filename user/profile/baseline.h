/* An earlier profile, saved as pprof or as folded stacks, to compare a new one with. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

enum { BASELINE_MAX_BYTES = 64 << 20, BASELINE_MAX_FRAMES = 1 << 24, BASELINE_MAX_DEPTH = 8192 };

struct baseline_name {
	const char *text;
	bool kernel;
};

struct baseline_stack {
	const char *comm;    /* may be empty */
	size_t first, depth; /* in `frames`, the leaf first */
	uint64_t weight;
};

/* A zeroed one is empty. */
struct baseline {
	char *event; /* NULL if the format does not say */
	VEC(struct baseline_stack) stacks;
	VEC(struct baseline_name) frames;
	struct frame_table names; /* only for its strings */
};

/* Free it in every case. */
int baseline_load(struct baseline *baseline, const char *path, struct error *err);

/* The same from the contents of a file, which are followed by a NUL and may be changed. */
int baseline_parse(struct baseline *baseline, char *data, size_t len, struct error *err);
void baseline_free(struct baseline *baseline);

/* Adds its stacks, with baseline weights only, to a profile that is named, and seals that again. */
void baseline_add_to(const struct baseline *baseline, struct profile *profile,
		     struct cgroup *cgroup);
