/* The output of `cgperf list`. JSON has one object a line. */
#pragma once

#include "list/listing.h"
#include "render/output.h"

void render_listing_table(const struct output *output, const struct listing *listing);
void render_listing_json(const struct output *output, const struct listing *listing);
void render_cgroups_table(const struct output *output, const struct listed_cgroups *cgroups);
void render_cgroups_json(const struct output *output, const struct listed_cgroups *cgroups);
