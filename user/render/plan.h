/* A plan, for people and for scripts. */
#pragma once

#include "plan/plan.h"
#include "render/output.h"

/* The warnings are left to the caller. */
void render_plan_table(const struct output *output, const struct plan *plan);
void render_plan_json(const struct output *output, const struct plan *plan);
