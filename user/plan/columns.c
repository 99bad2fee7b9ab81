#include "plan/columns.h"

#include <strings.h>

int columns_find(const struct columns *columns, const char *name)
{
	for (size_t i = 0; i < columns->len; i++)
		if (strcasecmp(columns->at[i].name, name) == 0)
			return (int)i;
	return -1;
}

unsigned int columns_stats(const struct columns *columns)
{
	unsigned int stats = 0;

	vec_each(column, columns)
		if (column->kind == COLUMN_CGROUP_FILE && !column->unsupported)
			stats |= STAT_BIT(column->stat);
	return stats;
}

bool columns_have_waits(const struct columns *columns)
{
	vec_each(column, columns)
		if (column_is_wait(column) && !column->unsupported)
			return true;
	return false;
}

void columns_free(struct columns *columns)
{
	vec_each(column, columns) {
		free(column->name);
		free(column->unit);
		free(column->unsupported);
	}
	vec_free(columns);
}
