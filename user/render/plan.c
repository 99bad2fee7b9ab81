#include "render/plan.h"

#include <inttypes.h>

#include "base/escape.h"
#include "render/json.h"

enum { DEFAULT_WIDTH = 100, WIDEST_NAME = 48, INDENT = 10 };

static void print_text(FILE *file, const char *untrusted, size_t width)
{
	char *safe = escape_terminal(untrusted);
	size_t used = text_width(safe);

	fprintf(file, "%s%*s", safe, used < width ? (int)(width - used) : 0, "");
	free(safe);
}

/* Continues a line that is at column INDENT. */
static void print_wrapped(const struct output *output, const char *text)
{
	char *copy = escape_terminal(text), *rest = copy;
	size_t column = INDENT;

	while (rest) {
		const char *word = strsep(&rest, " ");

		if (column > INDENT &&
		    column + 1 + text_width(word) > (output->width ?: DEFAULT_WIDTH)) {
			fprintf(output->file, "\n%*s", INDENT, "");
			column = INDENT;
		}
		column += fprintf(output->file, "%s%s", column > INDENT ? " " : "", word);
	}
	fputc('\n', output->file);
	free(copy);
}

static size_t wider(size_t width, const char *name)
{
	return strlen(name) > width && strlen(name) <= WIDEST_NAME ? strlen(name) : width;
}

static void print_group(const struct output *output, const struct plan *plan, size_t index,
			size_t name_width)
{
	struct plan_group *group = &plan->groups.at[index];
	char *cpus = cpuset_format(&group->cpus);
	FILE *file = output->file;

	fprintf(file, "%sgroup %zu%s: ", output->colour ? "\033[1m" : "", index,
		output->colour ? "\033[0m" : "");
	print_text(file, group->pmu, 0);
	fprintf(file, " on CPUs %s, expected coverage %.0f%%%s\n", cpus, 100 * group->coverage,
		group->kind == GROUP_UNCORE ? ", per socket and not per cgroup" : "");
	vec_each(counter, &group->counters) {
		fprintf(file, "  %-*s", INDENT - 2, counter->counter);
		print_text(file, plan->columns.at[counter->column].name, name_width);
		fprintf(file, "  type=%u config=0x%llx", counter->attr.type, counter->attr.config);
		if (counter->attr.config1)
			fprintf(file, " config1=0x%llx", counter->attr.config1);
		fputs(counter->attr.pinned ? " pinned\n" : "\n", file);
	}
	fprintf(file, "  %-*s", INDENT - 2, "for");
	print_wrapped(output, group->reason);
	fputc('\n', file);
	free(cpus);
}

static void print_metric(FILE *file, const struct plan_metric *metric, size_t name_width)
{
	fputs("  ", file);
	print_text(file, metric->metric->name, name_width);
	if (metric->unsupported) {
		fputs("  not supported: ", file);
		print_text(file, metric->unsupported, 0);
	} else {
		fputs(metric->groups.len > 1 ? "  groups"
		      : metric->groups.len   ? "  group"
					     : "  needs no counter",
		      file);
	}
	vec_each(group, &metric->groups)
		fprintf(file, "%s %d", group == metric->groups.at ? "" : ",", *group);
	fputc('\n', file);
}

static void print_metrics(FILE *file, const struct plan *plan)
{
	size_t width = 0, shown = 0;

	vec_each(metric, &plan->metrics)
		width = metric->rate ? width : wider(width, metric->metric->name);
	vec_each(metric, &plan->metrics) {
		if (metric->rate)
			continue;
		fputs(shown++ ? "" : "metrics\n", file);
		print_metric(file, metric, width);
	}
}

/* Why a listed event is in no group, or NULL. */
static const char *why_no_counter(const struct column *column)
{
	if (column->kind == COLUMN_DURATION)
		return "the elapsed time";
	return column->kind == COLUMN_CGROUP_FILE ? "read from the cgroup's files" : NULL;
}

static void print_uncounted(FILE *file, const struct plan *plan, size_t name_width)
{
	size_t shown = 0;

	vec_each(column, &plan->columns) {
		if (!column->listed || (!column->unsupported && !why_no_counter(column)))
			continue;
		fputs(shown++ ? "  " : "in no group\n  ", file);
		print_text(file, column->name, name_width);
		fputs(column->unsupported ? "  not supported: " : "  ", file);
		print_text(file, column->unsupported ?: why_no_counter(column), 0);
		fputc('\n', file);
	}
	fputs(shown ? "\n" : "", file);
}

void render_plan_table(const struct output *output, const struct plan *plan)
{
	size_t name_width = 0;

	vec_each(column, &plan->columns)
		name_width = wider(name_width, column->name);
	vec_each(note, &plan->notes) {
		print_text(output->file, *note, 0);
		fputs(note + 1 < plan->notes.at + plan->notes.len ? "\n" : "\n\n", output->file);
	}
	for (size_t i = 0; i < plan->groups.len; i++)
		print_group(output, plan, i, name_width);
	print_uncounted(output->file, plan, name_width);
	print_metrics(output->file, plan);
}

static json_t *json_hex(uint64_t value)
{
	return json_sprintf("0x%" PRIx64, value);
}

static json_t *json_texts(const struct strings *texts)
{
	json_t *list = json_array();

	vec_each(text, texts)
		json_array_append_new(list, json_text(*text));
	return list;
}

static json_t *json_group(const struct plan *plan, const struct plan_group *group)
{
	char *cpus = cpuset_format(&group->cpus);
	json_t *events = json_array(), *object;

	vec_each(counter, &group->counters)
		json_array_append_new(events,
				      json_pack("{so sI so so ss}", "name",
						json_text(plan->columns.at[counter->column].name),
						"type", (json_int_t)counter->attr.type, "config",
						json_hex(counter->attr.config), "config1",
						json_hex(counter->attr.config1), "counter",
						counter->counter));
	object = json_pack("{so ss so so so}", "pmu", json_text(group->pmu), "cpus", cpus, "events",
			   events, "coverage", json_number(group->coverage), "reason",
			   json_text(group->reason));
	free(cpus);
	return object;
}

static json_t *json_metric(const struct plan *plan, const struct plan_metric *metric)
{
	json_t *groups = json_array(), *events = json_array();

	vec_each(group, &metric->groups)
		json_array_append_new(groups, json_integer(*group));
	for (size_t i = 0; i < metric->metric->value_operands && !metric->unsupported; i++)
		json_array_append_new(events, json_text(plan->columns.at[metric->columns[i]].name));
	return json_pack("{so so so sb so}", "name", json_text(metric->metric->name), "groups",
			 groups, "events", events, "implied", metric->implied, "unsupported",
			 json_text(metric->unsupported));
}

void render_plan_json(const struct output *output, const struct plan *plan)
{
	json_t *groups = json_array(), *metrics = json_array(), *unsupported = json_array();

	vec_each(group, &plan->groups)
		json_array_append_new(groups, json_group(plan, group));
	vec_each(metric, &plan->metrics)
		json_array_append_new(metrics, json_metric(plan, metric));
	vec_each(column, &plan->columns)
		if (column->unsupported)
			json_array_append_new(unsupported,
					      json_pack("{so so}", "name", json_text(column->name),
							"reason", json_text(column->unsupported)));
	json_write_line(output->file,
			json_pack("{so so so so so}", "groups", groups, "metrics", metrics,
				  "warnings", json_texts(&plan->warnings), "unsupported",
				  unsupported, "notes", json_texts(&plan->notes)));
}
