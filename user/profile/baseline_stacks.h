/* The stacks of an earlier profile, as the reader of each format builds them. */
#pragma once

#include "base/error.h"
#include "symbol/frame_table.h"

enum { BASELINE_MAX_FRAMES = 1 << 24, BASELINE_MAX_DEPTH = 8192 };

#define BASELINE_UNKNOWN "[unknown]"

struct baseline_name {
	const char *text;
	bool kernel;
};

struct baseline_stack {
	const char *comm;    /* may be empty */
	size_t first, depth; /* in `frames`, the leaf first */
	double weight;	     /* in the file's own unit */
};

/* A zeroed one is empty. */
struct baseline {
	char *event;	/* NULL if the format does not say */
	double samples; /* that it was made from; 0 if the file does not say */
	double total;	/* of the weights */
	VEC(struct baseline_stack) stacks;
	VEC(struct baseline_name) frames;
	struct frame_table names; /* only for its strings */
};

void baseline_add_stack(struct baseline *baseline, const char *comm, double weight);

/* Adds a caller to the last stack. */
int baseline_add_frame(struct baseline *baseline, const char *name, bool kernel, struct error *err);
void baseline_free(struct baseline *baseline);
