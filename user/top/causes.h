/* Why rows waited for a CPU: a column of the table, and rows of the detail pane. */
#pragma once

#include "render/grid.h"
#include "top/canvas.h"
#include "top/view.h"

/* The field of cpu-wait, if that is measured; or NULL. */
const struct field *causes_field(const struct view *view);

/* Adds a cell with the row's largest cause. */
void add_main_cause(struct view *view, struct row *row, struct grid *grid, bool chosen);

/* Each of these fills the rest of a row. */
void draw_causes(struct view *view, struct row *row, struct pen *pen);
void draw_wait_lengths(struct view *view, struct row *row, struct pen *pen);
