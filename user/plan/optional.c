#include "plan/optional.h"

void plan_mark_optional(struct plan *plan, const struct requested *asked,
			struct optional_range range)
{
	for (size_t i = range.first_listed; i < asked->listed.len; i++) {
		int column = columns_find(&plan->columns,
					  asked->events.at[asked->listed.at[i]].event.name);

		if (column >= 0)
			plan->columns.at[column].optional = true;
	}
	for (size_t i = range.first_metric; i < range.end_metric; i++)
		plan->metrics.at[i].implied = true;
}
