/* Keeps what the user has set up when the view goes on with another feed. */
#pragma once

#include "top/view.h"

/* `view` is new, and shows its time already. `old` is left to be freed. */
void view_take_over(struct view *view, struct view *old);
