/* The maps in which BPF measures waits for a CPU, and how their rows reach a snapshot. */
#pragma once

#include "kernel/count_program.h"

/* Sizes the maps of a program that is open and not yet loaded. They stay tiny unless `wanted`. */
void wait_table_prepare(struct count_program *program, size_t cpus, bool wanted);

/* Empties the list of rows that begins at `list`. A NULL snapshot discards them. */
void wait_table_drain(const struct count_program *program, int cpu, uint32_t list,
		      struct snapshot *snapshot);
