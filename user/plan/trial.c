#include "plan/trial.h"

#include <errno.h>

struct perf_event_attr member_attr(const struct event_encoding *event, size_t position)
{
	struct perf_event_attr attr = event->attr;

	if (position)
		attr.pinned = attr.exclusive = 0;
	return attr;
}

static int choose_cpu(const struct plan_target *target, const struct pmu *pmu)
{
	struct cpuset cpus = pmu->cpus;

	cpuset_and(&cpus, &target->topology->online);
	if (target->cpus)
		cpuset_and(&cpus, target->cpus);
	return cpuset_next(&cpus, 0);
}

static int general_counters(const struct layout *layout, const struct event_encoding *const *events,
			    size_t count)
{
	int counters[GROUP_MAX_EVENTS], general = 0;

	if (!assign_counters(layout, events, count, counters))
		return (int)count;
	for (size_t i = 0; i < count; i++)
		general += counters[i] != COUNTER_NONE && counters[i] < COUNTER_FIXED;
	return general;
}

/* A trial that fails costs a wait, so what is as large as one that was too large is not tried. */
static const struct verdict *recall(struct trials *trials, const struct verdict *asked)
{
	const struct verdict *similar = NULL;

	vec_each(known, &trials->verdicts) {
		if (known->pmu != asked->pmu)
			continue;
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): they start out zeroed */
		if (known->count == asked->count &&
		    memcmp(known->counters, asked->counters,
			   asked->count * sizeof(*asked->counters)) == 0)
			return known;
		if (known->too_large && known->general > 1 && asked->general >= known->general)
			similar = known;
	}
	return similar;
}

enum trial_result trials_run(struct trials *trials, const struct layout *layout,
			     const struct event_encoding *const *events, size_t count, int *code)
{
	struct verdict verdict = { .pmu = layout->pmu, .count = count };
	const struct verdict *known;
	int cpu;

	if (!trials->target->trial || !layout->general)
		return TRIAL_RUNS;
	cpu = choose_cpu(trials->target, layout->pmu);
	if (cpu < 0)
		return TRIAL_RUNS;
	verdict.general = general_counters(layout, events, count);
	verdict.counters = xcalloc(count, sizeof(*verdict.counters));
	for (size_t i = 0; i < count; i++)
		verdict.counters[i].attr = member_attr(events[i], i);
	known = recall(trials, &verdict);
	if (known) {
		free(verdict.counters);
		*code = known->code;
		return known->result;
	}
	verdict.result = trials->target->trial(verdict.counters, count, cpu, &verdict.code);
	/* These say nothing of the group. Whoever opens it in earnest will name the cure. */
	if (verdict.result == TRIAL_REFUSED &&
	    (verdict.code == -EACCES || verdict.code == -EPERM || verdict.code == -EMFILE))
		verdict.result = TRIAL_RUNS;
	verdict.too_large = verdict.result == TRIAL_NEVER_RUNS;
	vec_push(&trials->verdicts, verdict);
	*code = verdict.code;
	return verdict.result;
}

bool trials_check(void *context, const struct layout *layout,
		  const struct event_encoding *const *events, size_t count)
{
	struct trials *trials = context;
	size_t before = trials->verdicts.len;
	int code;
	bool runs = trials_run(trials, layout, events, count, &code) == TRIAL_RUNS, plain = true;

	for (size_t i = 0; i < count; i++)
		plain &= !events[i]->needs.guessed && layout->pmu->kind == PMU_CORE;
	/*
	 * Each event opens alone. If all else is known of them, their number is what was refused.
	 */
	if (!runs && plain && trials->verdicts.len > before)
		trials->verdicts.at[before].too_large = true;
	return runs;
}

void trials_free(struct trials *trials)
{
	vec_each(verdict, &trials->verdicts)
		free(verdict->counters);
	vec_free(&trials->verdicts);
}
