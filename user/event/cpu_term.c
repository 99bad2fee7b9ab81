#include "event/cpu_term.h"

#include <strings.h>

static int add_cpus(struct lookup *lookup, const char *value, struct cpu_filter *filter)
{
	const struct pmu *pmu = NULL;
	struct cpuset cpus = { 0 };

	vec_each(each, &lookup->resolver->pmus)
		if (value && each->kind == PMU_CORE && pmu_matches(each, value))
			pmu = each;
	if (pmu) {
		cpus = pmu->cpus;
	} else if (value && strncasecmp(value, "cpu_", strlen("cpu_")) == 0) {
		event_mark_unsupported(lookup->event, "this machine has no %s PMU", value);
	} else if (!value || cpuset_parse(&cpus, value) || !cpuset_count(&cpus)) {
		return error_usage(lookup->err,
				   "'%s': cpu= takes a CPU, a range such as 0-3, or a core PMU",
				   lookup->syntax->text);
	}
	filter->pmu = cpuset_count(&filter->cpus) ? NULL : pmu;
	cpuset_or(&filter->cpus, &cpus);
	return 0;
}

/* Drops the encodings for PMUs that have none of the CPUs. Each listed CPU must be some PMU's. */
static void keep_on_cpus(struct event *event)
{
	const struct cpu_filter *filter = event->only;
	struct cpuset reached = { 0 };
	size_t kept = 0;

	vec_each(encoding, &event->encodings) {
		struct cpuset both = encoding->pmu->cpus;

		cpuset_and(&both, &filter->cpus);
		cpuset_or(&reached, &both);
		if (cpuset_count(&both) || encoding->pmu == filter->pmu ||
		    (filter->pmu && encoding->pmu->kind == PMU_SOFTWARE))
			event->encodings.at[kept++] = *encoding;
	}
	event->encodings.len = kept;
	cpuset_each(cpu, &filter->cpus)
		if (!filter->pmu && !cpuset_has(&reached, cpu))
			event_mark_unsupported(event, "its PMU does not count on CPU %d", cpu);
	if (!kept)
		event_mark_unsupported(event, "its PMU counts on none of the CPUs of cpu=");
}

int cpu_terms_apply(struct lookup *lookup)
{
	struct event *event = lookup->event;
	int ret = 0;

	vec_each(term, &lookup->syntax->terms) {
		if (ret || strcasecmp(term->key, "cpu") != 0)
			continue;
		event->only = event->only ?: xcalloc(1, sizeof(*event->only));
		ret = add_cpus(lookup, term->value, event->only);
	}
	if (ret || !event->only)
		return ret;
	if (event->kind != EVENT_COUNTER && event->kind != EVENT_UNCORE)
		return error_usage(lookup->err, "'%s' has no counter, so it takes no cpu=; use -C",
				   lookup->syntax->text);
	keep_on_cpus(event);
	return 0;
}
