/* An earlier profile, saved as pprof or as folded stacks, to compare a new one with. */
#pragma once

#include "profile/baseline_stacks.h"
#include "profile/profile.h"

enum { BASELINE_MAX_BYTES = 64 << 20 };

/* Free it in every case. */
int baseline_load(struct baseline *baseline, const char *path, struct error *err);

/* The same from the contents of a file, which are followed by a NUL and may be changed. */
int baseline_parse(struct baseline *baseline, char *data, size_t len, struct error *err);

/* Adds its stacks, with baseline weights only, to a profile that is named, and seals that again. */
void baseline_add_to(const struct baseline *baseline, struct profile *profile,
		     struct cgroup *cgroup);
