/* The cells of a tally as bytes. docs/queries.md describes the encoding. */
#pragma once

#include "count/aggregate.h"
#include "history/wire.h"

/* What a cell takes over from those before it. Each frame starts with { .columns }. */
struct cell_coder {
	const struct columns *columns;
	uint64_t id;
	struct count times[MERGE_RULES];
};

struct cell_head {
	uint64_t id;
	int cpu;
	bool active;
};

/* counts has one per column. Those of cpu-wait events are left to wait_cells.h. */
void put_cell(struct bytes *out, struct cell_coder *coder, struct cell_head head,
	      const struct count *counts);
struct cell_head get_cell(struct reader *in, struct cell_coder *coder, struct count *counts);
