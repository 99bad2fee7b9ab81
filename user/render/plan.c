#include "render/plan.h"

#include <inttypes.h>

#include "base/escape.h"
#include "render/grid.h"
#include "render/json.h"

enum { DEFAULT_WIDTH = 100, WIDEST_NAME = 48, INDENT = 2, COUNTER_WIDTH = 7 };

static void print_text(FILE *file, const char *untrusted)
{
	char *safe = escape_terminal(untrusted);

	fputs(safe, file);
	free(safe);
}

/* Names, and a remark on each. A name that is wider than the column pushes its own line along. */
static void add_named_columns(struct grid *grid, size_t name_width)
{
	grid->indent = INDENT;
	grid_column(grid, GRID_TEXT, .least = name_width, .most = name_width, .tight = true);
	grid_column(grid, .kind = GRID_TEXT);
}

static size_t wider(size_t width, const char *name)
{
	return strlen(name) > width && strlen(name) <= WIDEST_NAME ? strlen(name) : width;
}

static void print_counters(const struct output *output, const struct plan *plan,
			   const struct plan_group *group, size_t name_width)
{
	struct grid grid = { 0 };

	grid_column(&grid, GRID_TEXT, .least = COUNTER_WIDTH);
	add_named_columns(&grid, name_width);
	vec_each(counter, &group->counters) {
		char config1[32] = "";

		if (counter->attr.config1)
			snprintf(config1, sizeof(config1), " config1=0x%llx",
				 counter->attr.config1);
		grid_row(&grid);
		grid_cell(&grid, STYLE_PLAIN, counter->counter);
		grid_cell(&grid, STYLE_PLAIN, plan->columns.at[counter->column].name);
		grid_format(&grid, STYLE_PLAIN, "type=%u config=0x%llx%s%s", counter->attr.type,
			    counter->attr.config, config1, counter->attr.pinned ? " pinned" : "");
	}
	grid_print(&grid, output);
}

static void print_reason(const struct output *output, const char *reason)
{
	struct grid grid = { output->width ?: DEFAULT_WIDTH, .indent = INDENT };

	grid_column(&grid, GRID_TEXT, .least = COUNTER_WIDTH);
	grid_column(&grid, GRID_PROSE, .tight = true);
	grid_row(&grid);
	grid_cell(&grid, STYLE_PLAIN, "for");
	grid_cell(&grid, STYLE_PLAIN, reason);
	grid_print(&grid, output);
}

static void print_group(const struct output *output, const struct plan *plan, size_t index,
			size_t name_width)
{
	struct plan_group *group = &plan->groups.at[index];
	char *cpus = cpuset_format(&group->cpus);
	FILE *file = output->file;

	fprintf(file, "%sgroup %zu%s: ", output->colour ? "\033[1m" : "", index,
		output->colour ? "\033[0m" : "");
	print_text(file, group->pmu);
	fprintf(file, " on CPUs %s, expected coverage %.0f%%%s\n", cpus, 100 * group->coverage,
		group->kind == GROUP_UNCORE ? ", per socket and not per cgroup" : "");
	print_counters(output, plan, group, name_width);
	print_reason(output, group->reason);
	fputc('\n', file);
	free(cpus);
}

static void add_metric(struct grid *grid, const struct plan_metric *metric)
{
	grid_row(grid);
	grid_cell(grid, STYLE_PLAIN, metric->metric->name);
	if (metric->unsupported)
		grid_format(grid, STYLE_PLAIN, "not supported: %s", metric->unsupported);
	else
		grid_cell(grid, STYLE_PLAIN,
			  metric->groups.len > 1 ? "groups"
			  : metric->groups.len	 ? "group"
						 : "needs no counter");
	vec_each(group, &metric->groups) {
		char number[16];

		snprintf(number, sizeof(number), "%s %d", group == metric->groups.at ? "" : ",",
			 *group);
		grid_suffix(grid, STYLE_PLAIN, number);
	}
}

static void print_metrics(const struct output *output, const struct plan *plan)
{
	struct grid grid = { 0 };
	size_t width = 0;

	vec_each(metric, &plan->metrics)
		width = metric->rate ? width : wider(width, metric->metric->name);
	add_named_columns(&grid, width);
	vec_each(metric, &plan->metrics)
		if (!metric->rate)
			add_metric(&grid, metric);
	fputs(grid.rows.len ? "metrics\n" : "", output->file);
	grid_print(&grid, output);
}

/* Why a listed event is in no group, or NULL. */
static const char *why_no_counter(const struct column *column)
{
	if (column->kind == COLUMN_DURATION)
		return "the elapsed time";
	if (column->reasons)
		return "measured by BPF";
	return column->kind == COLUMN_CGROUP_FILE ? "read from the cgroup's files" : NULL;
}

static void print_uncounted(const struct output *output, const struct plan *plan, size_t name_width)
{
	struct grid grid = { 0 };

	add_named_columns(&grid, name_width);
	vec_each(column, &plan->columns) {
		if (!column->listed || (!column->unsupported && !why_no_counter(column)))
			continue;
		grid_row(&grid);
		grid_cell(&grid, STYLE_PLAIN, column->name);
		grid_format(&grid, STYLE_PLAIN, "%s%s",
			    column->unsupported ? "not supported: " : "",
			    column->unsupported ?: why_no_counter(column));
	}
	if (grid.rows.len) {
		fputs("in no group\n", output->file);
		grid_row(&grid);
	}
	grid_print(&grid, output);
}

void render_plan_table(const struct output *output, const struct plan *plan)
{
	size_t name_width = 0;

	vec_each(column, &plan->columns)
		name_width = wider(name_width, column->name);
	vec_each(note, &plan->notes) {
		print_text(output->file, *note);
		fputs(note + 1 < plan->notes.at + plan->notes.len ? "\n" : "\n\n", output->file);
	}
	for (size_t i = 0; i < plan->groups.len; i++)
		print_group(output, plan, i, name_width);
	print_uncounted(output, plan, name_width);
	print_metrics(output, plan);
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
