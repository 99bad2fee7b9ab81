#include "metric/code.h"

#include <math.h>

static double calculate(enum operation operation, double a, double b)
{
	switch (operation) {
	case OP_NEGATE:
		return -a;
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE:
		return b == 0 ? NAN : a / b;
	case OP_MODULO:
		return fmod(trunc(a), trunc(b));
	case OP_RATIO:
		return b == 0 ? 0 : a / b;
	case OP_MIN:
		return fmin(a, b);
	case OP_MAX:
		return fmax(a, b);
	case OP_LESS:
		return a < b;
	case OP_LESS_EQUAL:
		return a <= b;
	case OP_GREATER:
		return a > b;
	case OP_GREATER_EQUAL:
		return a >= b;
	case OP_AND:
	case OP_KNOWN_AND:
		return a != 0 && b != 0;
	case OP_OR:
	case OP_KNOWN_OR:
		return a != 0 || b != 0;
	case OP_XOR:
		return (a != 0) != (b != 0);
	default:
		return NAN;
	}
}

/* NaN means "not counted", and neither a comparison nor max() may turn it into a number. */
static double apply(enum operation operation, double a, double b, double c)
{
	if (operation == OP_SELECT)
		return isnan(a) ? NAN : a != 0 ? b : c;
	if (!isnan(a) && !isnan(b))
		return calculate(operation, a, b);
	if (operation == OP_KNOWN_AND || operation == OP_KNOWN_OR)
		return isnan(a) ? b : a;
	return NAN;
}

static int append(struct metric_code *code, struct step step)
{
	vec_push(&code->steps, step);
	return (int)code->steps.len - 1;
}

int code_constant(struct metric_code *code, double value)
{
	return append(code, (struct step){ OP_CONSTANT, { -1, -1, -1 }, .constant = value });
}

int code_operand(struct metric_code *code, int operand)
{
	return append(code, (struct step){ OP_OPERAND, { -1, -1, -1 }, .operand = operand });
}

static bool is_constant(const struct metric_code *code, int step)
{
	return step < 0 || code->steps.at[step].operation == OP_CONSTANT;
}

static double constant_of(const struct metric_code *code, int step)
{
	return step < 0 ? 0 : code->steps.at[step].constant;
}

static bool is_known_as(const struct metric_code *code, int step, bool truth)
{
	return is_constant(code, step) && !isnan(constant_of(code, step)) &&
	       (constant_of(code, step) != 0) == truth;
}

/* The step that settles the result whatever is counted, or -1. The other events need no counter. */
static int shortcut(struct metric_code *code, enum operation operation, int a, int b, int c)
{
	if (operation == OP_AND || operation == OP_OR) {
		bool decisive = operation == OP_OR;

		if (is_known_as(code, a, decisive) || is_known_as(code, b, decisive))
			return code_constant(code, decisive);
	}
	if (operation != OP_SELECT)
		return -1;
	if (is_known_as(code, a, false))
		return c;
	if (is_known_as(code, a, true) || (is_constant(code, b) && is_constant(code, c) &&
					   constant_of(code, b) == constant_of(code, c)))
		return b;
	return -1;
}

int code_apply(struct metric_code *code, enum operation operation, int a, int b, int c)
{
	int settled = shortcut(code, operation, a, b, c);

	if (settled >= 0)
		return settled;
	if (is_constant(code, a) && is_constant(code, b) && is_constant(code, c))
		return code_constant(code, apply(operation, constant_of(code, a),
						 constant_of(code, b), constant_of(code, c)));
	return append(code, (struct step){ operation, { a, b, c }, 0, 0 });
}

void code_mark(const struct metric_code *code, int root, bool *needed)
{
	if (root >= 0)
		needed[root] = true;
	for (int i = root; i >= 0; i--)
		for (int k = 0; needed[i] && k < 3; k++)
			if (code->steps.at[i].inputs[k] >= 0)
				needed[code->steps.at[i].inputs[k]] = true;
}

void code_compact(struct metric_code *code, const bool *needed)
{
	int *moved = xcalloc(code->steps.len, sizeof(*moved));
	int kept = 0;

	for (size_t i = 0; i < code->steps.len; i++) {
		struct step step = code->steps.at[i];

		if (!needed[i])
			continue;
		for (int k = 0; k < 3; k++)
			if (step.inputs[k] >= 0)
				step.inputs[k] = moved[step.inputs[k]];
		moved[i] = kept;
		code->steps.at[kept++] = step;
	}
	code->steps.len = kept;
	code->value = moved[code->value];
	if (code->threshold >= 0)
		code->threshold = moved[code->threshold];
	free(moved);
}

void code_run(const struct metric_code *code, const double *operands, double *results)
{
	for (size_t i = 0; i < code->steps.len; i++) {
		const struct step *step = &code->steps.at[i];
		double in[3];

		for (int k = 0; k < 3; k++)
			in[k] = step->inputs[k] < 0 ? 0 : results[step->inputs[k]];
		if (step->operation == OP_CONSTANT)
			results[i] = step->constant;
		else if (step->operation == OP_OPERAND)
			results[i] = operands[step->operand];
		else
			results[i] = apply(step->operation, in[0], in[1], in[2]);
	}
}
