/* Reads a CPU's counters, and adds their growth to a row. */
#pragma once

#include "count_sample.bpf.h"

/*
 * Adds to the row all that was counted since the last call on this CPU. `ticks` is 0 except at a
 * switch, whose hook goes on to choose_whether_to_read().
 */
static __always_inline void read_counters(struct cpu_state *state, __u32 cpu, struct row_head *row,
					  __u32 ticks)
{
	if (layout.needs_clock) {
		__u64 now = bpf_ktime_get_ns();

		row->ns += now - state->last_ns;
		state->last_ns = now;
	}
	row->switches += state->switches;
	state->switches = 0;
	if (has_budget()) {
		end_slice(state, cpu, row, state->last_ns);
		if (!ticks)
			begin_read_slice(cpu, 1);
	}
	read_plain(state, cpu, row, layout.direct, layout.direct + layout.exact_plain, ticks, 1);
	if (!has_budget())
		read_leaders(state, cpu, row, 1);
	read_direct(state, row, 0, layout.exact_direct, ticks, 1);
}

/* Gives the owner all that was counted since it got the CPU, or since the last flush. */
static __always_inline struct row_head *credit(struct cpu_state *state, __u32 cpu, __u32 ticks)
{
	struct row_head *row = find_row(state, cpu, row_owner(state));

	if (row)
		read_counters(state, cpu, row, ticks);
	return row;
}
