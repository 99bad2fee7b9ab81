/*
 * The layout of every table. Add the columns, then rows of cells from left to right, and print.
 * All text may be untrusted: it is copied and escaped.
 *
 * A table that is too wide gives up, in this order and only as far as it must: its spare columns,
 * long titles, the other columns that have a priority to drop, and the width of its elastic column.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "render/output.h"
#include "render/style.h"

/* A column with this priority or more goes before the elastic column loses anything. */
enum { GRID_SPARE = 1 << 20 };

/* How cells are aligned, and what becomes of one that is wider than its column. */
enum grid_kind {
	GRID_FIGURE, /* to the right, and never cut */
	GRID_NAME,   /* to the left, as are the rest; it loses its middle */
	GRID_TEXT,   /* it pushes the rest of its line along */
	GRID_PROSE,  /* for the last column: its words go on in the next line */
};

/* A cell, or a part of one. */
struct grid_piece {
	const char *text;
	uint32_t width;
	uint32_t column : 23, style : 8, is_affix : 1;
};

struct grid_column {
	enum grid_kind kind;
	const char *title, *short_title; /* either may be NULL */
	enum style title_style;		 /* strong, unless it is set */
	size_t least, most;		 /* of its width; 0 for no bound */
	bool tight;			 /* one blank before it, and not two */
	int drop; /* the highest goes first, and equals go together; 0 stays */

	/* The grid sets the rest. */
	struct grid_piece heading, short_heading;
	size_t widest_cell;
	size_t width; /* after grid_fit(); 0 if it was dropped or is empty */
};

/* Start with the fields that apply, and the rest zeroed. */
struct grid {
	size_t room;	  /* the width to fit; 0 for any */
	size_t indent;	  /* blanks before each line */
	size_t elastic;	  /* the column that takes the room that is left, if it is a GRID_NAME */
	size_t wanted;	  /* columns are dropped to give it this much; 0 for all that it needs */
	size_t narrowest; /* it keeps this much, even if lines are then too long */
	bool folds;	  /* figures with no room go below, after the names again */

	VEC(struct grid_column) columns;
	VEC(struct grid_piece) pieces;
	VEC(size_t) rows;		/* the first piece of each */
	size_t next_column, cell_width; /* of the row and the cell that are being added */
	struct arena texts;
};

/* Takes the fields of a struct grid_column, and returns its index. */
#define grid_column(grid, ...) grid_add_column(grid, (struct grid_column){ __VA_ARGS__ })
size_t grid_add_column(struct grid *grid, struct grid_column column);

/* A row may have fewer cells than there are columns. */
void grid_row(struct grid *grid);
void grid_cell(struct grid *grid, enum style style, const char *text);
PRINTF_LIKE(3) void grid_format(struct grid *grid, enum style style, const char *format, ...);

/* Leaves the cells before that column empty. */
void grid_skip_to(struct grid *grid, size_t column);

/* Text that is never cut, at the start of the next cell or the end of the last one. */
void grid_prefix(struct grid *grid, enum style style, const char *text);
void grid_suffix(struct grid *grid, enum style style, const char *text);

/* Sets the columns' widths for the cells so far. Returns the room that is left over. */
size_t grid_fit(struct grid *grid);

/* Is given blanks and then safe text, which may be empty. The text "\n" ends a line. */
typedef void grid_painter(void *context, enum style style, size_t blanks, const char *text);

/* Paints a grid that has been fitted: the titles, if there are any, and the rows. */
void grid_paint(const struct grid *grid, grid_painter *paint, void *context);
void grid_free(struct grid *grid);

/* Fits, writes and frees the grid. No line ends in blanks. */
void grid_print(struct grid *grid, const struct output *output);
