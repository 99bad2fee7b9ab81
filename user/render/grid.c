#include "render/grid.h"

#include <stdarg.h>
#include <sys/param.h>

#include "base/escape.h"

/* Prose with less room than this beside the other columns goes on near the left edge. */
enum { NARROWEST_PROSE = 24, PROSE_INDENT = 4 };

static size_t minus(size_t from, size_t amount)
{
	return from - MIN(from, amount);
}

/* Nearly all cells are printable ASCII, which needs neither escaping nor measuring. */
static struct grid_piece make_piece(struct grid *grid, enum style style, const char *text)
{
	size_t len = 0;

	while (text[len] >= ' ' && text[len] <= '~')
		len++;
	if (text[len]) {
		text = arena_adopt(&grid->texts, escape_terminal(text));
		return (struct grid_piece){ text, text_width(text), .style = style };
	}
	text = len ? memcpy(arena_alloc(&grid->texts, len + 1, 1), text, len) : "";
	return (struct grid_piece){ text, len, .style = style };
}

/* A figure's title takes half of the room at most. */
static struct grid_piece make_heading(struct grid *grid, const struct grid_column *column,
				      const char *title)
{
	struct grid_piece piece = make_piece(grid, column->title_style ?: STYLE_STRONG, title);

	if (grid->room && column->kind == GRID_FIGURE) {
		piece.text = arena_adopt(&grid->texts, text_fit(piece.text, grid->room / 2));
		piece.width = text_width(piece.text);
	}
	return piece;
}

size_t grid_add_column(struct grid *grid, struct grid_column column)
{
	column.heading = make_heading(grid, &column, column.title ?: "");
	column.short_heading =
		make_heading(grid, &column, column.short_title ?: column.heading.text);
	vec_push(&grid->columns, column);
	return grid->columns.len - 1;
}

void grid_row(struct grid *grid)
{
	vec_push(&grid->rows, grid->pieces.len);
	grid->next_column = 0;
}

static void add_piece(struct grid *grid, size_t index, bool is_affix, struct grid_piece piece)
{
	struct grid_column *column = &grid->columns.at[index];
	bool goes_on = grid->pieces.len > grid->rows.at[grid->rows.len - 1] &&
		       grid->pieces.at[grid->pieces.len - 1].column == index;

	piece.column = index;
	piece.is_affix = is_affix;
	vec_push(&grid->pieces, piece);
	grid->cell_width = piece.width + (goes_on ? grid->cell_width : 0);
	column->widest_cell = MAX(column->widest_cell, grid->cell_width);
}

void grid_cell(struct grid *grid, enum style style, const char *text)
{
	add_piece(grid, grid->next_column++, false, make_piece(grid, style, text));
}

void grid_skip_to(struct grid *grid, size_t column)
{
	while (grid->next_column < column)
		grid_cell(grid, STYLE_PLAIN, "");
}

void grid_format(struct grid *grid, enum style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	grid_cell(grid, style, text);
	free(text);
}

void grid_prefix(struct grid *grid, enum style style, const char *text)
{
	add_piece(grid, grid->next_column, true, make_piece(grid, style, text));
}

void grid_suffix(struct grid *grid, enum style style, const char *text)
{
	add_piece(grid, grid->next_column - 1, true, make_piece(grid, style, text));
}

static size_t gap_before(const struct grid_column *column)
{
	return column->tight ? 1 : 2;
}

static size_t width_under(const struct grid_column *column, const struct grid_piece *heading)
{
	size_t needed = MAX(column->widest_cell, heading->width);

	return MAX(MIN(needed, column->most ?: SIZE_MAX), column->least);
}

/* The width of a line that has the columns before `end`. */
static size_t width_up_to(const struct grid *grid, size_t end)
{
	size_t width = 0;

	for (const struct grid_column *each = grid->columns.at; each < grid->columns.at + end;
	     each++)
		if (each->width)
			width += (width ? gap_before(each) : grid->indent) + each->width;
	return width;
}

static size_t excess(const struct grid *grid)
{
	return minus(width_up_to(grid, grid->columns.len), grid->room);
}

