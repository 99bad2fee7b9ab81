/* The formats of `cgperf profile`. The profile is sealed and named. */
#pragma once

#include "profile/entries.h"
#include "render/output.h"

void render_profile_table(const struct output *output, const struct profile *profile,
			  const struct sections *sections, const struct entries_request *request);
void render_profile_json(FILE *file, const struct profile *profile, const struct sections *sections,
			 const struct entries_request *request);

/* These two take the result of call_tree_of_profile(). */
void render_profile_folded(FILE *file, const struct profile *profile, const struct call_tree *tree);
void render_profile_svg(FILE *file, const struct profile *profile, const struct call_tree *tree);

/* Compressed with gzip, as pprof's own files are. */
void render_profile_pprof(FILE *file, const struct profile *profile);
