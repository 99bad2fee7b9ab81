/* The pane below the table: who the selected row is, its past, and where and how it ran. */
#pragma once

#include "top/view.h"

/* How many rows the pane would like, if it may have `most`. */
int detail_rows(const struct view *view, int most);

/* Takes `rows` rows from row y down. The table has been drawn. */
void draw_detail(struct view *view, struct canvas *canvas, int y, int rows);