/* Drops the columns of the highest priority, if that is at least `lowest`. */
static bool drop_columns(struct grid *grid, int lowest)
{
	int highest = 0;

	vec_each(column, &grid->columns)
		if (column->width)
			highest = MAX(highest, column->drop);
	if (highest < lowest)
		return false;
	vec_each(column, &grid->columns)
		if (column->drop == highest)
			column->width = 0;
	return true;
}

/* Shortens the title that frees the most room, if any does. */
static bool shorten_a_title(struct grid *grid)
{
	struct grid_column *best = NULL;
	size_t most = 0;

	vec_each(column, &grid->columns) {
		size_t freed = minus(column->width, width_under(column, &column->short_heading));

		if (freed > most) {
			most = freed;
			best = column;
		}
	}
	if (best) {
		best->heading = best->short_heading;
		best->width -= most;
	}
	return best;
}

static void make_room(struct grid *grid, struct grid_column *elastic)
{
	size_t yields = minus(elastic->width, grid->wanted ?: SIZE_MAX);
	size_t narrowest = MAX(MIN(elastic->width, grid->narrowest), 1), left;

	while (excess(grid) && drop_columns(grid, GRID_SPARE))
		;
	while (excess(grid) > yields && (shorten_a_title(grid) || drop_columns(grid, 1)))
		;
	left = minus(elastic->width, excess(grid));
	/* To save a fold, names give up another quarter. */
	if (grid->folds && left && left >= narrowest * 3 / 4)
		narrowest = left;
	if (elastic->kind == GRID_NAME && elastic->width)
		elastic->width = MAX(left, narrowest);
}

size_t grid_fit(struct grid *grid)
{
	vec_each(column, &grid->columns)
		column->width = width_under(column, &column->heading);
	if (grid->room)
		make_room(grid, &grid->columns.at[grid->elastic]);
	return minus(grid->room, width_up_to(grid, grid->columns.len));
}

struct brush {
	const struct grid *grid;
	grid_painter *paint;
	void *context;
	size_t first, end; /* the columns after the elastic one that this fold has */
	size_t x;
};

static void stroke(struct brush *brush, enum style style, size_t blanks, const char *text,
		   size_t width)
{
	brush->paint(brush->context, style, blanks, text);
	brush->x += blanks + width;
}

static void end_line(struct brush *brush)
{
	brush->paint(brush->context, STYLE_PLAIN, 0, "\n");
	brush->x = 0;
}

static void paint_prose(struct brush *brush, const struct grid_piece *piece, size_t blanks)
{
	const struct grid *grid = brush->grid;
	size_t indent =
		width_up_to(grid, piece->column + 1) - grid->columns.at[piece->column].width;
	char *copy = xstrdup(piece->text), *rest = copy;

	if (grid->room < indent + NARROWEST_PROSE)
		indent = MIN(indent, PROSE_INDENT);
	for (const char *word; (word = strsep(&rest, " ")); blanks = 1) {
		size_t width = text_width(word), x = brush->x + blanks;

		if (x > indent && x + width > grid->room) {
			end_line(brush);
			blanks = indent;
		}
		stroke(brush, piece->style, blanks, word, width);
	}
	free(copy);
}

/* The room for the name in a cell whose affixes take that much, from column x. */
static size_t room_for_name(const struct grid *grid, const struct grid_column *column, size_t x,
			    size_t affixes)
{
	size_t index = column - grid->columns.at;

	/* With nothing after it to keep in line, a name is as wide as its own line allows. */
	if (grid->room && index == grid->elastic && index == grid->columns.len - 1)
		return MAX(minus(grid->room, x + affixes), grid->narrowest);
	return minus(column->width, affixes);
}

