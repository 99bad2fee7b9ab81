/* The grammar of formulas, read straight into steps. Only the compiler uses this. */
#pragma once

#include "metric/code.h"
#include "metric/compile.h"

/* A place in a formula, for messages. */
struct position {
	const struct metric_definition *definition;
	const char *formula, *at;
};

struct mention {
	char *event;
	struct position position;
};

struct inlined {
	const struct metric_definition *definition;
	int step; /* -1 while it is being read */
};

/* What is shared by a metric's formula, its threshold and the metrics that they use. */
struct compilation {
	const struct metric_scope *scope;
	struct metric_code *code;
	VEC(struct mention) mentions; /* an OP_OPERAND step has an index into these */
	VEC(struct inlined) inlined;
	int depth;
	struct error *err;
};

/* These return the step that has the result, or a negative errno. */
int parse_formula(struct compilation *compilation, const struct metric_definition *definition);
int parse_threshold(struct compilation *compilation, const struct metric_definition *definition);

/* Adds the metric's name, its formula and a pointer to the column to the message in err. */
int position_blame(const struct position *position, struct error *err);
