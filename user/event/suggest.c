#include "event/suggest.h"

#include <limits.h>

#include "base/text.h"
#include "event/names.h"

/* Past this many edits it is probably not a typo, but a name that we lack. */
enum { SLIP_MAX = 2 };

struct search {
	const char *typed;
	const struct pmu *pmu; /* take only names that this PMU may have; or NULL */
	char *best;
	unsigned int distance;
};

static void consider(struct search *search, const char *name)
{
	struct nearest nearest = { .typed = search->typed };

	nearest_offer(&nearest, name);
	if (nearest.distance < search->distance) {
		free(search->best);
		search->best = xstrdup(name);
		search->distance = nearest.distance;
	}
}

static void consider_event(void *context, const struct event_name *name)
{
	struct search *search = context;

	if (search->pmu && name->pmu && name->pmu != search->pmu)
		return;
	consider(search, name->name);
	if (name->alias)
		consider(search, name->alias);
}

static unsigned int sources_for(const struct lookup *lookup)
{
	const unsigned int core = NAMES_HARDWARE | NAMES_CACHE | NAMES_SYSFS | NAMES_CATALOG;
	const struct pmu *pmu = lookup->unknown_on;

	if (pmu && pmu->kind == PMU_SOFTWARE)
		return pmu->type == PERF_TYPE_SOFTWARE ? NAMES_SOFTWARE : NAMES_SYSFS;
	if (pmu)
		return pmu->kind == PMU_CORE ? core : NAMES_SYSFS | NAMES_CATALOG_UNCORE;
	return core | NAMES_SOFTWARE | NAMES_CGROUP |
	       (strncasecmp(lookup->unknown, "unc", 3) == 0 ? NAMES_CATALOG_UNCORE : 0) |
	       (strchr(lookup->unknown, ':') ? NAMES_TRACEPOINT | NAMES_LIBPFM : 0);
}

static void search_names(struct search *search, const struct lookup *lookup)
{
	struct error ignored; /* a source that cannot be read only narrows the choice */

	event_names_each(lookup->resolver, sources_for(lookup), consider_event, search, &ignored);
	if (lookup->unknown_on) {
		const struct pmu_formats *formats = pmu_formats(lookup->unknown_on);

		vec_each(format, formats)
			consider(search, format->name);
	} else if (lookup->syntax->has_terms) {
		consider(search, "cpu");
		vec_each(pmu, &lookup->resolver->pmus)
			consider(search, pmu->name);
	}
}

/* Vendors write their names with dots and underscores, and the kernel with hyphens. */
static const char *advice_for(const struct lookup *lookup, const struct search *search)
{
	const char *advice = catalog_advice(resolver_catalog(lookup->resolver));

	if (strchr(lookup->unknown, ' '))
		return "events are separated by commas";
	if (advice && search->distance > SLIP_MAX && strpbrk(lookup->unknown, "._") &&
	    !strchr(lookup->unknown, ':'))
		return advice;
	return NULL;
}

int suggest_event(const struct lookup *lookup)
{
	struct search search = { lookup->unknown, lookup->unknown_on, NULL, UINT_MAX };
	struct nearest nearest;
	const char *advice;
	char *what;
	int ret;

	search_names(&search, lookup);
	advice = advice_for(lookup, &search);
	if (lookup->unknown_on)
		what = xasprintf("the PMU %s has no event", lookup->unknown_on->name);
	else
		what = xstrdup(lookup->syntax->has_terms ? "unknown PMU or event"
							 : "unknown event");
	nearest = (struct nearest){ search.typed, search.best, search.distance };
	if (advice && nearest_is_near(&nearest))
		ret = error_usage(lookup->err, "%s '%s' (the nearest is '%s'); %s", what,
				  search.typed, search.best, advice);
	else
		ret = error_usage(
			lookup->err, "%s '%s'; %s", what, search.typed,
			nearest_hint(&nearest, "", advice ?: "'cgperf list WORD' searches them")
				.text);
	free(search.best);
	free(what);
	return ret;
}
