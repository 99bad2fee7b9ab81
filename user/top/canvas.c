#include "top/canvas.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/escape.h"

const struct glyphs *glyphs_for(bool utf8)
{
	static const struct glyphs unicode = {
		.ramp = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" },
		.shades = { "█", "▓", "▒", "░" },
		.rule = "─",
		.meter = "■",
		.up = "▲",
		.down = "▼",
		.left = "←",
		.right = "→",
		.utf8 = true,
	};
	static const struct glyphs ascii = {
		.ramp = { "_", ".", ":", "-", "=", "*", "#" },
		.shades = { "#", "x", "=", ":" },
		.rule = "-",
		.meter = "|",
		.up = "^",
		.down = "v",
		.left = "<",
		.right = ">",
	};

	return utf8 ? &unicode : &ascii;
}

const struct glyphs *glyphs_of_locale(void)
{
	return glyphs_for(locale_is_utf8());
}

void canvas_free(struct canvas *canvas)
{
	vec_each(span, &canvas->spans)
		free(span->text);
	vec_free(&canvas->spans);
}

void canvas_print(const struct canvas *canvas, FILE *file)
{
	int y = 0, x = 0;

	vec_each(span, &canvas->spans) {
		for (; y < span->y; y++, x = 0)
			fputc('\n', file);
		/* Blanks are written only before text, so that no line ends in them. */
		if (!span->text[strspn(span->text, " ")])
			continue;
		fprintf(file, "%*s%s", span->x > x ? span->x - x : 0, "", span->text);
		x = span->x + (int)text_width(span->text);
	}
	fputc('\n', file);
}

int pen_room(const struct pen *pen)
{
	return pen->x < pen->canvas->width ? pen->canvas->width - pen->x : 0;
}

/* Steps over one character of text that escape_terminal() returned, and returns its width. */
static int step(const char **text)
{
	char one[5] = { *(*text)++ };

	for (size_t len = 1; len < 4 && (**text & 0xc0) == 0x80; len++)
		one[len] = *(*text)++;
	return (int)text_width(one);
}

static void put_safe(struct pen *pen, enum style style, const char *text)
{
	struct canvas *canvas = pen->canvas;
	struct span span = { .y = pen->y, .style = style };
	const char *end;

	while (*text && pen->x < 0)
		pen->x += step(&text);
	span.x = pen->x;
	end = text;
	for (const char *next = text; *next;) {
		pen->x += step(&next);
		if (pen->x <= canvas->width)
			end = next;
	}
	if (end == text || pen->y < 0 || pen->y >= canvas->height)
		return;
	span.text = xstrndup(text, end - text);
	vec_push(&canvas->spans, span);
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	char *safe = escape_terminal(text);

	put_safe(pen, style, safe);
	free(safe);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	pen_text(pen, style, text);
	free(text);
}

void pen_fit(struct pen *pen, enum style style, const char *text, int columns)
{
	char *safe = escape_terminal(text), *fitted = text_fit(safe, columns > 0 ? columns : 0);

	put_safe(pen, style, fitted);
	free(fitted);
	free(safe);
}

void pen_fill(struct pen *pen, enum style style, const char *glyph, int x)
{
	char *text, *end;

	if (x <= pen->x)
		return;
	end = text = xcalloc(x - pen->x + 1, strlen(glyph));
	for (int i = pen->x; i < x; i++)
		end = stpcpy(end, glyph);
	put_safe(pen, style, text);
	free(text);
}

void pen_clock(struct pen *pen, enum style style, uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_SEC);
	struct tm parts;

	localtime_r(&seconds, &parts);
	pen_format(pen, style, "%02d:%02d:%02d", parts.tm_hour, parts.tm_min, parts.tm_sec);
}