static void paint_cell(struct brush *brush, const struct grid_column *column,
		       const struct grid_piece *first, const struct grid_piece *end)
{
	const struct grid *grid = brush->grid;
	size_t blanks = brush->x ? gap_before(column) : grid->indent, width = 0, room;
	size_t right_edge = brush->x + blanks + column->width;
	enum style style = STYLE_PLAIN;

	for (const struct grid_piece *piece = first; piece < end; piece++)
		width += piece->width;
	if (column->kind == GRID_FIGURE)
		blanks = minus(blanks + column->width, width);
	for (const struct grid_piece *piece = first; piece < end; piece++, blanks = 0) {
		room = column->kind == GRID_NAME && !piece->is_affix
			       ? room_for_name(grid, column, right_edge - column->width,
					       width - piece->width)
			       : SIZE_MAX;
		if (piece->width > room) {
			char *cut = text_fit(piece->text, room);

			stroke(brush, piece->style, blanks, cut, text_width(cut));
			free(cut);
		} else if (column->kind == GRID_PROSE && grid->room && piece != &column->heading) {
			paint_prose(brush, piece, blanks);
		} else {
			stroke(brush, piece->style, blanks, piece->text, piece->width);
		}
		style = piece->is_affix ? style : piece->style;
	}
	if (brush->x < right_edge)
		stroke(brush, style, right_edge - brush->x, "", 0);
}

static bool is_in_fold(const struct brush *brush, size_t index)
{
	return brush->grid->columns.at[index].width &&
	       (index <= brush->grid->elastic || (index >= brush->first && index < brush->end));
}

static void paint_titles(struct brush *brush)
{
	bool any = false;

	vec_each(column, &brush->grid->columns)
		any |= column->heading.width > 0;
	if (!any)
		return;
	vec_each(column, &brush->grid->columns)
		if (is_in_fold(brush, column - brush->grid->columns.at))
			paint_cell(brush, column, &column->heading, &column->heading + 1);
	end_line(brush);
}

static void paint_row(struct brush *brush, size_t row)
{
	const struct grid *grid = brush->grid;
	size_t end = row + 1 < grid->rows.len ? grid->rows.at[row + 1] : grid->pieces.len;

	for (size_t first = grid->rows.at[row], next = first; first < end; first = next) {
		size_t index = grid->pieces.at[first].column;

		while (next < end && grid->pieces.at[next].column == index)
			next++;
		if (is_in_fold(brush, index))
			paint_cell(brush, &grid->columns.at[index], &grid->pieces.at[first],
				   &grid->pieces.at[next]);
	}
	end_line(brush);
}

/* A fold has one figure at least, and as many more as fit. */
static size_t end_of_fold(const struct grid *grid, size_t first)
{
	size_t names = width_up_to(grid, grid->elastic + 1), used = names, end;

	for (end = first; end < grid->columns.len; end++) {
		const struct grid_column *column = &grid->columns.at[end];
		size_t more = column->width ? gap_before(column) + column->width : 0;

		if (grid->folds && grid->room && more && used > names && used + more > grid->room)
			break;
		used += more;
	}
	return end;
}

void grid_paint(const struct grid *grid, grid_painter *paint, void *context)
{
	struct brush brush = { grid, paint, context, .end = grid->elastic + 1 };

	for (;;) {
		brush.first = brush.end;
		brush.end = end_of_fold(grid, brush.first);
		paint_titles(&brush);
		for (size_t row = 0; row < grid->rows.len; row++)
			paint_row(&brush, row);
		if (brush.end >= grid->columns.len)
			return;
		end_line(&brush);
	}
}

void grid_free(struct grid *grid)
{
	vec_free(&grid->columns);
	vec_free(&grid->pieces);
	vec_free(&grid->rows);
	arena_free(&grid->texts);
}

struct printer {
	const struct output *output;
	size_t blanks; /* held back until text follows them */
};

static void print(void *context, enum style style, size_t blanks, const char *text)
{
	static const char *const colours[STYLE_COUNT] = {
		[STYLE_FAINT] = "2",	[STYLE_STRONG] = "1", [STYLE_GOOD] = "32",
		[STYLE_CAUTION] = "33", [STYLE_ALERT] = "31",
	};
	struct printer *printer = context;
	FILE *file = printer->output->file;

	printer->blanks = *text == '\n' ? 0 : printer->blanks + blanks;
	if (!*text)
		return;
	for (; printer->blanks; printer->blanks--)
		putc_unlocked(' ', file);
	if (printer->output->colour && colours[style])
		fprintf(file, "\033[%sm%s\033[0m", colours[style], text);
	else
		fputs_unlocked(text, file);
}

void grid_print(struct grid *grid, const struct output *output)
{
	grid_fit(grid);
	grid_paint(grid, print, &(struct printer){ .output = output });
	grid_free(grid);
}
