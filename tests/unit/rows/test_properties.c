/* Seeded random machines, trees and counts: the sums must agree however they are cut. */
#include <stdio.h>

#include "tally/rollup.h"
#include "unit/rig.h"
#include "unit/unit.h"
#include "unit/warnings.h"

enum { SEEDS = 40, MOST_CGROUPS = 60, SNAPSHOTS = 3 };

struct world {
	struct rig rig;
	unsigned int random;
	uint64_t ids[MOST_CGROUPS + 3];
	size_t owners;
	uint64_t clock; /* all that was scripted */
};

static unsigned int below(struct world *world, unsigned int limit)
{
	return rand_r(&world->random) % limit;
}

static void grow_tree(struct world *world)
{
	size_t count = 1 + below(world, MOST_CGROUPS);

	world->ids[0] = SCRIPT_ROOT;
	for (world->owners = 1; world->owners < count; world->owners++) {
		/* Favouring the newest as a parent gives deep trees as well as wide ones. */
		size_t parent = below(world, 2) ? world->owners - 1 : below(world, world->owners);
		char name[24];

		snprintf(name, sizeof(name), "c%zu", world->owners);
		world->ids[world->owners] =
			script_mkdir(&world->rig.script, world->ids[parent], name);
	}
	world->ids[world->owners++] = CGROUP_ID_IDLE;
	world->ids[world->owners++] = CGROUP_ID_LOST;
}

/* A third of the slices are multiplexed, and some of those never ran. */
static void script_slices(struct world *world)
{
	struct rig *rig = &world->rig;

	for (unsigned int left = below(world, 300); left; left--) {
		uint64_t ns = 1 + below(world, 1000000),
			 owner = world->ids[below(world, world->owners)];
		uint64_t running = below(world, 3) ? ns : ns * below(world, 4) / 4;
		struct reading *readings = script_slice(
			&rig->script, owner, (int)below(world, rig->script.topology.cpu_limit));

		readings[rig_counter(rig, RIG_CLOCK)] = (struct reading){ ns, ns, ns };
		for (int column = RIG_CYCLES; column < RIG_COLUMNS; column++)
			readings[rig_counter(rig, column)] =
				(struct reading){ running * below(world, 4), ns, running };
		world->clock += ns;
	}
}

static void make_world(struct world *world, unsigned int seed, enum place_kind places)
{
	struct script_machine machine;

	*world = (struct world){ .random = seed };
	machine.sockets = 1 + (int)below(world, 3);
	machine.dies = 1 + (int)below(world, 2);
	machine.cores = 1 + (int)below(world, 4);
	machine.threads = 1 + (int)below(world, 2);
	rig_open(&world->rig, machine, places);
	grow_tree(world);
	for (int i = 0; i < SNAPSHOTS; i++) {
		script_slices(world);
		rig_report(&world->rig);
	}
}

static uint64_t sum_over_places(const struct report *report, const char *name, int column)
{
	uint64_t sum = 0;

	vec_each(row, &report->rows)
		if (strcmp(row->name, name) == 0)
			sum += row->figures[column].count;
	return sum;
}

/* A place whose counter never ran has no value, though an estimate for it is in the whole. */
static uint64_t sum_of_cells(const struct tally *tally, uint64_t id, int column)
{
	uint64_t sum = 0;

	cell_each(cell, tally)
		if (cell->key.cgroup->id == id)
			sum += cell->counts[column].value;
	return sum;
}

static void assert_same_totals(const struct world *whole, const struct world *cut)
{
	int cpus = 0;

	vec_each(row, &whole->rig.report.rows) {
		assert_int_equal(row->figures[RIG_CLOCK].count,
				 sum_over_places(&cut->rig.report, row->name, RIG_CLOCK));
		for (int column = 0; column < RIG_COLUMNS; column++)
			assert_int_equal(row->figures[column].self_count,
					 sum_of_cells(cut->rig.tally, row->cgroup->id, column));
	}
	vec_each(row, &cut->rig.report.rows)
		cpus += strcmp(row->name, "/") == 0 ? row->cpus : 0;
	assert_int_equal(cpus, whole->rig.script.topology.cpu_limit);
}

TEST(every_kind_of_place_sums_to_the_same_total)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		struct world whole, cut;
		const struct report *report = &whole.rig.report;

		make_world(&whole, seed, PLACE_ALL);
		assert_int_equal(sum_over_places(report, "/", RIG_CLOCK) +
					 sum_over_places(report, "[idle]", RIG_CLOCK) +
					 sum_over_places(report, "[lost]", RIG_CLOCK),
				 whole.clock);
		for (int kind = PLACE_CPU; kind < PLACE_KINDS; kind++) {
			make_world(&cut, seed, kind);
			assert_same_totals(&whole, &cut);
			rig_close(&cut.rig);
		}
		rig_close(&whole.rig);
	}
}

TEST(merging_cpus_gives_what_counting_by_place_gives)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		enum place_kind kind = seed % PLACE_KINDS;
		struct world direct, by_cpu;
		struct tally *merged;
		struct report report;

		make_world(&direct, seed, kind);
		make_world(&by_cpu, seed, PLACE_CPU);
		merged = tally_new(&by_cpu.rig.plan.columns, kind, &by_cpu.rig.script.topology);
		tally_merge(merged, by_cpu.rig.tally);
		report_build(&report, &by_cpu.rig.request, merged);
		assert_int_equal(report.rows.len, direct.rig.report.rows.len);
		vec_each(row, &report.rows)
			for (int column = 0; column < RIG_COLUMNS; column++)
				assert_int_equal(row->figures[column].count,
						 rig_row(&direct.rig, row->name, row->place->name)
							 ->figures[column]
							 .count);
		report_free(&report);
		tally_free(merged);
		rig_close(&by_cpu.rig);
		rig_close(&direct.rig);
	}
}

static void assert_own_plus_children(const struct rollup *rollup, const struct total *parent)
{
	for (int column = 0; column < RIG_COLUMNS; column++) {
		struct count sum = parent->self ? parent->self[column] : (struct count){ 0 };

		total_each(child, rollup)
			if (child->key.cgroup->parent == parent->key.cgroup &&
			    child->key.place == parent->key.place)
				count_add(&sum, &child->counts[column]);
		assert_memory_equal(&sum, &parent->counts[column], sizeof(sum));
	}
}

static void assert_rows_add_up(const struct report *report)
{
	vec_each(parent, &report->rows) {
		uint64_t sum = parent->figures[RIG_CLOCK].self_count;

		vec_each(child, &report->rows)
			if (child->cgroup->parent == parent->cgroup &&
			    child->place == parent->place)
				sum += child->figures[RIG_CLOCK].count;
		assert_int_equal(sum, parent->figures[RIG_CLOCK].count);
	}
}

TEST(every_parent_is_its_own_count_plus_its_childrens)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		struct world world;
		struct rollup rollup;

		make_world(&world, seed, seed % PLACE_KINDS);
		rollup_build(&rollup, world.rig.tally);
		total_each(total, &rollup)
			assert_own_plus_children(&rollup, total);
		assert_rows_add_up(&world.rig.report);
		rollup_free(&rollup);
		rig_close(&world.rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_place_sums_to_the_same_total),
		cmocka_unit_test(merging_cpus_gives_what_counting_by_place_gives),
		cmocka_unit_test(every_parent_is_its_own_count_plus_its_childrens),
	};
	struct strings warnings;
	int failed;

	warnings_catch(&warnings);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	warnings_end(&warnings);
	return failed;
}
