/* Scripted counts through a real plan, the collector and the report. */
#include <math.h>

#include "base/clock.h"
#include "unit/planned.h"
#include "unit/rig.h"
#include "unit/unit.h"

struct counted {
	const char *event; /* NULL ends a list */
	uint64_t value;
};

static const char *const intel_parts[] = { "tma_retiring", "tma_bad_speculation",
					   "tma_frontend_bound", "tma_backend_bound" };

/* CPUs N and N + 4 are one core; cores 0 and 1 are socket 0. */
static void open_rig(struct rig *rig, enum model model, const char *events, const char *metrics,
		     enum place_kind places)
{
	struct planned *p = planned_new(model);

	*rig = (struct rig){ 0 };
	script_init(&rig->script,
		    (struct script_machine){ .sockets = 2, .cores = 2, .threads = 2 });
	planned_groups(p, events, metrics);
	rig->plan = p->plan;
	p->plan = (struct plan){ 0 };
	planned_free(p);
	script_start(&rig->script, &rig->plan, false);
	rig->request = (struct report_request){ .plan = &rig->plan, .feed = rig->script.feed };
	rig->tally = tally_new(&rig->plan.columns, places, &rig->script.topology);
}

/* Every group on that CPU runs for its turn, and counts its share of these totals. */
static void ran(struct rig *rig, uint64_t owner, int cpu, const struct counted *counts)
{
	struct reading *reading = script_slice(&rig->script, owner, cpu);

	vec_each(group, &rig->plan.groups) {
		bool counts_here = cpuset_has(&group->cpus, cpu) &&
				   (group->kind == GROUP_UNCORE) == (owner == CGROUP_ID_UNCORE);

		vec_each(counter, &group->counters) {
			const struct counted *count = counts;

			while (count->event &&
			       strcmp(count->event, rig->plan.columns.at[counter->column].name) !=
				       0)
				count++;
			if (counts_here)
				*reading =
					(struct reading){ count->value * group->coverage, NS_PER_MS,
							  NS_PER_MS * group->coverage };
			reading++;
		}
	}
}

/* The parts fall a little short of slots, as the hardware's do. */
static void ran_intel(struct rig *rig, uint64_t owner, int cpu, uint64_t retiring, uint64_t bad,
		      uint64_t frontend, uint64_t backend)
{
	ran(rig, owner, cpu,
	    (struct counted[]){ { "slots", retiring + bad + frontend + backend + 9 },
				{ "topdown-retiring", retiring },
				{ "topdown-bad-spec", bad },
				{ "topdown-fe-bound", frontend },
				{ "topdown-be-bound", backend },
				{ "topdown-mem-bound", backend / 4 },
				{ 0 } });
}

static void assert_figure(struct rig *rig, const char *row, const char *place, const char *heading,
			  double right)
{
	double value = rig_figure(rig, row, place, heading)->value;

	if (isnan(right) ? !isnan(value) : !(fabs(value - right) < 1e-6))
		fail_msg("%s of %s in %s is %g, not %g", heading, row, place, value, right);
}

static void assert_parts(struct rig *rig, const char *row, const char *place, bool prefix,
			 const double right[4])
{
	for (int i = 0; i < 4; i++)
		assert_figure(rig, row, place, intel_parts[i] + (prefix ? 0 : strlen("tma_")),
			      right[i]);
}

static void script_two_cgroups(struct rig *rig, enum place_kind places)
{
	uint64_t web, db;

	open_rig(rig, MODEL_SAPPHIRE, NULL, "TopdownL1,TopdownL2", places);
	web = script_mkdir(&rig->script, SCRIPT_ROOT, "web");
	db = script_mkdir(&rig->script, SCRIPT_ROOT, "db");
	ran_intel(rig, web, 0, 800, 100, 60, 40);
	ran_intel(rig, db, 4, 200, 300, 100, 2400);
	ran_intel(rig, web, 1, 200, 100, 540, 160);
	ran_intel(rig, db, 2, 300, 500, 1000, 3200);
	rig_report(rig);

	vec_each(row, &rig->report.rows) {
		double sum = 0;

		for (int i = 0; i < 4; i++)
			sum += rig_figure(rig, row->name, row->place->name, intel_parts[i])->value;
		assert_true(isnan(sum) || fabs(sum - 100) < 1e-9);
	}
}

