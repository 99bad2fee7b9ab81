#include "counting/siblings.h"

#include "base/file.h"
#include "base/log.h"
#include "host/cpuid.h"

#define SIBLING REASON_BIT(REASON_SIBLING)

/* The other threads of its core that are online. */
static struct cpuset others_on_core(const char *sysfs, int cpu)
{
	struct cpuset threads = { 0 };

	file_read_cpuset(&threads, "%s/devices/system/cpu/cpu%d/topology/thread_siblings_list",
			 sysfs, cpu);
	cpuset_remove(&threads, cpu);
	return threads;
}

int siblings_other_thread(const char *sysfs, int cpu)
{
	struct cpuset others = others_on_core(sysfs, cpu);

	return cpuset_next(&others, 0);
}

const char *siblings_obstacle(const char *sysfs, const struct cpuset *cpus)
{
	const char *reason = "this host has no SMT";

	cpuset_each(cpu, cpus) {
		struct cpuset others = others_on_core(sysfs, cpu);

		if (cpuset_count(&others) > 1)
			return "this host's cores have more than two threads";
		if (cpuset_has(cpus, cpuset_next(&others, 0)))
			return NULL;
		if (cpuset_count(&others))
			reason = "it needs both threads of a core in -C";
	}
	return reason;
}

void siblings_check(struct columns *columns, const char *sysfs, const struct cpuset *cpus)
{
	const char *reason =
		columns_reasons(columns) & SIBLING ? siblings_obstacle(sysfs, cpus) : NULL;

	if (reason)
		columns_give_up(columns, SIBLING, reason);
	vec_each(column, columns)
		if (column->reasons & SIBLING && !column->unsupported && !column->optional &&
		    cpuid_is_virtual())
			log_warn_once(VIRTUAL_CORES);
}

int siblings_instructions(const struct counter_set *set, const struct columns *columns)
{
	vec_each(counter, &set->counters)
		if (counter->leader >= 0 &&
		    columns->at[counter->planned->column].role == ROLE_INSTRUCTIONS)
			return (int)(counter - set->counters.at);
	return -1;
}

void siblings_pair(const struct count_program *program, const char *sysfs, int cpu)
{
	int other = program->reasons & SIBLING ? siblings_other_thread(sysfs, cpu) : -1;

	if (other < 0 || other >= program->cpus)
		return;
	count_program_state(program, cpu)->sibling = other + 1;
	count_program_state(program, other)->sibling = cpu + 1;
}

/* -1 if it has none. */
static int sibling_of(const struct count_program *program, int cpu)
{
	return (int)count_program_state(program, cpu)->sibling - 1;
}

void siblings_place(const struct count_program *program, const struct cpuset *online,
		    const struct cpuset *counted, struct snapshot *snapshot)
{
	if (!(program->reasons & SIBLING))
		return;
	vec_each(wait, &snapshot->waits)
		if (wait->is_of_sibling)
			wait->cpu = sibling_of(program, wait->cpu);
	for (size_t i = snapshot->wait_gaps.len; i--;) {
		struct wait_gap gap = snapshot->wait_gaps.at[i];

		if (gap.reasons & SIBLING && sibling_of(program, gap.cpu) >= 0)
			vec_push(&snapshot->wait_gaps,
				 (struct wait_gap){ sibling_of(program, gap.cpu), SIBLING });
	}
	cpuset_each(cpu, counted)
		if (cpuset_has(online, sibling_of(program, cpu)) &&
		    !cpuset_has(counted, sibling_of(program, cpu)))
			vec_push(&snapshot->wait_gaps, (struct wait_gap){ cpu, SIBLING });
}
