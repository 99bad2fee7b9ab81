/* top -b: the view's screens as text on standard output. */
#pragma once

#include "top/view.h"

/*
 * Prints a screen after each interval, until there were `screens` of them (0 for no limit) or a
 * signal comes, or the recording ends. A view of the past has one, or `screens` steps.
 * `signals` is from signals_open_for_run().
 */
int batch_run(struct view *view, uint64_t screens, int signals, struct error *err);