TEST(topdown_per_cgroup)
{
	struct rig rig;

	script_two_cgroups(&rig, PLACE_ALL);
	assert_parts(&rig, "/web", "all", true, (double[]){ 50, 10, 30, 10 });
	assert_parts(&rig, "/db", "all", true, (double[]){ 6.25, 10, 13.75, 70 });
	assert_parts(&rig, "/", "all", true, (double[]){ 15, 10, 17, 58 });
	assert_figure(&rig, "/db", "all", "tma_memory_bound", 17.5);
	assert_figure(&rig, "/db", "all", "tma_core_bound", 52.5);
	assert_true(rig_figure(&rig, "/db", "all", "tma_backend_bound")->over_threshold);
	assert_false(rig_figure(&rig, "/web", "all", "tma_backend_bound")->over_threshold);
	rig_close(&rig);
}

TEST(topdown_per_core)
{
	struct rig rig;

	script_two_cgroups(&rig, PLACE_CORE);
	assert_parts(&rig, "/", "S0-D0-C0", true, (double[]){ 25, 10, 4, 61 });
	assert_parts(&rig, "/web", "S0-D0-C0", true, (double[]){ 80, 10, 6, 4 });
	assert_parts(&rig, "/", "S0-D0-C1", true, (double[]){ 20, 10, 54, 16 });
	assert_parts(&rig, "/", "S1-D0-C0", true, (double[]){ 6, 10, 20, 64 });
	rig_close(&rig);
}

TEST(topdown_per_socket)
{
	struct rig rig;

	script_two_cgroups(&rig, PLACE_SOCKET);
	assert_parts(&rig, "/", "S0", true, (double[]){ 24, 10, 14, 52 });
	assert_parts(&rig, "/web", "S0", true, (double[]){ 50, 10, 30, 10 });
	assert_parts(&rig, "/db", "S1", true, (double[]){ 6, 10, 20, 64 });
	rig_close(&rig);
}

TEST(topdown_before_ice_lake)
{
	struct rig rig;

	open_rig(&rig, MODEL_SKYLAKE, NULL, "TopdownL1", PLACE_ALL);
	ran(&rig, SCRIPT_ROOT, 0,
	    (struct counted[]){ { "topdown-total-slots", 1000 },
				{ "topdown-slots-retired", 2000 },
				{ "topdown-slots-issued", 2200 },
				{ "topdown-recovery-bubbles", 50 },
				{ "topdown-fetch-bubbles", 600 },
				{ 0 } });
	rig_report(&rig);
	assert_parts(&rig, "/", "all", true, (double[]){ 50, 10, 15, 25 });
	rig_close(&rig);
}

/* With two events more than fit, so that the groups take turns. */
TEST(topdown_on_zen4)
{
	struct rig rig;

	open_rig(&rig, MODEL_ZEN4, "branches,branch-misses", "TopdownL1", PLACE_ALL);
	ran(&rig, SCRIPT_ROOT, 0,
	    (struct counted[]){ { "cycles", 1000 },
				{ "ex_ret_ops", 1800 },
				{ "de_src_op_disp.all", 2100 },
				{ "de_no_dispatch_per_slot.no_ops_from_frontend", 900 },
				{ "de_no_dispatch_per_slot.backend_stalls", 2400 },
				{ "de_no_dispatch_per_slot.smt_contention", 600 },
				{ 0 } });
	rig_report(&rig);
	assert_parts(&rig, "/", "all", false, (double[]){ 30, 5, 15, 40 });
	assert_figure(&rig, "/", "all", "smt_contention", 10);
	assert_int_equal(rig_figure(&rig, "/", "all", "retiring")->status, STATUS_SCALED);
	rig_close(&rig);
}

TEST(topdown_on_neoverse)
{
	struct rig rig;

	open_rig(&rig, MODEL_NEOVERSE, NULL, "TopdownL1", PLACE_ALL);
	ran(&rig, SCRIPT_ROOT, 0,
	    (struct counted[]){ { "cycles", 1000 },
				{ "op_retired", 3000 },
				{ "op_spec", 4000 },
				{ "stall_slot", 4800 },
				{ "stall_slot_frontend", 1200 },
				{ "stall_slot_backend", 3600 },
				{ 0 } });
	rig_report(&rig);
	assert_parts(&rig, "/", "all", false, (double[]){ 30, 10, 15, 45 });
	rig_close(&rig);
}

