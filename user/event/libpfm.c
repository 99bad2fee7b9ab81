/* Linked, libpfm4's tables would take 2 MiB in every process, and few ever look in them. */
#include "event/libpfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"

#define LIBRARY "libpfm.so.4"

static struct {
	bool tried;
	typeof(pfm_initialize) *initialize;
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
	typeof(pfm_get_event_next) *get_event_next;
} pfm;

/* libpfm4 can detect only the CPU that it runs on. The first match wins. */
static const struct {
	const char *cpuid, *table;
} tables[] = {
	{ "GenuineIntel-6-(3C|45|46)", "hsw" },
	{ "GenuineIntel-6-3F", "hsw_ep" },
	{ "GenuineIntel-6-(3D|47|56)", "bdw" },
	{ "GenuineIntel-6-4F", "bdw_ep" },
	{ "GenuineIntel-6-(4E|5E|8E|9E|A5|A6)", "skl" },
	{ "GenuineIntel-6-55-[0-4]", "skx" },
	{ "GenuineIntel-6-55", "clx" },
	{ "GenuineIntel-6-(7D|7E|8C|8D|A7)", "icl" },
	{ "GenuineIntel-6-6[AC]", "icx" },
	{ "GenuineIntel-6-8F", "spr" },
	{ "AuthenticAMD-23-[12]?.", "amd64_fam17h_zen1" },
	{ "AuthenticAMD-23-..", "amd64_fam17h_zen2" },
	{ "AuthenticAMD-25-[245]?.", "amd64_fam19h_zen3" },
	{ "AuthenticAMD-25-..", "amd64_fam19h_zen4" },
	{ "0x410fd0c0", "arm_n1" },
	{ "0x410fd490", "arm_n2" },
	{ "0x410fd400", "arm_v1" },
	{ "0x410fd4f0", "arm_v2" },
};

static const char *table_of(const struct cpuid *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (cpuid_matches(id, tables[i].cpuid))
			return tables[i].table;
	return NULL;
}

static void load(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	pfm.tried = true;
	if (!library) {
		log_warn("libpfm4's names of events are unknown without " LIBRARY "; install it");
		return;
	}
	pfm.initialize = dlsym(library, "pfm_initialize");
	pfm.get_pmu_info = dlsym(library, "pfm_get_pmu_info");
	pfm.get_os_event_encoding = dlsym(library, "pfm_get_os_event_encoding");
	pfm.get_event_info = dlsym(library, "pfm_get_event_info");
	pfm.get_event_attr_info = dlsym(library, "pfm_get_event_attr_info");
	pfm.get_event_next = dlsym(library, "pfm_get_event_next");
}

/*
 * The library starts once in a process, and only its environment can tell it to encode for other
 * CPUs. A command that we run later must not inherit that.
 */
static bool start(void)
{
	static const char variable[] = "LIBPFM_ENCODE_INACTIVE";
	bool was_set = getenv(variable), started;

	if (!pfm.tried)
		load();
	setenv(variable, "1", 0);
	started = pfm.initialize && pfm.initialize() == PFM_SUCCESS;
	if (!was_set)
		unsetenv(variable);
	return started;
}

/* Whether pmu is the named table or, with no name, a core PMU of this machine. */
static bool is_wanted(pfm_pmu_t pmu, const char *table, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	if (pfm.get_pmu_info(pmu, info) != PFM_SUCCESS || info->type != PFM_PMU_TYPE_CORE)
		return false;
	return table ? strcmp(info->name, table) == 0 : info->is_present;
}

static bool encode(const char *table, const char *name, struct libpfm_code *code)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu;

	if (pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg) !=
		    PFM_SUCCESS ||
	    pfm.get_event_info(arg.idx, PFM_OS_NONE, &event) != PFM_SUCCESS ||
	    !is_wanted(event.pmu, table, &pmu))
		return false;
	*code = (struct libpfm_code){ attr.type, attr.config, attr.config1, attr.exclude_user,
				      attr.exclude_kernel };
	return true;
}

bool libpfm_encode(const struct cpuid *other, const char *name, struct libpfm_code *code)
{
	const char *table = other ? table_of(other) : NULL;
	char *qualified;
	bool found;

	if ((other && !table) || !start())
		return false;
	qualified = table && !strstr(name, "::") ? xasprintf("%s::%s", table, name) : xstrdup(name);
	found = encode(table, qualified, code);
	free(qualified);
	return found;
}

static void visit_event(int index, void (*visit)(void *, const char *, const char *), void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		char *name;

		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		name = xasprintf("%s:%s", event.name, mask.name);
		visit(context, name, mask.desc ? mask.desc : "");
		free(name);
	}
	if (!has_masks)
		visit(context, event.name, event.desc ? event.desc : "");
}

void libpfm_each(const struct cpuid *other,
		 void (*visit)(void *context, const char *name, const char *description),
		 void *context)
{
	const char *table = other ? table_of(other) : NULL;
	pfm_pmu_info_t info;

	if ((other && !table) || !start())
		return;
	for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++)
		if (is_wanted(pmu, table, &info))
			for (int at = info.first_event; at != -1; at = pfm.get_event_next(at))
				visit_event(at, visit, context);
}
