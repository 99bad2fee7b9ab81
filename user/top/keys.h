/* What each key does to the view. */
#pragma once

#include "top/view.h"

/* Any other input is a byte that was typed. */
enum input {
	INPUT_ENTER = '\n',
	INPUT_REDRAW = '\f',
	INPUT_ESCAPE = 0x1b,
	INPUT_BACKSPACE = 0x7f,
	INPUT_UP = 0x100,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_OTHER,
};

/* What is left for the caller to do. */
enum action {
	ACTION_NONE,
	ACTION_QUIT,
	ACTION_PROFILE,
	ACTION_WHY,
	ACTION_SPLIT, /* a row was opened or closed, so the source needs opened_scope() */
};

enum action keys_press(struct view *view, int input);
