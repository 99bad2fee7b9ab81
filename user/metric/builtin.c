#include "metric/builtin.h"

#define METRIC(metric, text, unit, group, about, ...)                                         \
	{                                                                                     \
		.name = (metric), .formula = (text), .scale_unit = (unit), .groups = (group), \
		.description = (about), .origin = METRIC_BUILT_IN, __VA_ARGS__                \
	}
#define MPKI(name, event, group, what) \
	METRIC(name, "1000 * " event " / instructions", NULL, group, what " per 1,000 instructions")
#define SHARE_OF_TIME(name, event, about) \
	METRIC(name, event " / 1e9 / duration_time", "100%", "Contention", about)

static const struct metric_definition general[] = {
	METRIC("cpus", "cpu\\-clock / 1e9 / duration_time", NULL, "Basic",
	       "CPUs used: CPU time over elapsed time"),
	METRIC("ipc", "instructions / cycles", NULL, "Basic", "Instructions per cycle"),
	METRIC("cpi", "cycles / instructions", NULL, "Basic", "Cycles per instruction"),
	METRIC("ghz", "cycles / cpu\\-clock", "1GHz", "Basic", "Clock rate while running"),
	METRIC("cache_miss_rate", "cache\\-misses / cache\\-references", "100%", "Misses",
	       "Cache references that missed, at the level that the kernel picks for this CPU"),
	MPKI("cache_mpki", "cache\\-misses", "Misses", "cache-misses"),
	MPKI("l1d_mpki", "L1\\-dcache\\-load\\-misses", "Misses", "Level 1 data cache load misses"),
	MPKI("l1i_mpki", "L1\\-icache\\-load\\-misses", "Misses",
	     "Level 1 instruction cache misses"),
	MPKI("llc_mpki", "LLC\\-load\\-misses", "Misses", "Last-level cache load misses"),
	MPKI("dtlb_mpki", "dTLB\\-load\\-misses", "Misses", "Data TLB load misses"),
	MPKI("itlb_mpki", "iTLB\\-load\\-misses", "Misses", "Instruction TLB misses"),
	MPKI("branch_mpki", "branch\\-misses", "Misses", "Mispredicted branches"),
	METRIC("branch_miss_rate", "branch\\-misses / branches", "100%", "Misses;Default",
	       "Branches that were mispredicted"),
	SHARE_OF_TIME("throttled", "throttled\\-time",
		      "Time held back by a CPU quota, summed over CPUs, against elapsed time"),
	/* What 0.2.0 recorded has neither the allowance nor the working set. */
	METRIC("cpu_limit_used",
	       "cpu\\-clock / cpu\\-allowance if has_event(cpu\\-allowance) else "
	       "cpu\\-clock / 1e9 / duration_time / cpu\\-limit",
	       "100%", "Limits",
	       "CPU time, against what the lowest quota of the cgroup and its ancestors allowed"),
	METRIC("memory_limit_used",
	       "(memory\\-working\\-set if has_event(memory\\-working\\-set) else memory\\-usage) "
	       "/ "
	       "memory\\-limit",
	       "100%", "Limits",
	       "The working set, against the lowest limit of the cgroup and its ancestors"),
	SHARE_OF_TIME("cpu_pressure", "cpu\\-pressure", "Time in which some task waited for a CPU"),
	SHARE_OF_TIME("memory_pressure", "memory\\-pressure",
		      "Time in which some task waited for memory"),
	SHARE_OF_TIME("io_pressure", "io\\-pressure", "Time in which some task waited for I/O"),
	{ 0 },
};

/* What perf stat shows by default, under the names that it has for them. */
#define PER_CPU_SECOND(name, event, unit, what)                        \
	METRIC(name, "1e9 * " event " / cpu\\-clock", unit, "Default", \
	       what " per second of CPU time")
