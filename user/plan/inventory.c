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

static void describe(struct inventory_entry *entry, struct requested *asked,
		     const struct metric_definition *definition)
{
	struct error why;
	bool compiles = !add_metric(asked, definition, &why);
	const struct requested_metric *added = compiles ? &asked->metrics.at[0] : NULL;
	int lacking = added ? first_unsupported(asked, added) : -1;

	entry->name = xstrdup(added ? added->metric->name : definition->name);
	entry->unit = xstrdup(added ? added->metric->unit : "");
	entry->description = xstrdup(definition->description ?: "");
	entry->formula = xstrdup(definition->formula);
	split_groups(&entry->groups, definition->groups);
	if (!added)
		entry->unsupported = xstrndup(why.text, strcspn(why.text, "\n"));
	else if (lacking >= 0)
		entry->unsupported = xstrdup(asked->events.at[lacking].event.unsupported);
	requested_truncate(asked, 0, 0);
}

int inventory_build(struct inventory *inventory, const struct plan_request *request,
		    const struct plan_target *target, struct error *err)
{
	struct definitions all = { 0 };
	struct requested asked;
	int ret;

	*inventory = (struct inventory){ 0 };
	ret = requested_open(&asked, request, target, err);
	ret = ret ?: library_select_all(&asked.library, &all, err);
	vec_each(definition, &all)
		describe(vec_add(inventory), &asked, *definition);
	vec_free(&all);
	requested_close(&asked);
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
