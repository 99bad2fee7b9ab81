/* Why rows waited for a CPU: a column of the table, and rows of the detail pane. */
#pragma once

#include "tui/canvas.h"
#include "tui/view.h"

/* The field of cpu-wait, if that is measured; or NULL. */
const struct field *causes_field(const struct view *view);

/* The row's largest cause, in exactly `width` columns. */
void draw_main_cause(struct view *view, struct row *row, struct pen *pen, bool chosen, int width);

/* Each of these fills the rest of a row. */
void draw_causes(struct view *view, struct row *row, struct pen *pen);
void draw_wait_lengths(struct view *view, struct row *row, struct pen *pen);
