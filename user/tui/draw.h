/* The view as text on a canvas. */
#pragma once

#include "tui/view.h"

/* The whole screen. It brings the view up to date, and scrolls it to the cursor. */
void draw_view(struct view *view, struct canvas *canvas);
