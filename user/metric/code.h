/*
 * A formula as a list of steps, each over the results of earlier ones. A metric that is referred to
 * twice is one run of steps, so the size is linear in the text however the metrics nest.
 */
#pragma once

#include "base/vec.h"

enum operation {
	OP_CONSTANT,
	OP_OPERAND,
	OP_NEGATE,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MODULO,
	OP_RATIO, /* d_ratio(): 0 where a division has no value */
	OP_MIN,
	OP_MAX,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_KNOWN_AND, /* a threshold's & and |, which pass over a side that has no value */
	OP_KNOWN_OR,
	OP_SELECT, /* the condition, then the two choices */
};

struct step {
	enum operation operation;
	int inputs[3]; /* earlier steps; -1 if unused */
	int operand;
	double constant;
};

struct metric_code {
	VEC(struct step) steps;
	int value, threshold; /* the steps that give them; no threshold is -1 */
	double scale;
};

/* These return the step that has the result. What is constant is worked out at once. */
int code_constant(struct metric_code *code, double value);
int code_operand(struct metric_code *code, int operand);
int code_apply(struct metric_code *code, enum operation operation, int a, int b, int c);

/* Sets needed[] for the step `root` and all that it depends on. */
void code_mark(const struct metric_code *code, int root, bool *needed);

/* Removes the steps that are not needed. */
void code_compact(struct metric_code *code, const bool *needed);

/* Fills one result for each step. */
void code_run(const struct metric_code *code, const double *operands, double *results);
