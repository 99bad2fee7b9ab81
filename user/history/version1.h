/*
 * Version 1 of the query protocol, which cgperf 0.1.0 speaks. Its columns have fixed fields, and
 * its counts have no doubt. Its clients can only add counts up, so they are not sent the other
 * columns.
 */
#pragma once

#include "history/cells.h"

void version1_put_columns(struct bytes *out, const struct columns *columns);
void version1_get_column(struct reader *in, struct column *column);

/* Appends the frames of an interval's counts, as put_tally() made them, in version 1. */
void version1_convert(struct bytes *out, struct reader frames, const struct columns *columns,
		      int cpu_limit);
struct cell_head version1_get_cell(struct reader *in, const struct columns *columns,
				   struct count *counts);
