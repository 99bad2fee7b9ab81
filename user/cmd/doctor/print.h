/* The output of `cgperf doctor`. */
#pragma once

#include "cmd/doctor/checks.h"
#include "render/output.h"

void render_checks_table(const struct output *output, const struct checks *checks);
void render_checks_json(const struct output *output, const struct checks *checks);
