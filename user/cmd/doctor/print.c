#include "cmd/doctor/print.h"

#include <math.h>

#include "base/escape.h"
#include "render/json.h"

enum { NAME_WIDTH = 14, VERDICT_WIDTH = 9, FIGURE_WIDTH = 20, NUMBER_WIDTH = 14 };

static void print_line(FILE *file, const char *untrusted)
{
	char *safe = escape_terminal(untrusted);

	fprintf(file, "%s\n", safe);
	free(safe);
}

static void print_verdict(const struct output *output, const char *name, enum verdict verdict)
{
	static const char *const colours[] = { [VERDICT_OK] = "\033[32m",
					       [VERDICT_UNKNOWN] = "\033[2m",
					       [VERDICT_WARN] = "\033[33m",
					       [VERDICT_FAIL] = "\033[1;31m" };

	fprintf(output->file, "%-*s%s%-*s%s", NAME_WIDTH, name,
		output->colour ? colours[verdict] : "", VERDICT_WIDTH, verdict_name(verdict),
		output->colour ? "\033[0m" : "");
}

static void print_number(FILE *file, double value, const char *unit)
{
	if (isnan(value))
		fprintf(file, "%*s", NUMBER_WIDTH, "not counted");
	else if (strcmp(unit, "%") == 0)
		fprintf(file, "%*.1f%%", NUMBER_WIDTH - 1, value);
	else
		fprintf(file, "%*.0f", NUMBER_WIDTH, value);
}

static void print_comparison(const struct output *output, const struct comparison *comparison)
{
	print_verdict(output, comparison->test, comparison->verdict);
	fprintf(output->file, "%-5d%-8s%-*s", comparison->cpu, comparison->cgroup, FIGURE_WIDTH,
		comparison->figure);
	for (int side = 0; side < SIDES; side++)
		print_number(output->file, comparison->values[side], comparison->unit);
	print_number(output->file, comparison->allowed, comparison->unit);
	fputc('\n', output->file);
}

static void print_verification(const struct output *output, const struct verification *result)
{
	const struct comparisons *all = &result->comparisons;
	size_t failed = comparisons_count(all, VERDICT_FAIL);
	size_t unknown = comparisons_count(all, VERDICT_UNKNOWN);
	FILE *file = output->file;

	fprintf(file, "\n%-*s%-*s%-5s%-8s%-*s%*s%*s%*s\n", NAME_WIDTH, "TEST", VERDICT_WIDTH,
		"VERDICT", "CPU", "CGROUP", FIGURE_WIDTH, "FIGURE", NUMBER_WIDTH, "CGPERF",
		NUMBER_WIDTH, "KERNEL", NUMBER_WIDTH, "MAY DIFFER BY");
	vec_each(comparison, all)
		print_comparison(output, comparison);
	fputc('\n', file);
	vec_each(reason, &result->skipped) {
		fputs("Not tested: ", file);
		print_line(file, *reason);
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
	FILE *file = output->file;

	vec_each(check, checks) {
		print_verdict(output, check->name, check->verdict);
		print_line(file, check->detail);
		if (check->fix) {
			fprintf(file, "%*sfix: ", NAME_WIDTH + VERDICT_WIDTH, "");
			print_line(file, check->fix);
		}
	}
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
