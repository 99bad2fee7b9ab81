/* The formats of `cgperf profile`. The profile is sealed and named. */
#pragma once

#include "profile/entries.h"
#include "render/output.h"

/* What a weight amounts to, as in "692 samples, 693ms of cpu-clock". The caller frees it. */
char *profile_amount(const struct profile *profile, struct weight weight);

void render_profile_table(const struct output *output, const struct profile *profile,
			  const struct sections *sections, const struct entries_request *request);
void render_profile_json(FILE *file, const struct profile *profile, const struct sections *sections,
			 const struct entries_request *request);

void render_profile_folded(FILE *file, const struct profile *profile);
void render_profile_svg(FILE *file, const struct profile *profile);

/* Compressed with gzip, as pprof's own files are. */
void render_profile_pprof(FILE *file, const struct profile *profile);

/* Follows the amount in a heading, and takes a margin. */
#define PROFILE_TOO_FEW "; shares may be %d points off"
