/*
 * The product's side of the conformance run. One process answers many questions, so that a model's
 * files are read once.
 *
 *   driver evaluate                   a formula a line; prints its value, or "error: ..."
 *   driver plan SYSFS CPUID CATALOG   "on|off METRICS" a line; prints each plan as JSON
 */
#include <stdio.h>

#include "base/text.h"
#include "event/resolver.h"
#include "render/plan.h"
#include "unit/formula.h"

static int evaluate_lines(void)
{
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		struct error err;
		double value;

		if (formula_evaluate(text_trim(line), &value, &err))
			printf("error: %.*s\n", (int)strcspn(err.text, "\n"), err.text);
		else
			printf("%.17g\n", value);
	}
	free(line);
	return 0;
}

static void plan_line(struct plan_target *target, char *line)
{
	const struct output output = { .file = stdout };
	struct plan_request request = { 0 };
	struct error err;
	struct plan plan;

	target->watchdog = strcmp(strsep(&line, " "), "on") == 0 ? WATCHDOG_ON : WATCHDOG_OFF;
	strings_add(&request.metrics, line ?: "");
	if (plan_build(&plan, &request, target, &err))
		printf("error: %.*s\n", (int)strcspn(err.text, "\n"), err.text);
	else
		render_plan_json(&output, &plan);
	plan_free(&plan);
	plan_request_free(&request);
}

static int plan_lines(const struct host_paths *paths)
{
	struct topology topology = { 0 };
	struct plan_target target = { .paths = paths, .topology = &topology };
	struct error err;
	char *line = NULL;
	size_t size = 0;
	int ret = topology_load(&topology, paths->sysfs, &err);

	ret = ret ?: resolver_new(&target.resolver, paths, &err);
	while (!ret && getline(&line, &size, stdin) > 0)
		plan_line(&target, line);
	if (ret)
		fprintf(stderr, "%s\n", err.text);
	free(line);
	resolver_free(target.resolver);
	topology_free(&topology);
	return ret != 0;
}

int main(int argc, char **argv)
{
	struct host_paths paths = HOST_PATHS_DEFAULT;

	if (argc == 2 && strcmp(argv[1], "evaluate") == 0)
		return evaluate_lines();
	if (argc != 5 || strcmp(argv[1], "plan") != 0) {
		fputs("usage: driver evaluate | driver plan SYSFS CPUID CATALOG\n", stderr);
		return 2;
	}
	paths.sysfs = argv[2];
	paths.cpuid = argv[3];
	paths.catalog = argv[4];
	return plan_lines(&paths);
}
