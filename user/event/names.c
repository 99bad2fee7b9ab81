#include "event/names.h"

#include "event/generic.h"
#include "event/libpfm.h"
#include "event/reason_table.h"
#include "event/resolver_state.h"
#include "host/tracefs.h"

struct walk {
	unsigned int sources;
	event_name_fn *visit;
	void *context;
};

const char *name_source_text(enum name_source source)
{
	static const char *const texts[] = { "software", "cgroup",  "hardware",
					     "cache",	 "sysfs",   "catalog",
					     "catalog",	 "libpfm4", "tracepoint" };

	return texts[__builtin_ctz(source)];
}

static void offer(const struct walk *walk, const struct event_name *name)
{
	if (walk->sources & name->source)
		walk->visit(walk->context, name);
}

static void offer_plain(const struct walk *walk, enum name_source source, const char *name,
			const char *description)
{
	offer(walk,
	      &(struct event_name){ .name = name, .description = description, .source = source });
}

static void offer_generic(void *walk, const struct generic_event *event)
{
	static const enum name_source sources[] = {
		[PERF_TYPE_HARDWARE] = NAMES_HARDWARE,
		[PERF_TYPE_SOFTWARE] = NAMES_SOFTWARE,
		[PERF_TYPE_HW_CACHE] = NAMES_CACHE,
	};

	offer(walk, &(struct event_name){ .name = event->name,
					  .alias = event->alias,
					  .description = event->description,
					  .source = sources[event->code.type] });
}

static void offer_built_in(const struct walk *walk)
{
	struct walk part = *walk;

	part.sources = walk->sources & NAMES_SOFTWARE;
	generic_each(offer_generic, &part);
	offer_plain(walk, NAMES_SOFTWARE, "duration_time", "Time that passed on the wall clock");
	for (const struct derived_event *each = derived_events(); each->name; each++)
		offer_plain(walk, NAMES_SOFTWARE, each->name, each->description);
	for (enum cgroup_stat stat = 0; stat < CGROUP_STAT_COUNT; stat++)
		offer_plain(walk, NAMES_CGROUP, cgroup_stat_info(stat)->name,
			    cgroup_stat_info(stat)->description);
	part.sources = walk->sources & ~NAMES_SOFTWARE;
	generic_each(offer_generic, &part);
}

static void offer_sysfs(const struct walk *walk, struct pmu *pmu)
{
	const struct pmu_aliases *aliases = pmu_aliases(pmu);
	struct generic_code code;

	/* A core PMU repeats the generic names, which were offered already. */
	vec_each(alias, aliases)
		if (pmu->kind != PMU_CORE || !generic_find(alias->name, &code))
			offer(walk, &(struct event_name){ .name = alias->name,
							  .description = alias->terms,
							  .source = NAMES_SYSFS,
							  .pmu = pmu });
}

static int offer_catalog(const struct walk *walk, struct catalog *catalog, struct error *err)
{
	const struct catalog_events *events;
	int ret = catalog_events(catalog, walk->sources & NAMES_CATALOG_UNCORE, &events, err);

	for (size_t i = 0; ret == 0 && i < events->len; i++) {
		const struct catalog_event *event = events->at[i];
		bool core = !event->pmu || strncmp(event->pmu, "cpu_", 4) == 0;

		offer(walk,
		      &(struct event_name){ .name = event->name,
					    .description = event->description,
					    .source = core ? NAMES_CATALOG : NAMES_CATALOG_UNCORE,
					    .deprecated = event->deprecated });
	}
	return ret;
}

static void offer_libpfm(void *walk, const char *name, const char *description)
{
	offer_plain(walk, NAMES_LIBPFM, name, description);
}

static int offer_tracepoints(const struct walk *walk, struct resolver *resolver, struct error *err)
{
	int ret = resolver_tracefs(resolver, err);
	struct tracepoints all = { 0 };

	if (ret >= 0)
		ret = tracefs_find(ret, "*:*", &all, err);
	vec_each(tracepoint, &all)
		offer_plain(walk, NAMES_TRACEPOINT, tracepoint->name, "");
	tracepoints_free(&all);
	return ret;
}

int event_names_each(struct resolver *resolver, unsigned int sources, event_name_fn *visit,
		     void *context, struct error *err)
{
	struct walk walk = { sources, visit, context };
	const struct catalog *done = NULL;
	int ret = 0;

	offer_built_in(&walk);
	if (sources & NAMES_SYSFS)
		vec_each(pmu, &resolver->pmus)
			offer_sysfs(&walk, pmu);
	vec_each(core, &resolver->cores) {
		if (ret == 0 && core->catalog != done &&
		    sources & (NAMES_CATALOG | NAMES_CATALOG_UNCORE))
			ret = offer_catalog(&walk, core->catalog, err);
		done = core->catalog;
	}
	if (ret == 0 && sources & NAMES_LIBPFM)
		libpfm_each(resolver_other_cpu(resolver), offer_libpfm, &walk);
	if (ret == 0 && sources & NAMES_TRACEPOINT)
		ret = offer_tracepoints(&walk, resolver, err);
	return ret;
}
