/* Eight CPUs in two sockets and two nodes, with SMT or with dies. perf is the judge of names. */
#include "vm/guest.h"

enum { CPUS = 8, PAGES = 200 };

struct places {
	const char *name[CPUS];
	int count;
};

/* In order, from the first field of each of perf's lines. QEMU numbers a place's CPUs in a row. */
static struct places ask_perf(struct live *t, const char *option)
{
	struct run *perf = run_ok(t, "perf stat -x, -a %s -e faults true", option);
	struct places places = { 0 };
	char *rest;

	for (char *line = strtok_r(perf->err, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		assert_in_range(places.count, 0, CPUS - 1);
		places.name[places.count++] = strsep(&line, ",");
	}
	assert_in_range(places.count, 2, CPUS);
	return places;
}

/* CPU n takes PAGES * (n + 1) faults, so no two places of a kind have the same sum. */
static void check_place(struct live *t, const json_t *rows, const char *name, int first, int cpus)
{
	json_t *row = row_at(rows, t->tree, name);
	int pages = 0;

	for (int cpu = first; cpu < first + cpus; cpu++) {
		json_t *own = row_at(rows, text(t, "%s/%d", t->tree, cpu), name);

		assert_faults(value_of(own, "faults"), PAGES * (cpu + 1), 1);
		pages += PAGES * (cpu + 1);
	}
	assert_faults(value_of(row, "faults"), pages, cpus);
	assert_int_equal(json_integer_value(json_object_get(row, "cpus")), cpus);
	assert_near(number_of(metric_of(row, "per_cpu_second")),
		    1e9 * value_of(row, "faults") / value_of(row, "cpu-clock"), 1);
}

LIVE_TEST(pinned_work_shows_in_its_place)
{
	static const char *const options[] = { "-A", "--per-core", "--per-die", "--per-socket",
					       "--per-node" };
	struct run *stats[ARRAY_SIZE(options)];

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		stats[i] = stat_start(t, "%s -e faults,cpu-clock --metric '%s'", options[i],
				      "per_cpu_second=1e9 * faults / cpu\\-clock");
	for (int cpu = 0; cpu < CPUS; cpu++)
		run_ok(t, "cgload on %d faults %s %d", cpu, make_cgroup(t, "%d", cpu),
		       PAGES * (cpu + 1));
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		stat_stop(stats[i]);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		struct places places = ask_perf(t, options[i]);
		int cpus = CPUS / places.count;

		for (int n = 0; n < places.count; n++)
			check_place(t, stats[i]->rows, places.name[n], n * cpus, cpus);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { live_test(pinned_work_shows_in_its_place) };

	return guest_main(tests);
}
