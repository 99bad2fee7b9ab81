/* Turns what one CPU has counted into slices of a snapshot. */
#pragma once

#include "counting/task_split.h"

struct drain {
	const struct counter_set *set;
	const struct count_program *program;
	struct task_split *tasks;
	struct counter_history {
		struct reading total; /* at the last read(2) */
		uint32_t errors;      /* BPF's count at the last drain */
	} * history;		      /* per CPU and counter */
	uint64_t *untraced;	      /* per CPU: BPF's count at the last drain */
	uint64_t *hook_ns;	      /* the same of its time in hooks */
	uint64_t *own;		/* per CPU and word: what readings themselves were seen to count */
	struct reading *growth; /* per counter, on the CPU being drained */
};

void drain_init(struct drain *drain, const struct counter_set *set,
		const struct count_program *program, struct task_split *tasks);
void drain_free(struct drain *drain);

/* Empties the list of rows that a swap returned. A NULL snapshot discards them, to make a start. */
void drain_cpu(struct drain *drain, int cpu, uint32_t list, struct snapshot *snapshot);

/* Records that cpu's counts are not whole. */
void drain_note_gap(const struct drain *drain, int cpu, struct snapshot *snapshot);
