/* stat --table: how long each of the repeated runs took. */
#pragma once

#include "render/output.h"

void render_run_times(const struct output *output, const double *seconds, size_t runs);
