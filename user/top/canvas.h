/* One screenful of styled text. The view draws on it, and the terminal only copies it out. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/vec.h"
#include "render/style.h"

enum { RAMP_STEPS = 7, SHADES = 4 };

/* Each of these is one column wide. */
struct glyphs {
	const char *ramp[RAMP_STEPS]; /* the highest leaves a gap to the row above */
	const char *shades[SHADES];   /* fills that can be told apart without colour */
	const char *rule, *meter, *up, *down, *left, *right;
	bool utf8;
};

const struct glyphs *glyphs_for(bool utf8);
const struct glyphs *glyphs_of_locale(void);

struct span {
	int y, x;
	enum style style;
	char *text; /* printable, and within the canvas */
};

/* A later span covers an earlier one. Start with the size and the glyphs, and the rest zeroed. */
struct canvas {
	int width, height;
	const struct glyphs *glyphs;
	VEC(struct span) spans;
};

/* Where the next text goes. Writing moves it to the right. */
struct pen {
	struct canvas *canvas;
	int y, x;
};

void canvas_free(struct canvas *canvas);

/* As plain text, for a canvas that was drawn in reading order with no span covering another. */
void canvas_print(const struct canvas *canvas, FILE *file);

/* The columns between the pen and the right edge. */
int pen_room(const struct pen *pen);

/* Text may be untrusted: it is escaped, and what falls off either edge is cut. */
void pen_text(struct pen *pen, enum style style, const char *text);
PRINTF_LIKE(3) void pen_format(struct pen *pen, enum style style, const char *format, ...);

/* The same in at most `columns`, with its middle left out if it is wider. */
void pen_fit(struct pen *pen, enum style style, const char *text, int columns);

/* Repeats a glyph up to column x. */
void pen_fill(struct pen *pen, enum style style, const char *glyph, int x);

/* Writes one of the feed's times as the time of day. */
void pen_clock(struct pen *pen, enum style style, uint64_t wall_ns);
