#include "plan/inventory.h"

#include "base/text.h"
#include "plan/requested_metrics.h"

static void split_groups(struct strings *groups, const char *text)
{
	char *copy = xstrdup(text ?: ""), *rest = copy;

	while (rest) {
		const char *group = text_trim(strsep(&rest, ";"));

		if (*group)
			strings_add(groups, group);
	}
	free(copy);
}

static void describe(struct inventory_entry *entry, struct wishes *wishes,
		     const struct metric_definition *definition)
{
	struct error why;
	bool compiles = !wish_metric(wishes, definition, &why);
	const struct wished_metric *wished = compiles ? &wishes->metrics.at[0] : NULL;
	int obstacle = wished ? wishes_obstacle(wishes, wished) : -1;

	entry->name = xstrdup(wished ? wished->metric->name : definition->name);
	entry->unit = xstrdup(wished ? wished->metric->unit : "");
	entry->description = xstrdup(definition->description ?: "");
	entry->formula = xstrdup(definition->formula);
	split_groups(&entry->groups, definition->groups);
	if (!wished)
		entry->unsupported = xstrndup(why.text, strcspn(why.text, "\n"));
	else if (obstacle >= 0)
		entry->unsupported = xstrdup(wishes->events.at[obstacle].event.unsupported);
	wishes_truncate(wishes, 0, 0);
}

int inventory_build(struct inventory *inventory, const struct plan_request *request,
		    const struct plan_target *target, struct error *err)
{
	struct definitions all = { 0 };
	struct wishes wishes;
	int ret;

	*inventory = (struct inventory){ 0 };
	ret = wishes_open(&wishes, request, target, err);
	ret = ret ?: library_select_all(&wishes.library, &all, err);
	vec_each(definition, &all)
		describe(vec_add(inventory), &wishes, *definition);
	vec_free(&all);
	wishes_close(&wishes);
	return ret;
}

void inventory_free(struct inventory *inventory)
{
	vec_each(entry, inventory) {
		free(entry->name);
		free(entry->unit);
		free(entry->description);
		free(entry->formula);
		free(entry->unsupported);
		strings_free(&entry->groups);
	}
	vec_free(inventory);
}
