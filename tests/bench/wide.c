/*
 * One interval on a machine that we do not have: 512 CPUs and 10,000 cgroups. The scripted source
 * makes the readings up, and all that follows it is what `cgperf stat` runs. Prints a table.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "counting/count_program.h"
#include "render/stat.h"
#include "unit/script.h"

enum { CPUS = 512, CGROUPS = 10000, ROUNDS = 5 };
enum { WORDS = 2 }; /* the hook itself counts time and switches */

static const struct load {
	const char *name;
	int active, cpus_each;
	enum place_kind places;
} loads[] = {
	{ "100 ran, on 4 CPUs each", 100, 4, PLACE_ALL },
	{ "100 ran, on every CPU", 100, CPUS, PLACE_ALL },
	{ "all ran, on 4 CPUs each", CGROUPS, 4, PLACE_ALL },
	{ "all ran, on 32 CPUs each", CGROUPS, 32, PLACE_ALL },
	{ "all ran, on 4 CPUs each, --per-socket", CGROUPS, 4, PLACE_SOCKET },
	{ "all ran, on 4 CPUs each, -A", CGROUPS, 4, PLACE_CPU },
};

struct machine {
	struct script script;
	struct plan plan;
	uint64_t leaves[CGROUPS];
};

static void build(struct machine *machine)
{
	struct script *script = &machine->script;
	struct plan_request request = { 0 };
	uint64_t parent = 0;
	struct error error;
	char name[32];

	script_init(script,
		    (struct script_machine){ .sockets = 2, .cores = CPUS / 4, .threads = 2 });
	strings_add(&request.events, "cpu-clock,context-switches,cpu-migrations,page-faults");
	if (plan_build(&machine->plan, &request,
		       &(struct plan_target){ .paths = &HOST_PATHS_DEFAULT,
					      .topology = &script->topology },
		       &error))
		errx(1, "%s", error.text);
	plan_request_free(&request);
	script_start(script, &machine->plan, false);
	for (int leaf = 0; leaf < CGROUPS; leaf++) {
		snprintf(name, sizeof(name), "group%d", leaf);
		if (leaf % 100 == 0)
			parent = script_mkdir(script, SCRIPT_ROOT, name);
		machine->leaves[leaf] = script_mkdir(script, parent, name);
	}
}

/* CPU by CPU, as the kernel's source has them. */
static void run(struct machine *machine, const struct load *load)
{
	for (int cpu = 0; cpu < CPUS; cpu++) {
		for (int slice = cpu; slice < load->active * load->cpus_each; slice += CPUS) {
			int leaf = slice / load->cpus_each * (CGROUPS / load->active);

			script_ran(&machine->script, machine->leaves[leaf], cpu, NS_PER_MS,
				   (uint64_t[]){ NS_PER_MS, 100, 10, 1000 + leaf });
		}
	}
}

/* Keeps the least time that a stage has taken, and starts the next. */
static void lap(double *best_ms, uint64_t *since)
{
	uint64_t now = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	*best_ms = fmin(*best_ms, (double)(now - *since) / NS_PER_MS);
	*since = now;
}

/* Runs in a process of its own, which has its own peak of memory and frees nothing. */
static _Noreturn void measure(const struct load *load)
{
	struct machine machine = { 0 };
	struct report_request request = { .plan = &machine.plan };
	double adding = INFINITY, reporting = INFINITY, printing = INFINITY;
	struct output output;
	struct rusage usage;
	struct tally *tally;
	struct error error;
	size_t rows = 0;

	build(&machine);
	request.feed = machine.script.feed;
	request.origin_ns = machine.script.now_ns;
	if (output_open(&output, "/dev/null", NULL, &error))
		errx(1, "%s", error.text);
	tally = tally_new(request.feed->columns, load->places, &machine.script.topology);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t since = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
		struct report report;

		tally_clear(tally);
		run(&machine, load);
		script_read(&machine.script, NS_PER_SEC, tally);
		lap(&adding, &since);
		report_build(&report, &request, tally);
		lap(&reporting, &since);
		render_perf_csv(&output, &report, &(struct stat_style){ .separator = "," });
		rows = report.rows.len;
		report_free(&report);
		lap(&printing, &since);
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("%-38s %7zu %8.1f %11.1f %10.1f %14.1f\n", load->name, rows, adding, reporting,
	       printing, usage.ru_maxrss / 1024.0);
	exit(0);
}

int main(void)
{
	int status;

	printf("%d CPUs and %d cgroups, made up; one interval\n", CPUS, CGROUPS);
	printf("%-38s %7s %8s %11s %10s %14s\n", "", "rows", "add, ms", "report, ms", "print, ms",
	       "peak RSS, MiB");
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		fflush(stdout);
		if (!fork())
			measure(&loads[i]);
		if (wait(&status) < 0 || status)
			return 1;
	}
	printf("The counts' BPF maps would take %.1f MiB more.\n\n",
	       (double)count_program_map_bytes(WORDS, CPUS, CGROUPS) / (1 << 20));
	return 0;
}
