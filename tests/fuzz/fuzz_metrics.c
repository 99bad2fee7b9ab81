/* Metric files in both forms, and the formulas in them, which may refer to each other. */
#include <math.h>

#include "fuzz.h"
#include "metric/user_metrics.h"
#include "unit/formula.h"

static void exercise(struct metric *metric)
{
	double value = formula_result(metric).value, again;

	/* Dropping what only the threshold uses must leave the value alone. */
	while (metric->operands.len > metric->value_operands)
		metric_drop_operand(metric, metric->value_operands);
	again = formula_result(metric).value;
	if (isinf(value) || (isnan(value) ? !isnan(again) : value != again))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct user_metrics metrics = { 0 };
	char *text = fuzz_text(data, size);
	struct error err;
	double value;

	formula_evaluate(text, &value, &err);
	user_metrics_parse(&metrics, text, "input", &err);
	vec_add(&metrics.definitions);
	for (const struct metric_definition *at = metrics.definitions.at; at->name; at++) {
		struct metric *metric;

		if (!formula_compile(&metric, at, metrics.definitions.at, &err))
			exercise(metric);
		metric_free(metric);
	}
	user_metrics_free(&metrics);
	free(text);
	return 0;
}
