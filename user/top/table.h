/* The table: its titles and a page of its lines. */
#pragma once

#include "top/view.h"

/* Takes `rows` rows from row y down. The view is up to date, and is scrolled to its cursor. */
void draw_table(struct view *view, struct canvas *canvas, int y, int rows);
