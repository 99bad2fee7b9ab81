/* Text that takes over the screen and scrolls: the keys, the warnings, a profile. */
#pragma once

#include "top/canvas.h"

/* A zeroed one is closed. */
struct pager {
	char *title; /* untrusted, as the lines are */
	struct strings lines;
	int top, left; /* how far it is scrolled; drawing keeps these within the text */
	int rows;      /* that the last drawing had room for */
};

/*
 * Replaces whatever the pager held. Lines that start with `prose`, if it is not NULL, are wrapped.
 */
void pager_open(struct pager *pager, const char *title, const char *text, const char *prose);
void pager_close(struct pager *pager);

/* Takes every row of the canvas but the last. */
void pager_draw(struct pager *pager, struct canvas *canvas);
