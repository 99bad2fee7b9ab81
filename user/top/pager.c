#include "top/pager.h"

#include <sys/param.h>

#include "base/escape.h"
#include "base/text.h"

enum { PROSE_WIDTH = 79 };

static void add_line(struct strings *lines, const char *text, size_t len, bool wrap)
{
	const char *space;

	while (wrap && len > PROSE_WIDTH && (space = memrchr(text, ' ', PROSE_WIDTH + 1))) {
		vec_push(lines, xstrndup(text, space - text));
		len -= space + 1 - text;
		text = space + 1;
	}
	vec_push(lines, xstrndup(text, len));
}

void pager_open(struct pager *pager, const char *title, const char *text, const char *prose)
{
	struct pager opened = { .title = xstrdup(title) };

	while (*text) {
		size_t len = strcspn(text, "\n");

		add_line(&opened.lines, text, len, prose && text_after(text, prose));
		text += len + (text[len] == '\n');
	}
	pager_close(pager);
	*pager = opened;
}

void pager_close(struct pager *pager)
{
	free(pager->title);
	strings_free(&pager->lines);
	*pager = (struct pager){ 0 };
}

static int widest(const struct pager *pager, int end)
{
	size_t most = 0;

	for (int i = pager->top; i < end; i++) {
		char *safe = escape_terminal(pager->lines.at[i]);

		most = MAX(most, text_width(safe));
		free(safe);
	}
	return (int)most;
}

void pager_draw(struct pager *pager, struct canvas *canvas)
{
	struct pen pen = { canvas, 0, 0 };
	int count = (int)pager->lines.len, end;

	pager->rows = MAX(canvas->height - 2, 1);
	pager->top = MAX(MIN(pager->top, count - pager->rows), 0);
	end = MIN(pager->top + pager->rows, count);
	pager->left = MAX(MIN(pager->left, widest(pager, end) - canvas->width), 0);

	pen_fit(&pen, STYLE_HEADING, pager->title, canvas->width - 24);
	if (count > pager->rows)
		pen_format(&pen, STYLE_HEADING, "  (%d-%d of %d)", pager->top + 1, end, count);
	pen_fill(&pen, STYLE_HEADING, " ", canvas->width);
	for (int i = pager->top; i < end; i++) {
		pen = (struct pen){ canvas, pen.y + 1, -pager->left };
		pen_text(&pen, STYLE_PLAIN, pager->lines.at[i]);
	}
}
