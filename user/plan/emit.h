/* From a schedule to the plan's columns, groups and metrics. */
#pragma once

#include "plan/schedule.h"

/* The compiled metrics move from `asked` to the plan. */
int plan_emit(struct plan *plan, struct requested *asked, const struct schedule *schedule,
	      struct error *err);

/*
 * Moves a metric to the plan, and takes over `columns`, which has one entry for each operand. An
 * operand of the threshold alone may have -1, and is then dropped.
 */
void plan_take_metric(struct plan *plan, struct requested_metric *entry, int *columns);
