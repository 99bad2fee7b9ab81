/* Why rows lost time: a column of the table, rows of the detail pane, and news of OOM kills. */
#pragma once

#include "render/grid.h"
#include "top/canvas.h"
#include "top/view.h"

/* The field of lost-time, or of cpu-wait where only that was recorded; or NULL. */
const struct field *causes_field(const struct view *view);

/* That field's value, for a row that need not have its figures yet. */
double lost_percent(const struct view *view, const struct field *field, const struct row *row);

/* Adds a cell of this width with the row's OOM kill, or else its largest cause unless trivial. */
void add_main_cause(struct view *view, struct row *row, struct grid *grid, size_t width,
		    bool chosen);

/* Each of these fills the rest of a row. */
void draw_reasons(struct view *view, struct row *row, struct pen *pen);
void draw_causes(struct view *view, struct row *row, struct pen *pen);
void draw_wait_lengths(struct view *view, struct row *row, struct pen *pen);

/* Makes a message of each kill in the latest interval, since its row is soon gone. */
void tell_of_kills(struct view *view);
