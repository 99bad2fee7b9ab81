/* The only part of the live view that knows curses. A process has one terminal. */
#pragma once

#include "top/canvas.h"

struct terminal;

int terminal_open(struct terminal **out, struct error *err);

/* Leaves the terminal as it was found. Accepts NULL. */
void terminal_close(struct terminal *terminal);

/* Takes the window's new size. The caller blocks SIGWINCH and calls this when it arrives. */
void terminal_resize(void);

/* The next byte or enum input that is waiting, or 0. */
int terminal_input(void);

/* An empty canvas of the terminal's size. */
struct canvas terminal_canvas(void);
void terminal_show(const struct terminal *terminal, const struct canvas *canvas);
