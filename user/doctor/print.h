/* The output of `cgperf doctor`. */
#pragma once

#include "doctor/verify.h"
#include "render/output.h"

/* verification is NULL without --verify. */
void render_checks_table(const struct output *output, const struct checks *checks,
			 const struct verification *verification);
void render_checks_json(const struct output *output, const struct checks *checks,
			const struct verification *verification);
