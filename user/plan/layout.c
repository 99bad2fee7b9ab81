#include "plan/layout.h"

#include "base/text.h"

enum {
	MOST_COUNTERS = 31, /* no PMU has more */
	INTEL_FIXED_CYCLES = 1 << 1,
	ARM_CYCLE_COUNTER = 1 << 0,
};

/* These have a register for each event, so nothing ever waits for a counter. */
static bool needs_no_counters(const struct pmu *pmu)
{
	return pmu->kind == PMU_SOFTWARE || text_after(pmu->name, "power") ||
	       text_after(pmu->name, "cstate_") || strstr(pmu->name, "free_running");
}

/* With --sysfs and no --cpuid, the id is this machine's and the PMU another's. */
static enum cpu_vendor vendor_of(const struct machine *machine)
{
	const struct pmus *pmus = resolver_pmus(machine->resolver);

	if (pmus->core_count && pmu_find_format(&pmus->at[0], "offcore_rsp"))
		return CPU_INTEL;
	return resolver_cpuid(machine->resolver)->vendor;
}

/* For models with no counter.json, the events' own lists of counters show how many there are. */
static int count_from_events(struct catalog *catalog, const struct pmu *pmu, int *general,
			     struct error *err)
{
	const struct catalog_events *events;
	int ret = catalog_events(catalog, false, &events, err);
	uint64_t used = 0;

	for (size_t i = 0; !ret && i < events->len; i++)
		if (!events->at[i]->pmu || pmu_matches(pmu, events->at[i]->pmu))
			used |= events->at[i]->general;
	*general = __builtin_ctzll(~(used & UINT32_MAX));
	return ret;
}

static int read_general(struct machine *machine, const struct pmu *pmu, int *general,
			struct error *err)
{
	const struct cpuid *id = resolver_cpuid(machine->resolver);
	struct catalog *catalog = resolver_catalog(machine->resolver);
	int fixed, ret;

	if (vendor_of(machine) == CPU_AMD && pmu->kind == PMU_CORE)
		*general = id->family >= 0x17 ? 6 : 0;
	if (id->vendor != CPU_INTEL)
		return 0;
	/* The driver goes by this, and a guest may have been given fewer than the model has. */
	if (!machine->remote && strcmp(pmu->name, "cpu") == 0)
		*general = cpuid_general_counters();
	if (*general)
		return 0;
	ret = catalog_counters(catalog, pmu->name, general, &fixed, err);
	if (ret || *general || pmu->kind != PMU_CORE)
		return ret;
	return count_from_events(catalog, pmu, general, err);
}

/* With trials the guess is high and they correct it. Without, it is the least that is likely. */
static int guess_general(const struct machine *machine, const struct pmu *pmu)
{
	if (machine->target->trial)
		return MOST_COUNTERS;
	if (pmu->kind != PMU_CORE)
		return 2;
	return vendor_of(machine) == CPU_ARM ? 6 : 4;
}

static void add_quirks(struct layout *layout, const struct machine *machine)
{
	static const unsigned char nehalem[] = { 0x1a, 0x1e, 0x1f, 0x2e };
	static const unsigned char ht_bug[] = { 0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46 };
	const struct cpuid *id = resolver_cpuid(machine->resolver);

	layout->offcore = 2;
	if (id->vendor != CPU_INTEL || id->family != 6 || layout->pmu->kind != PMU_CORE)
		return;
	if (memchr(nehalem, (int)id->model, sizeof(nehalem)))
		layout->offcore = 1;
	layout->ht_bug = memchr(ht_bug, (int)id->model, sizeof(ht_bug)) && machine_has_smt(machine);
}

int layout_read(struct layout *layout, struct machine *machine, const struct pmu *pmu,
		struct error *err)
{
	enum cpu_vendor vendor = vendor_of(machine);
	struct counter_needs watchdog = { .general = ANY_COUNTER };
	int ret;

	/* An event names a fixed counter only if its PMU has it. */
	*layout = (struct layout){ .pmu = pmu, .fixed = UINT32_MAX, .known = true };
	if (needs_no_counters(pmu))
		return 0;
	ret = read_general(machine, pmu, &layout->general, err);
	layout->known = layout->general > 0 && layout->general <= MOST_COUNTERS;
	if (!layout->known)
		layout->general = guess_general(machine, pmu);
	add_quirks(layout, machine);

	if (vendor == CPU_INTEL || vendor == CPU_ARM)
		watchdog.fixed = vendor == CPU_INTEL ? INTEL_FIXED_CYCLES : ARM_CYCLE_COUNTER;
	if (pmu->kind == PMU_CORE && machine_has_watchdog(machine))
		layout->held[layout->held_count++] = watchdog;
	return ret;
}

void layout_reserve(struct layout *layout, const struct event_encoding *event)
{
	if (event->attr.pinned && event->needs.topdown != TOPDOWN_MEMBER &&
	    layout->held_count < LAYOUT_MAX_HELD)
		layout->held[layout->held_count++] = event->needs;
}

char *layout_describe(const struct layout *layout, const struct machine *machine)
{
	const char *name = layout->pmu->name, *watchdog = "";

	if (layout->pmu->kind == PMU_CORE && machine_has_watchdog(machine))
		watchdog = machine->remote && machine->target->watchdog == WATCHDOG_READ
				   ? "; the NMI watchdog is taken to be on, and to hold a counter"
				   : "; the NMI watchdog holds a counter";
	if (!layout->general)
		return xasprintf("%s: its events never wait for a counter", name);
	if (!layout->known && machine->target->trial)
		return xasprintf("%s: no counter data, so groups were tried out%s", name, watchdog);
	return xasprintf(
		"%s: %s%d general counters%s%s", name,
		layout->known ? "" : "no counter data, so assumed to have ", layout->general,
		layout->ht_bug ? ", half of them beside some memory events (an SMT erratum)" : "",
		watchdog);
}
