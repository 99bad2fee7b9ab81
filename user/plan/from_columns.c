/* Plans a query: binds the requested events and metrics to a collector's columns. */
#include <stdio.h>

#include "base/text.h"
#include "plan/emit.h"
#include "plan/implied.h"
#include "plan/optional.h"
#include "plan/requested_metrics.h"

enum { NAMES_SHOWN = 24 };

/* Column N becomes event N. Its name is resolved so that other spellings find it too. */
static void copy_column(struct plan *plan, struct requested *asked, const struct column *column)
{
	struct column *copy = vec_add(&plan->columns);
	struct event event = { 0 };
	struct error unused;

	*copy = *column;
	copy->name = xstrdup(column->name);
	copy->unit = xstrdup(column->unit);
	copy->unsupported = column->unsupported ? xstrdup(column->unsupported) : NULL;
	copy->listed = copy->optional = false;

	if (resolve_event(asked->machine.resolver, column->name, NULL, &event, &unused)) {
		event_free(&event);
		event = (struct event){ .scale = column->scale };
	}
	free(event.name);
	free(event.unit);
	free(event.unsupported);
	event.name = xstrdup(column->name);
	event.unit = xstrdup(column->unit);
	event.unsupported = column->unsupported ? xstrdup(column->unsupported) : NULL;
	event.role = column->role;
	requested_append(asked, &event);
	asked->columns++;
	if (column->kind == COLUMN_CGROUP_FILE && !column->has_gaps)
		asked->recorded_stats |= STAT_BIT(column->stat);
}

static int refuse_missing(const struct columns *columns, const char *event, const char *metric,
			  struct error *err)
{
	char names[1024] = "";
	size_t shown = 0;

	for (size_t i = 0; i < columns->len && shown <= NAMES_SHOWN; i++) {
		size_t len = strlen(names);

		if (columns_find(columns, columns->at[i].name) != (int)i ||
		    (columns->at[i].reasons && columns->at[i].missing == columns->at[i].reasons))
			continue;
		snprintf(names + len, sizeof(names) - len, "%s%s", shown ? ", " : "",
			 shown < NAMES_SHOWN ? columns->at[i].name : "...");
		shown++;
	}
	return error_usage(err, "the collector does not count '%s'%s%s; it has %s", event,
			   metric ? ", which is needed by " : "", metric ?: "", names);
}

static int list_name(struct requested *asked, const struct columns *columns, const char *name,
		     struct error *err)
{
	int index = requested_operand(asked, name, &(struct metric_definition){ 0 }, err);

	if (index < 0 || index >= (int)columns->len)
		return refuse_missing(columns, name, NULL, err);
	indexes_add(&asked->listed, index);
	return 0;
}

/* An event is shown as it was first typed, as when counting here. */
static int list_typed(struct plan *plan, struct requested *asked, const char *name,
		      struct error *err)
{
	size_t listed = asked->listed.len;
	int ret = list_name(asked, &plan->columns, name, err), index;

	if (ret || asked->listed.len == listed)
		return ret;
	index = asked->listed.at[listed];
	free(plan->columns.at[index].name);
	free(asked->events.at[index].event.name);
	plan->columns.at[index].name = xstrdup(name);
	asked->events.at[index].event.name = xstrdup(name);
	return 0;
}

/* The collector's names need not be events here: it may have given them with name=. */
static int list_names(struct plan *plan, struct requested *asked, const char *text,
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
			ret = list_typed(plan, asked, start, err);
		start = at + 1;
	}
	free(copy);
	return ret;
}

/* The first event of the metric's value that the collector lacks, or -1. */
static int find_missing(const struct requested_metric *metric, const struct columns *columns)
{
	for (size_t i = 0; i < metric->metric->value_operands; i++)
		if (metric->events[i] >= (int)columns->len)
			return metric->events[i];
	return -1;
}

static void add_optional(struct requested *asked, const struct plan_request *request,
			 const struct columns *columns)
{
	struct error unused;

	for (size_t i = 0; i < request->optional_events.len; i++) {
		size_t listed = asked->listed.len;

		list_name(asked, columns, request->optional_events.at[i], &unused);
		if (asked->listed.len > listed && columns->at[asked->listed.at[listed]].unsupported)
			requested_truncate(asked, listed, asked->metrics.len);
	}
	for (size_t i = 0; i < request->optional_metrics.len; i++) {
		size_t metrics = asked->metrics.len;
		bool wanted = !add_metric_list(asked, request->optional_metrics.at[i], &unused);

		for (size_t k = metrics; k < asked->metrics.len && wanted; k++)
			wanted = find_missing(&asked->metrics.at[k], columns) < 0 &&
				 first_unsupported(asked, &asked->metrics.at[k]) < 0;
		if (!wanted)
			requested_truncate(asked, asked->listed.len, metrics);
	}
}

static int bind_metric(struct plan *plan, struct requested *asked, struct requested_metric *entry,
		       struct error *err)
{
	const struct metric *metric = entry->metric;
	int lacking = first_unsupported(asked, entry), count = (int)plan->columns.len, *columns;
	int missing = find_missing(entry, &plan->columns);

	/* The collector counts nothing for a metric that cannot have a value. */
	if (lacking >= count)
		lacking = -1;
	if (missing >= 0 && lacking < 0)
		return entry->implied ? 0
				      : refuse_missing(&plan->columns,
						       asked->events.at[missing].event.name,
						       metric->name, err);
	columns = xcalloc(metric->operands.len, sizeof(*columns));
	for (size_t i = 0; i < metric->operands.len; i++)
		columns[i] = lacking >= 0		? lacking
			     : entry->events[i] < count ? entry->events[i]
							: -1;
	plan_take_metric(plan, entry, columns);
	return 0;
}

static int bind_request(struct plan *plan, struct requested *asked,
			const struct plan_request *request, const struct columns *columns,
			struct error *err)
{
	struct optional_range optional;
	int ret = 0;

	for (size_t i = 0; i < columns->len; i++) {
		copy_column(plan, asked, &columns->at[i]);
		if (columns->at[i].listed && !columns->at[i].optional &&
		    plan_request_wants_defaults(request))
			indexes_add(&asked->listed, (int)i);
	}
	for (size_t i = 0; i < request->events.len && !ret; i++)
		ret = list_names(plan, asked, request->events.at[i], err);
	ret = ret ?: add_requested_metrics(asked, request, err);
	if (ret)
		return ret;
	optional = (struct optional_range){ asked->listed.len, asked->metrics.len, 0 };
	add_optional(asked, request, columns);
	optional.end_metric = asked->metrics.len;
	add_ipc_groups(asked);
	ret = add_implied_metrics(asked, err);
	vec_each(index, &asked->listed)
		plan->columns.at[*index].listed = true;
	for (size_t i = 0; i < asked->metrics.len && !ret; i++)
		ret = bind_metric(plan, asked, &asked->metrics.at[i], err);
	if (!ret)
		plan_mark_optional(plan, asked, optional);
	return ret;
}

int plan_over_columns(struct plan *plan, const struct plan_request *request,
		      const struct plan_target *target, const struct columns *columns,
		      struct error *err)
{
	struct requested asked;
	int ret;

	*plan = (struct plan){ 0 };
	ret = requested_open(&asked, request, target, err);
	ret = ret ?: bind_request(plan, &asked, request, columns, err);
	requested_close(&asked);
	return ret;
}
