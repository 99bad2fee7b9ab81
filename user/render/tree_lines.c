#include "render/tree_lines.h"

#include <sys/param.h>

void tree_add_lines(struct grid *grid, enum style style, struct tree_position position,
		    int most_levels, bool utf8)
{
	static const char *const sets[][4] = { { "  ", "| ", "`-", "|-" },
					       { "  ", "│ ", "└─", "├─" } };
	char lines[(TREE_LAST_BIT + 1) * sizeof("├─")], *end = lines;
	int level = position.level, shown = MIN(most_levels, TREE_LAST_BIT + 1);

	for (int at = MAX(1, level - shown + 1); at <= level; at++) {
		bool goes_on = position.trunks >> MIN(at, TREE_LAST_BIT) & 1;

		end = stpcpy(end, sets[utf8][2 * (at == level) + goes_on]);
	}
	if (end > lines)
		grid_prefix(grid, style, lines);
}
