/* The view as text on a canvas. */
#pragma once

#include "top/view.h"

/* The whole screen. It brings the view up to date, and scrolls it to the cursor. */
void draw_view(struct view *view, struct canvas *canvas);

/* The header and every line of the table, with no pane or hints. It sets the canvas's height. */
void draw_all_rows(struct view *view, struct canvas *canvas);
