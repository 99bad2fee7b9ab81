#include "tally/plausible.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

#define EVIDENCE_NS (200 * NS_PER_MS)

/* Per nanosecond of a busy CPU, with a wide margin on both sides. */
#define FEWEST 0.001
#define MOST_CYCLES 12.0
#define MOST_INSTRUCTIONS 120.0

/* By name, with or without a PMU. With a modifier such as :u, 0 may be true. */
static bool is_never_zero(const char *name)
{
	static const char pattern[] =
		"?(@(cpu|armv)*/"
		")@(?(cpu-|ref-|bus-)cycles|instructions|branches|branch-@(instructions|loads|"
		"misses)|"
		"@(L1-dcache|L1-icache|dTLB)-loads|slots|topdown-@(total-slots|slots-issued|slots-"
		"retired)|"
		/* Intel */
		"cpu_clk_unhalted.@(thread|core|thread_p|core_p|ref_tsc|ref_xclk)|inst_retired.any?"
		"(_p)|topdown.slots?(_p)|"
		"uops_@(issued.any|retired.slots|retired.retire_slots|executed.thread)|"
		"br_inst_retired.all_branches|mem_inst_retired.all_@(loads|stores)|"
		/* AMD */
		"ls_not_halted_cyc|ex_ret_@(instr|ops|brn)|de_src_op_disp.all|"
		"de_no_dispatch_per_slot.no_ops_from_frontend|"
		/* Arm */
		"cpu_cycles|inst_@(retired|spec)|op_@(retired|spec)|br_retired|l1[di]_cache|"
		"stall_slot?(_frontend|_backend))?(/)";

	return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

void plausibility_check(struct plausibility *state, const struct column *column)
{
	uint64_t ns = state->busy.enabled - state->busy.uncounted, value = state->busy.value;
	double most = column->role == ROLE_CYCLES ? MOST_CYCLES : MOST_INSTRUCTIONS;

	if (state->warned || state->busy.running < EVIDENCE_NS)
		return;
	state->busy = (struct count){ 0 };
	if (column->role != ROLE_CYCLES && column->role != ROLE_INSTRUCTIONS) {
		state->warned = !value && is_never_zero(column->name);
		if (state->warned)
			log_warn("%s is implausible: 0 in %.2f s of CPU time; a hypervisor may be "
				 "filtering "
				 "it, so do not trust it, or the metrics that use it",
				 column->name, (double)ns / NS_PER_SEC);
		return;
	}
	if ((double)value >= FEWEST * (double)ns && (double)value <= most * (double)ns)
		return;
	state->warned = true;
	log_warn("%s is implausible: %" PRIu64 " in %.2f s of CPU time; do not trust this PMU, "
		 "or metrics such as ipc",
		 column->name, value, (double)ns / NS_PER_SEC);
}
