#include "counting/producers.h"

#include <sys/param.h>

#include "count.skel.h"

enum { WAITERS_PER_CPU = 1024, MIN_WAITERS = 1 << 14, MAX_WAITERS = 1 << 17 };

static void prepare_waits(struct count_program *program, const struct count_program_setup *setup,
			  bool wanted)
{
	size_t waiters = MIN(MAX(setup->online_cpus * WAITERS_PER_CPU, MIN_WAITERS), MAX_WAITERS);
	size_t cpus = wanted ? setup->set->cpu_limit : 1;
	struct count_bpf *bpf = program->bpf;

	bpf_map__set_max_entries(bpf->maps.timelines, cpus);
	bpf_map__set_max_entries(bpf->maps.throttlings, cpus);
	bpf_map__set_max_entries(bpf->maps.unlisted, cpus);
	bpf_map__set_max_entries(bpf->maps.waiters, wanted ? waiters : 1);
	bpf->rodata->most_kept_waiters = waiters / 2;
	bpf_program__set_autoload(bpf->progs.cgperf_wakeup, wanted);
	bpf_program__set_autoload(bpf->progs.cgperf_enlist, wanted);
	bpf_program__set_autoload(bpf->progs.cgperf_migrate, wanted);
	bpf_program__set_autoload(bpf->progs.cgperf_stamped, wanted);
}

static const char *obstacle_to_waits(const struct count_program *program)
{
	if (count_program_sees_waits(program))
		return NULL;
	return "this kernel does not time waits; it needs CONFIG_SCHED_INFO and "
	       "CONFIG_FAIR_GROUP_SCHED, and no 'nodelayacct'";
}

const struct producer *producers(void)
{
	static const struct producer all[] = {
		{ "waits", REASONS_CPU_WAIT, 0, prepare_waits, obstacle_to_waits },
		{ 0 },
	};

	return all;
}

reason_set producers_reasons(reason_set wanted)
{
	reason_set reasons = 0;

	for (const struct producer *each = producers(); each->reasons; each++)
		if (each->reasons & wanted)
			reasons |= (each->reasons & wanted) | each->needs;
	return reasons;
}

void producers_prepare(struct count_program *program, const struct count_program_setup *setup)
{
	for (const struct producer *each = producers(); each->reasons; each++)
		each->prepare(program, setup, each->reasons & setup->reasons);
}
