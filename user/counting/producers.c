#include "counting/producers.h"

#include <sys/param.h>

#include "counting/requests.h"
#include "host/steal.h"
#include "sleep_keys.h"
#include "wait_maps.h"

#include "count.skel.h"

enum { WAITERS_PER_CPU = 1024, MIN_WAITERS = 1 << 14, MAX_WAITERS = 1 << 17 };

static void prepare_waits(struct count_program *program, const struct count_program_setup *setup,
			  bool wanted)
{
	size_t waiters = MIN(MAX(setup->online_cpus * WAITERS_PER_CPU, MIN_WAITERS), MAX_WAITERS);
	size_t cpus = wanted ? program->cpus : 1;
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

/* Replies are timed by the same code. The queue also holds tasks that have exited. */
static void prepare_sleeps(struct count_program *program, const struct count_program_setup *setup,
			   bool wanted)
{
	struct count_bpf *bpf = program->bpf;

	wanted |= !!(setup->reasons & REASONS_REPLY);
	bpf_map__set_max_entries(bpf->maps.sleepers,
				 wanted ? 2 * bpf_map__max_entries(bpf->maps.waiters) : 1);
	bpf_program__set_autoload(bpf->progs.cgperf_sleepers, wanted);
}

static void prepare_replies(struct count_program *program, const struct count_program_setup *setup,
			    bool wanted)
{
	(void)setup;
	requests_prepare(program->bpf->obj, wanted ? program->bpf->rodata->most_kept_waiters : 0);
}

static const char *obstacle_to_replies(const struct count_program *program)
{
	if (requests_are_seen(program->bpf->obj))
		return NULL;
	return "this kernel does not show what tasks send; it needs Linux 6.3, or fentry programs";
}

/* These maps serve several producers, so their sizes follow all the reasons. */
static void prepare_culprits(struct count_program *program, const struct count_program_setup *setup)
{
	const reason_set irq = REASON_BIT(REASON_IRQ), device = REASON_BIT(REASON_DISK_DEVICE);
	const reason_set noted = irq | device | REASONS_MEMORY | REASONS_RECLAIM | REASONS_OOM;
	struct count_bpf *bpf = program->bpf;

	bpf_map__set_max_entries(bpf->maps.interruptions, program->cpus);
	bpf_map__set_max_entries(bpf->maps.reclaimings, program->cpus);
	bpf_map__set_max_entries(bpf->maps.notes, setup->reasons & noted ? 1 << NOTE_BITS : 1);
	bpf_map__set_max_entries(bpf->maps.disks, setup->reasons & device ? DISK_SLOTS : 1);
}

static const char *obstacle_to_steal(const struct count_program *program)
{
	(void)program;
	return steal_unsupported(hypervisor_read(), "/proc");
}

static void prepare_siblings(struct count_program *program, const struct count_program_setup *setup,
			     bool wanted)
{
	(void)setup;
	bpf_map__set_max_entries(program->bpf->maps.cores, wanted ? program->cpus : 1);
}

const struct producer *producers(void)
{
	static const struct producer all[] = {
		{ "waits", REASONS_CPU_WAIT, 0, prepare_waits, obstacle_to_waits },
		{ "blocked time", REASONS_BLOCKED & ~REASONS_REPLY, REASONS_CPU_WAIT,
		  prepare_sleeps, NULL },
		{ "waits for replies", REASONS_REPLY, REASONS_CPU_WAIT, prepare_replies,
		  obstacle_to_replies },
		{ .what = "interrupts", .reasons = REASON_BIT(REASON_IRQ) },
		{ .what = "steal",
		  .reasons = REASON_BIT(REASON_STEAL),
		  .obstacle = obstacle_to_steal },
		{ .what = "reclaim", .reasons = REASONS_RECLAIM },
		{ .what = "OOM kills", .reasons = REASONS_OOM },
		{ "shared cores", REASON_BIT(REASON_SIBLING), 0, prepare_siblings, NULL },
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
	prepare_culprits(program, setup);
	for (const struct producer *each = producers(); each->reasons; each++)
		if (each->prepare)
			each->prepare(program, setup, each->reasons & setup->reasons);
}