TEST(a_load_on_an_efficiency_core_is_counted)
{
	struct rig rig;
	uint64_t small, both;

	open_rig(&rig, MODEL_HYBRID, "cycles,instructions", "TopdownL1", PLACE_ALL);
	small = script_mkdir(&rig.script, SCRIPT_ROOT, "small");
	both = script_mkdir(&rig.script, SCRIPT_ROOT, "both");
	ran(&rig, small, 5,
	    (struct counted[]){ { "cycles", 1000 }, { "instructions", 500 }, { 0 } });
	ran(&rig, both, 0,
	    (struct counted[]){ { "cycles", 1000 }, { "instructions", 3000 }, { 0 } });
	ran(&rig, both, 6,
	    (struct counted[]){ { "cycles", 3000 }, { "instructions", 3000 }, { 0 } });
	ran_intel(&rig, both, 1, 400, 100, 50, 50);
	ran_intel(&rig, both, 7, 100, 0, 50, 250);
	rig_report(&rig);
	assert_figure(&rig, "/small", "all", "cycles", 1000);
	assert_int_equal(rig_figure(&rig, "/small", "all", "cycles")->status, STATUS_OK);
	assert_figure(&rig, "/small", "all", "ipc", 0.5);
	assert_figure(&rig, "/both", "all", "ipc", 1.5);
	assert_parts(&rig, "/both", "all", true, (double[]){ 50, 10, 10, 30 });
	rig_close(&rig);
}

TEST(uncore_counts_belong_to_a_socket_and_to_no_cgroup)
{
	static const char dclk[] = "uncore_imc_free_running_0/dclk/";
	struct rig rig;

	open_rig(&rig, MODEL_SAPPHIRE, "cycles,uncore_imc_free_running_0/dclk/", NULL,
		 PLACE_SOCKET);
	ran(&rig, SCRIPT_ROOT, 0, (struct counted[]){ { "cycles", 7 }, { 0 } });
	ran(&rig, CGROUP_ID_UNCORE, 0, (struct counted[]){ { dclk, 100 }, { 0 } });
	ran(&rig, CGROUP_ID_UNCORE, 2, (struct counted[]){ { dclk, 300 }, { 0 } });
	rig_report(&rig);
	assert_figure(&rig, "[uncore]", "S0", dclk, 100);
	assert_figure(&rig, "[uncore]", "S1", dclk, 300);
	assert_figure(&rig, "/", "S0", dclk, NAN);
	rig_close(&rig);
}

TEST(under_sub_numa_clustering_a_sockets_uncore_count_is_not_one_nodes)
{
	static const char dclk[] = "uncore_imc_free_running_0/dclk/";
	struct rig rig;

	open_rig(&rig, MODEL_SAPPHIRE, "cycles,uncore_imc_free_running_0/dclk/", NULL, PLACE_NODE);
	/* Socket 0 has the nodes 0 and 2; socket 1 is node 1. */
	rig.script.topology.cpus[1].node = rig.script.topology.cpus[5].node = 2;
	ran(&rig, CGROUP_ID_UNCORE, 0, (struct counted[]){ { dclk, 100 }, { 0 } });
	ran(&rig, CGROUP_ID_UNCORE, 2, (struct counted[]){ { dclk, 300 }, { 0 } });
	rig_report(&rig);
	assert_figure(&rig, "[uncore]", "S0", dclk, 100);
	assert_figure(&rig, "[uncore]", "N1", dclk, 300);
	rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(topdown_per_cgroup),
		cmocka_unit_test(topdown_per_core),
		cmocka_unit_test(topdown_per_socket),
		cmocka_unit_test(topdown_before_ice_lake),
		cmocka_unit_test(topdown_on_zen4),
		cmocka_unit_test(topdown_on_neoverse),
		cmocka_unit_test(a_load_on_an_efficiency_core_is_counted),
		cmocka_unit_test(uncore_counts_belong_to_a_socket_and_to_no_cgroup),
		cmocka_unit_test(under_sub_numa_clustering_a_sockets_uncore_count_is_not_one_nodes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
