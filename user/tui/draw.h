/* The view as text on a canvas. */
#pragma once

#include "tui/view.h"

/* The whole screen. It brings the view up to date, and scrolls it to the cursor. */
void draw_view(struct view *view, struct canvas *canvas);

/* Its parts, for a view that is up to date. Each takes `rows` rows from row y down. */
void draw_table(struct view *view, struct canvas *canvas, int y, int rows);
void draw_detail(struct view *view, struct canvas *canvas, int y, int rows);

/* How many rows the detail pane would like, if it may have `most`. */
int detail_rows(const struct view *view, int most);

/* Writes a monotonic time as the time of day. */
void pen_clock(struct pen *pen, enum style style, uint64_t time_ns);