#define STALLED(name, end, limit)                                               \
	METRIC(name, "stalled\\-cycles\\-" end "end / cycles", NULL, "Default", \
	       "The share of cycles in which the " end " end stalled",          \
	       .threshold = name " > " #limit)
#define MISS_RATE(name, misses, accesses, group, what)                          \
	METRIC(name, misses " / " accesses, "100%", group, what " that missed", \
	       .threshold = name " > 0.05")
#define LOAD_MISS_RATE(name, cache, group, what) \
	MISS_RATE(name, cache "\\-load\\-misses", cache "\\-loads", group, "Loads from the " what)

static const struct metric_definition perf_defaults[] = {
	METRIC("CPUs_utilized", "cpus", "1CPUs", "Default", "The same as cpus"),
	PER_CPU_SECOND("cs_per_second", "context\\-switches", "1cs/sec", "Context switches"),
	PER_CPU_SECOND("migrations_per_second", "cpu\\-migrations", "1migrations/sec",
		       "Migrations"),
	PER_CPU_SECOND("page_faults_per_second", "page\\-faults", "1faults/sec", "Page faults"),
	METRIC("insn_per_cycle", "ipc", "1instructions", "Default", "The same as ipc",
	       .threshold = "insn_per_cycle < 1"),
	METRIC("stalled_cycles_per_instruction",
	       "max(stalled\\-cycles\\-frontend, stalled\\-cycles\\-backend) / instructions", NULL,
	       "Default",
	       "Stalls of the front or the back end, whichever has more, per instruction"),
	STALLED("frontend_cycles_idle", "front", 0.1),
	STALLED("backend_cycles_idle", "back", 0.2),
	METRIC("cycles_frequency", "ghz", "1GHz", "Default", "The same as ghz"),
	PER_CPU_SECOND("branch_frequency", "branches", "1e-6M/sec", "Millions of branches"),
	LOAD_MISS_RATE("l1d_miss_rate", "L1\\-dcache", "Default2", "level 1 data cache"),
	LOAD_MISS_RATE("llc_miss_rate", "LLC", "Default2", "last-level cache"),
	LOAD_MISS_RATE("l1i_miss_rate", "L1\\-icache", "Default3", "level 1 instruction cache"),
	LOAD_MISS_RATE("dtlb_miss_rate", "dTLB", "Default3", "data TLB"),
	LOAD_MISS_RATE("itlb_miss_rate", "iTLB", "Default3", "instruction TLB"),
	MISS_RATE("l1_prefetch_miss_rate", "L1\\-dcache\\-prefetch\\-misses",
		  "L1\\-dcache\\-prefetches", "Default4", "Prefetches into the level 1 data cache"),
	{ 0 },
};

#define PART(name, formula, level, limit, about, ...)                             \
	METRIC(name, formula, "100%", "TopdownL" #level, "Pipeline slots " about, \
	       .threshold = name " > " #limit, __VA_ARGS__)
#define LEVEL1(prefix, retiring, bad_speculation, frontend, backend)       \
	PART(prefix "retiring", retiring, 1, 0.7, "that did useful work"), \
		PART(prefix "bad_speculation", bad_speculation, 1, 0.15,   \
		     "lost to work that was undone"),                      \
		PART(prefix "frontend_bound", frontend, 1, 0.15,           \
		     "that fetch and decode left empty"),                  \
		PART(prefix "backend_bound", backend, 1, 0.2,              \
		     "that waited for data or execution units")

/* Each member is rounded to 1/255 of the slots, so their sum is a truer whole than `slots` is. */
#define INTEL_SHARE(part)                                                                   \
	"(" part ") / (topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + " \
	"topdown\\-be\\-bound)"

static const struct metric_definition intel[] = {
	LEVEL1("tma_", INTEL_SHARE("topdown\\-retiring"), INTEL_SHARE("topdown\\-bad\\-spec"),
	       INTEL_SHARE("topdown\\-fe\\-bound"), INTEL_SHARE("topdown\\-be\\-bound")),
	{ 0 },
};

#define INTEL_PART(name, part, limit, about) \
	PART(name, INTEL_SHARE(part), 2, limit, about, .pmu = "cpu_core")
#define INTEL_REST(name, whole, part, limit, about) \
	INTEL_PART(name, "max(" whole " - " part ", 0)", limit, about)

static const struct metric_definition intel_level2[] = {
	INTEL_PART("tma_heavy_operations", "topdown\\-heavy\\-ops", 0.1,
		   "that retired instructions of several operations"),
	INTEL_REST("tma_light_operations", "topdown\\-retiring", "topdown\\-heavy\\-ops", 0.6,
		   "that retired instructions of one operation"),
	INTEL_PART("tma_branch_mispredicts", "topdown\\-br\\-mispredict", 0.1,
		   "lost to mispredicted branches"),
	INTEL_REST("tma_machine_clears", "topdown\\-bad\\-spec", "topdown\\-br\\-mispredict", 0.1,
		   "lost to other flushes of the pipeline"),
	INTEL_PART("tma_fetch_latency", "topdown\\-fetch\\-lat", 0.1,
		   "in cycles when the front end delivered nothing"),
	INTEL_REST("tma_fetch_bandwidth", "topdown\\-fe\\-bound", "topdown\\-fetch\\-lat", 0.2,
		   "in cycles when the front end delivered too little"),
	INTEL_PART("tma_memory_bound", "topdown\\-mem\\-bound", 0.2,
		   "that waited for loads and stores"),
	INTEL_REST("tma_core_bound", "topdown\\-be\\-bound", "topdown\\-mem\\-bound", 0.1,
		   "that waited for execution units"),
	{ 0 },
};

/*
 * Before Ice Lake the kernel names ordinary events, with scales that turn them into slots. With SMT
 * its total and its recovery bubbles are half of the whole core's, which is right only for the sum
 * of both threads. One thread has four slots a cycle while it runs alone, and otherwise two.
 */
#define EARLY_ALONE                                                            \
	"cpu@event=0x3c,umask=0x2,name=cpu_clk_unhalted.one_thread_active@ / " \
	"cpu@event=0x3c,umask=0x1,name=cpu_clk_unhalted.ref_xclk@"
#define EARLY_SHARE(part)                                                   \
	"(" part ") / (2 * cycles * (1 + " EARLY_ALONE ") if #smt_on else " \
	"topdown\\-total\\-slots)"
/* The code differs between models, so it is the kernel's, which has a scale of 2 with SMT. */
#define EARLY_OWN_RECOVERY \
	"cpu@topdown\\-recovery\\-bubbles,any=0,name=thread\\-recovery\\-bubbles@"
#define EARLY_RECOVERY                                             \
	"((" EARLY_OWN_RECOVERY " / 2 / cycles if #smt_on else "   \
	"topdown\\-recovery\\-bubbles / topdown\\-total\\-slots) " \
	"if has_event(topdown\\-recovery\\-bubbles) else 0)"

static const struct metric_definition intel_early[] = {
	LEVEL1("tma_", EARLY_SHARE("topdown\\-slots\\-retired"),
	       EARLY_SHARE(
		       "topdown\\-slots\\-issued - topdown\\-slots\\-retired") " + " EARLY_RECOVERY,
	       EARLY_SHARE("topdown\\-fetch\\-bubbles"),
	       "1 - tma_retiring - tma_bad_speculation - tma_frontend_bound"),
	{ 0 },
};

#define AMD_SHARE(part) "(" part ") / (#slots * cycles)"
#define AMD_RETIRED "cpu@event=0xc1,name=ex_ret_ops@"
#define AMD_IDLE(umask, why) \
	"cpu@event=0x1a0,umask=" #umask ",name=de_no_dispatch_per_slot." why "@"

static const struct metric_definition amd[] = {
	LEVEL1("", AMD_SHARE(AMD_RETIRED),
	       AMD_SHARE("cpu@event=0xaa,umask=0x7,name=de_src_op_disp.all@ - " AMD_RETIRED),
	       AMD_SHARE(AMD_IDLE(0x1, "no_ops_from_frontend")),
	       AMD_SHARE(AMD_IDLE(0x1e, "backend_stalls"))),
	PART("smt_contention", AMD_SHARE(AMD_IDLE(0x60, "smt_contention")), 1, 0.3,
	     "that went to the core's other thread"),
	{ 0 },
};

/* Neoverse N2 before r0p3 counts one front-end stall too many in every cycle. */
#define ARM_EXCESS "(cycles if strcmp_cpuid_str(0x410fd490) > strcmp_cpuid_str(0x410fd493) else 0)"
#define ARM_ISSUED "(1 - (stall_slot - " ARM_EXCESS ") / (#slots * cycles))"

static const struct metric_definition arm[] = {
	LEVEL1("", "op_retired / op_spec * " ARM_ISSUED, "(1 - op_retired / op_spec) * " ARM_ISSUED,
	       "(stall_slot_frontend - " ARM_EXCESS ") / (#slots * cycles)",
	       "stall_slot_backend / (#slots * cycles)"),
	{ 0 },
};

static bool core_names(const struct pmus *pmus, const char *event)
{
	for (size_t i = 0; i < pmus->core_count; i++)
		if (pmu_find_alias(&pmus->at[i], event))
			return true;
	return false;
}

const struct metric_definition *builtin_general(void)
{
	return general;
}

const struct metric_definition *builtin_perf_defaults(void)
{
	return perf_defaults;
}

const struct metric_definition *builtin_topdown_level1(const struct cpuid *id,
						       const struct pmus *pmus)
{
	if (core_names(pmus, "topdown-retiring"))
		return intel;
	if (core_names(pmus, "topdown-total-slots"))
		return intel_early;
	if (id->vendor == CPU_ARM)
		return arm;
	return builtin_pipeline_width(id) ? amd : intel;
}

const struct metric_definition *builtin_topdown_level2(const struct pmus *pmus)
{
	static const struct metric_definition none[] = { { 0 } };

	return core_names(pmus, "topdown-heavy-ops") ? intel_level2 : none;
}

int builtin_pipeline_width(const struct cpuid *id)
{
	bool zen4 = id->family == 0x19 && ((id->model >= 0x10 && id->model < 0x20) ||
					   (id->model >= 0x60 && id->model < 0xb0));

	if (id->vendor != CPU_AMD)
		return cpuid_arm_slots(id);
	return id->family > 0x19 ? 8 : zen4 ? 6 : 0;
}
