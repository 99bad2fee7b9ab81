/* What a plan says to people: its warnings, its notes and the reason for each group. */
#pragma once

#include "plan/schedule.h"

/* After plan_emit(). */
void plan_explain(struct plan *plan, struct requested *asked, const struct schedule *schedule);
