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

size_t columns_width(const struct columns *columns)
{
	size_t width = columns->len;

	while (width &&
	       (columns->at[width - 1].reasons || columns->at[width - 1].kind == COLUMN_DURATION))
		width--;
	return width;
}

reason_set columns_reasons(const struct columns *columns)
{
	reason_set reasons = 0;

	vec_each(column, columns)
		if (!column->unsupported)
			reasons |= column->reasons & ~column->missing;
	return reasons;
}

void columns_give_up(struct columns *columns, reason_set reasons, const char *why)
{
	vec_each(column, columns) {
		column->missing |= column->reasons & reasons;
		if (column->reasons && column->missing == column->reasons && !column->unsupported)
			column->unsupported = xstrdup(why);
	}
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
