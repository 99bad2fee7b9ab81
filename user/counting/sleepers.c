#include "counting/sleepers.h"

#include <sched.h>

#include "base/clock.h"
#include "counting/libbpf_setup.h"
#include "sleep_keys.h"

#include "count.skel.h"

/* A search takes this small a share of the time, however many tasks there are. */
enum { SEARCH_ONE_IN = 200 };

static void search(struct count_bpf *bpf, uint64_t *next_search_ns)
{
	uint64_t began = now_ns();

	if (!bpf->bss->sleeps_missed || began < *next_search_ns)
		return;
	bpf->bss->sleeps_missed = 0;
	if (libbpf_iterate(bpf->links.cgperf_enlist))
		bpf->bss->sleeps_missed = 1;
	*next_search_ns = began + (now_ns() - began) * SEARCH_ONE_IN;
}

static int visit(const struct count_program *program, int cpu, bool is_first)
{
	return count_program_run(program->bpf->progs.cgperf_sleepers, cpu, is_first);
}

void sleepers_charge(const struct count_program *program, const struct cpuset *counted,
		     uint64_t *next_search_ns)
{
	bool is_first = true;
	int more = 1;

	if (!(program->reasons & REASONS_BLOCKED))
		return;
	/* On its own CPU a batch needs no interrupt. */
	for (int other = cpuset_next(counted, 0); more && other >= 0;) {
		int own = sched_getcpu();

		more = visit(program, own >= 0 && cpuset_has(counted, own) ? own : other, is_first);
		if (more < 0)
			other = cpuset_next(counted, other + 1);
		else if (more != FLUSH_AGAIN)
			is_first = false;
	}
	search(program->bpf, next_search_ns);
}
