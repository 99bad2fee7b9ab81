#include "render/tree_names.h"

#include <langinfo.h>

#include "base/escape.h"
#include "render/twins.h"

/* more[level] says whether the ancestor at that level has a sibling still to come. */
static char *draw_lines(const struct row *row, const bool *more, int levels)
{
	static const char *const sets[][3] = { { "| ", "|-", "`-" }, { "│ ", "├─", "└─" } };
	const char *const *set = sets[strcmp(nl_langinfo(CODESET), "UTF-8") == 0];
	char *lines = xcalloc(levels + 1, strlen(set[1])), *end = lines;

	for (int level = row->level - levels + 1; level < row->level; level++)
		end = stpcpy(end, more[level] ? set[0] : "  ");
	if (levels)
		stpcpy(end, row->last ? set[2] : set[1]);
	return lines;
}

static char *spell_name(const struct row *row, const char *mark)
{
	char *safe = escape_terminal(row->title), *text;

	if (row->task || !row->cgroup || !row->cgroup->removed_ns)
		return safe;
	text = xasprintf("%s%s", safe, *mark ? mark : " (gone)");
	free(safe);
	return text;
}

struct tree_name *tree_names_new(const struct report *report, int most_levels)
{
	struct tree_name *names = xcalloc(report->rows.len, sizeof(*names));
	bool *more = xcalloc(report->rows.len, sizeof(*more));
	struct twins twins = { 0 };

	twins_find(&twins, report);
	for (size_t i = 0; i < report->rows.len; i++) {
		const struct row *row = &report->rows.at[i];

		more[row->level] = !row->last;
		names[i].lines =
			draw_lines(row, more, row->level < most_levels ? row->level : most_levels);
		names[i].text = spell_name(row, twin_mark(&twins, report, row).text);
	}
	twins_free(&twins);
	free(more);
	return names;
}

void tree_names_free(struct tree_name *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(names[i].lines);
		free(names[i].text);
	}
	free(names);
}
