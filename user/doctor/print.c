#include "doctor/print.h"

#include <math.h>

#include "base/escape.h"
#include "render/grid.h"
#include "render/json.h"

enum { NAME_WIDTH = 13, VERDICT_WIDTH = 8, NUMBER_WIDTH = 13 };

static void add_column(struct grid *grid, enum grid_kind kind, const char *title, size_t least)
{
	grid_column(grid, kind, title, .least = least, .tight = true);
}

static void start_row(struct grid *grid, const char *name, enum verdict verdict)
{
	static const enum style styles[] = { [VERDICT_OK] = STYLE_GOOD,
					     [VERDICT_UNKNOWN] = STYLE_FAINT,
					     [VERDICT_WARN] = STYLE_CAUTION,
					     [VERDICT_FAIL] = STYLE_ALERT };

	grid_row(grid);
	grid_cell(grid, STYLE_PLAIN, name);
	grid_cell(grid, styles[verdict], verdict_name(verdict));
}

static void add_number(struct grid *grid, double value, const char *unit)
{
	if (isnan(value))
		grid_cell(grid, STYLE_PLAIN, "not counted");
	else
		grid_format(grid, STYLE_PLAIN, strcmp(unit, "%") == 0 ? "%.1f%%" : "%.0f", value);
}

static void print_comparisons(const struct output *output, const struct comparisons *all)
{
	struct grid grid = { 0 };

	add_column(&grid, GRID_TEXT, "TEST", NAME_WIDTH);
	add_column(&grid, GRID_TEXT, "VERDICT", VERDICT_WIDTH);
	add_column(&grid, GRID_TEXT, "CPU", 4);
	add_column(&grid, GRID_TEXT, "CGROUP", 7);
	add_column(&grid, GRID_TEXT, "FIGURE", 20);
	add_column(&grid, GRID_FIGURE, "CGPERF", NUMBER_WIDTH);
	add_column(&grid, GRID_FIGURE, "KERNEL", NUMBER_WIDTH);
	add_column(&grid, GRID_FIGURE, "MAY DIFFER BY", NUMBER_WIDTH);
	vec_each(each, all) {
		start_row(&grid, each->test, each->verdict);
		grid_format(&grid, STYLE_PLAIN, "%d", each->cpu);
		grid_cell(&grid, STYLE_PLAIN, each->cgroup);
		grid_cell(&grid, STYLE_PLAIN, each->figure);
		for (int side = 0; side < SIDES; side++)
			add_number(&grid, each->values[side], each->unit);
		add_number(&grid, each->allowed, each->unit);
	}
	grid_print(&grid, output);
}

static void print_verification(const struct output *output, const struct verification *result)
{
	const struct comparisons *all = &result->comparisons;
	size_t failed = comparisons_count(all, VERDICT_FAIL);
	size_t unknown = comparisons_count(all, VERDICT_UNKNOWN);
	FILE *file = output->file;

	fputc('\n', file);
	print_comparisons(output, all);
	fputc('\n', file);
	vec_each(reason, &result->skipped) {
		char *safe = escape_terminal(*reason);

		fprintf(file, "Not tested: %s\n", safe);
		free(safe);
	}
	if (unknown)
		fprintf(file,
			"%zu figures have no verdict: no counter was free, or the kernel's counted "
			"nothing.\n",
			unknown);
	if (failed)
		fprintf(file,
			"cgperf and the kernel DISAGREE on %zu of %zu figures. Please report this, "
			"with the output of 'cgperf doctor --verify --format json'.\n",
			failed, all->len);
	else
		fprintf(file, "cgperf and the kernel agree on %zu of %zu figures.\n",
			all->len - unknown, all->len);
}

void render_checks_table(const struct output *output, const struct checks *checks,
			 const struct verification *verification)
{
	struct grid grid = { 0 };

	add_column(&grid, GRID_TEXT, NULL, NAME_WIDTH);
	add_column(&grid, GRID_TEXT, NULL, VERDICT_WIDTH);
	add_column(&grid, GRID_TEXT, NULL, 0);
	vec_each(check, checks) {
		start_row(&grid, check->name, check->verdict);
		grid_cell(&grid, STYLE_PLAIN, check->detail);
		if (check->fix) {
			grid_row(&grid);
			grid_skip_to(&grid, 2);
			grid_format(&grid, STYLE_PLAIN, "fix: %s", check->fix);
		}
	}
	grid_print(&grid, output);
	if (verification)
		print_verification(output, verification);
}

static json_t *side_json(const struct comparison *comparison, enum side side)
{
	return json_pack("{so so}", "value", json_number(comparison->values[side]), "coverage",
			 json_number(comparison->coverage[side]));
}

static json_t *verification_json(const struct verification *result)
{
	json_t *list = json_array(), *skipped = json_array();

	vec_each(each, &result->comparisons)
		json_array_append_new(
			list,
			json_pack("{ss ss si ss so so so so so}", "test", each->test, "status",
				  verdict_name(each->verdict), "cpu", each->cpu, "cgroup",
				  each->cgroup, "figure", json_text(each->figure), "unit",
				  json_text(each->unit), "cgperf", side_json(each, SIDE_CGPERF),
				  "kernel", side_json(each, SIDE_KERNEL), "allowed",
				  json_number(each->allowed)));
	vec_each(reason, &result->skipped)
		json_array_append_new(skipped, json_text(*reason));
	return json_pack("{sb ss so so so}", "agrees",
			 !comparisons_count(&result->comparisons, VERDICT_FAIL), "version",
			 CGPERF_VERSION, "cpuid", json_text(result->cpuid), "comparisons", list,
			 "skipped", skipped);
}

void render_checks_json(const struct output *output, const struct checks *checks,
			const struct verification *verification)
{
	json_t *list = json_array();

	vec_each(check, checks)
		json_array_append_new(list, json_pack("{ss ss so so so}", "name", check->name,
						      "status", verdict_name(check->verdict),
						      "value", json_text(check->value), "detail",
						      json_text(check->detail), "fix",
						      json_text(check->fix)));
	json_write_line(output->file,
			json_pack("{sb so so*}", "can_count", checks->can_count, "checks", list,
				  "verify", verification ? verification_json(verification) : NULL));
}
