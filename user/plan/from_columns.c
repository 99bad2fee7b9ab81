/* Planning over the columns that a collector has, with no counters of our own. */
#include <stdio.h>

#include "base/text.h"
#include "plan/emit.h"
#include "plan/implied.h"
#include "plan/requested_metrics.h"

enum { NAMES_SHOWN = 24 };

static const enum event_role roles[] = {
	[ROLE_OTHER] = EVENT_ROLE_OTHER,
	[ROLE_CLOCK] = EVENT_ROLE_CLOCK,
	[ROLE_CYCLES] = EVENT_ROLE_CYCLES,
	[ROLE_INSTRUCTIONS] = EVENT_ROLE_INSTRUCTIONS,
};

/* Column N becomes event N. Its name is resolved so that other spellings find it too. */
static void adopt(struct plan *plan, struct wishes *wishes, const struct column *column)
{
	struct column *copy = vec_add(&plan->columns);
	struct event event = { 0 };
	struct error unused;

	*copy = *column;
	copy->name = xstrdup(column->name);
	copy->unit = xstrdup(column->unit);
	copy->unsupported = column->unsupported ? xstrdup(column->unsupported) : NULL;
	copy->listed = false;

	if (resolve_event(wishes->machine.resolver, column->name, NULL, &event, &unused)) {
		event_free(&event);
		event = (struct event){ .scale = column->scale };
	}
	free(event.name);
	free(event.unit);
	free(event.unsupported);
	event.name = xstrdup(column->name);
	event.unit = xstrdup(column->unit);
	event.unsupported = column->unsupported ? xstrdup(column->unsupported) : NULL;
	event.role = roles[column->role];
	wishes_append(wishes, &event);
}

static int refuse_missing(const struct columns *columns, const char *event, const char *metric,
			  struct error *err)
{
	char names[1024] = "";
	size_t shown = 0;

	for (size_t i = 0; i < columns->len && shown <= NAMES_SHOWN; i++) {
		size_t len = strlen(names);

		if (columns_find(columns, columns->at[i].name) != (int)i)
			continue;
		snprintf(names + len, sizeof(names) - len, "%s%s", shown ? ", " : "",
			 shown < NAMES_SHOWN ? columns->at[i].name : "...");
		shown++;
	}
	return error_usage(err, "the collector does not count '%s'%s%s; it has %s", event,
			   metric ? ", which is needed by " : "", metric ?: "", names);
}

static int list_name(struct wishes *wishes, const struct columns *columns, const char *name,
		     struct error *err)
{
	int index = wishes_operand(wishes, name, &(struct metric_definition){ 0 }, err);

	if (index < 0 || index >= (int)columns->len)
		return refuse_missing(columns, name, NULL, err);
	indexes_add(&wishes->listed, index);
	return 0;
}

/* The collector's names need not be events here: it may have given them with name=. */
static int list_names(struct wishes *wishes, const struct columns *columns, const char *text,
		      struct error *err)
{
	char *copy = xstrdup(text), *start = copy;
	bool in_terms = false, more = true;
	int ret = 0;

	for (char *at = copy; more && !ret; at++) {
		in_terms ^= *at == '/';
		if (*at && (in_terms || !strchr(",{}", *at)))
			continue;
		more = *at;
		*at = '\0';
		start = text_trim(start);
		if (*start)
			ret = list_name(wishes, columns, start, err);
		start = at + 1;
	}
	free(copy);
	return ret;
}

/* The first event of the metric's value that the collector lacks, or -1. */
static int find_missing(const struct wished_metric *metric, const struct columns *columns)
{
	for (size_t i = 0; i < metric->metric->value_operands; i++)
		if (metric->events[i] >= (int)columns->len)
			return metric->events[i];
	return -1;
}

static void wish_optional(struct wishes *wishes, const struct plan_request *request,
			  const struct columns *columns)
{
	struct error unused;

	for (size_t i = 0; i < request->optional_events.len; i++) {
		size_t listed = wishes->listed.len;

		list_name(wishes, columns, request->optional_events.at[i], &unused);
		if (wishes->listed.len > listed &&
		    columns->at[wishes->listed.at[listed]].unsupported)
			wishes_truncate(wishes, listed, wishes->metrics.len);
	}
	for (size_t i = 0; i < request->optional_metrics.len; i++) {
		size_t metrics = wishes->metrics.len;
		bool wanted = !wish_metric_list(wishes, request->optional_metrics.at[i], &unused);

		for (size_t k = metrics; k < wishes->metrics.len && wanted; k++)
			wanted = find_missing(&wishes->metrics.at[k], columns) < 0 &&
				 wishes_obstacle(wishes, &wishes->metrics.at[k]) < 0;
		if (!wanted)
			wishes_truncate(wishes, wishes->listed.len, metrics);
	}
}

static int bind_metric(struct plan *plan, struct wishes *wishes, struct wished_metric *wished,
		       struct error *err)
{
	const struct metric *metric = wished->metric;
	int obstacle = wishes_obstacle(wishes, wished), count = (int)plan->columns.len, *columns;
	int missing = find_missing(wished, &plan->columns);

	/* The collector counts nothing for a metric that cannot have a value. */
	if (obstacle >= count)
		obstacle = -1;
	if (missing >= 0 && obstacle < 0)
		return wished->implied ? 0
				       : refuse_missing(&plan->columns,
							wishes->events.at[missing].event.name,
							metric->name, err);
	columns = xcalloc(metric->operands.len, sizeof(*columns));
	for (size_t i = 0; i < metric->operands.len; i++)
		columns[i] = obstacle >= 0		 ? obstacle
			     : wished->events[i] < count ? wished->events[i]
							 : -1;
	plan_take_metric(plan, wished, columns);
	return 0;
}

static int borrow(struct plan *plan, struct wishes *wishes, const struct plan_request *request,
		  const struct columns *columns, struct error *err)
{
	int ret = 0;

	for (size_t i = 0; i < columns->len; i++) {
		adopt(plan, wishes, &columns->at[i]);
		if (columns->at[i].listed && plan_request_wants_defaults(request))
			indexes_add(&wishes->listed, (int)i);
	}
	for (size_t i = 0; i < request->events.len && !ret; i++)
		ret = list_names(wishes, columns, request->events.at[i], err);
	ret = ret ?: wish_requested_metrics(wishes, request, err);
	if (ret)
		return ret;
	wish_optional(wishes, request, columns);
	wish_pairs(wishes);
	ret = wish_implied_metrics(wishes, err);
	vec_each(index, &wishes->listed)
		plan->columns.at[*index].listed = true;
	for (size_t i = 0; i < wishes->metrics.len && !ret; i++)
		ret = bind_metric(plan, wishes, &wishes->metrics.at[i], err);
	return ret;
}

int plan_over_columns(struct plan *plan, const struct plan_request *request,
		      const struct plan_target *target, const struct columns *columns,
		      struct error *err)
{
	struct wishes wishes;
	int ret;

	*plan = (struct plan){ 0 };
	ret = wishes_open(&wishes, request, target, err);
	ret = ret ?: borrow(plan, &wishes, request, columns, err);
	wishes_close(&wishes);
	return ret;
}
