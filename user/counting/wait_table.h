/* How the rows in which BPF sums waits for a CPU reach a snapshot. */
#pragma once

#include "counting/count_program.h"

/* Empties the list of rows that begins at `list`. A NULL snapshot discards them. */
void wait_table_drain(const struct count_program *program, int cpu, uint32_t list,
		      struct snapshot *snapshot);
