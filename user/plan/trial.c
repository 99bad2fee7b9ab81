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
static const struct trial *find_earlier(struct trials *trials, const struct trial *asked)
{
	const struct trial *similar = NULL;

	vec_each(known, &trials->earlier) {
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
	struct trial trial = { .pmu = layout->pmu };
	const struct trial *known;
	int cpu;

	if (!trials->target->trial || !layout->general)
		return TRIAL_RUNS;
	cpu = choose_cpu(trials->target, layout->pmu);
	if (cpu < 0)
		return TRIAL_RUNS;
	trial.general = general_counters(layout, events, count);
	trial.counters = xcalloc(count, sizeof(*trial.counters));
	for (size_t i = 0; i < count; i++)
		if (!repeated_member(events, i))
			trial.counters[trial.count++].attr = member_attr(events[i], i);
	known = find_earlier(trials, &trial);
	if (known) {
		free(trial.counters);
		*code = known->code;
		return known->result;
	}
	trial.result = trials->target->trial(trial.counters, trial.count, cpu, &trial.code);
	/* These say nothing of the group. Whoever opens it to count will name the cure. */
	if (trial.result == TRIAL_REFUSED &&
	    (trial.code == -EACCES || trial.code == -EPERM || trial.code == -EMFILE))
		trial.result = TRIAL_RUNS;
	trial.too_large = trial.result == TRIAL_NEVER_RUNS;
	vec_push(&trials->earlier, trial);
	*code = trial.code;
	return trial.result;
}

bool trials_check(void *context, const struct layout *layout,
		  const struct event_encoding *const *events, size_t count)
{
	struct trials *trials = context;
	size_t before = trials->earlier.len;
	int code;
	bool runs = trials_run(trials, layout, events, count, &code) == TRIAL_RUNS, plain = true;

	for (size_t i = 0; i < count; i++)
		plain &= !events[i]->needs.guessed && layout->pmu->kind == PMU_CORE;
	/*
	 * Each event opens alone. If all else is known of them, their number is what was refused.
	 */
	if (!runs && plain && trials->earlier.len > before)
		trials->earlier.at[before].too_large = true;
	return runs;
}

void trials_free(struct trials *trials)
{
	vec_each(trial, &trials->earlier)
		free(trial->counters);
	vec_free(&trials->earlier);
}
