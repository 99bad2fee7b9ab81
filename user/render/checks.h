/* The output of `cgperf doctor`. */
#pragma once

#include "render/output.h"
#include "report/checks.h"

void render_checks_table(const struct output *output, const struct checks *checks);
void render_checks_json(const struct output *output, const struct checks *checks);
