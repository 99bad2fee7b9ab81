#include "metric/metric.h"

#include <math.h>

#include "metric/code.h"

struct metric_result metric_evaluate(const struct metric *metric, const double *operands)
{
	const struct metric_code *code = metric->code;
	double results[code->steps.len]; /* at most METRIC_MAX_STEPS */
	double value, threshold;

	code_run(code, operands, results);
	value = results[code->value] * code->scale;
	if (!isfinite(value))
		return (struct metric_result){ .value = NAN };
	threshold = code->threshold < 0 ? 0 : results[code->threshold];
	/* Adding 0 turns -0 into 0. */
	return (struct metric_result){ value + 0.0, !isnan(threshold) && threshold != 0 };
}

void metric_drop_operand(struct metric *metric, size_t operand)
{
	struct strings *operands = &metric->operands;

	vec_each(step, &metric->code->steps) {
		if (step->operation != OP_OPERAND || step->operand < (int)operand)
			continue;
		if (step->operand-- == (int)operand) {
			step->operation = OP_CONSTANT;
			step->constant = NAN;
		}
	}
	free(operands->at[operand]);
	operands->len--;
	memmove(&operands->at[operand], &operands->at[operand + 1],
		(operands->len - operand) * sizeof(*operands->at));
}

void metric_free(struct metric *metric)
{
	if (!metric)
		return;
	free(metric->name);
	free(metric->unit);
	free(metric->description);
	strings_free(&metric->operands);
	if (metric->code)
		vec_free(&metric->code->steps);
	free(metric->code);
	free(metric);
}
