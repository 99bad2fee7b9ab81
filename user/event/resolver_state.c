#include "event/resolver_state.h"

#include <unistd.h>

#include "base/file.h"
#include "host/tracefs.h"

static const struct core_pmu *first_with_id(const struct resolver *resolver, const struct cpuid *id)
{
	const struct core_pmu *core = resolver->cores.at;

	while (strcmp(core->id.text, id->text) != 0)
		core++;
	return core;
}

static int add_core(struct resolver *resolver, struct pmu *pmu, struct error *err)
{
	struct core_pmu *core = vec_add(&resolver->cores);
	int ret = cpuid_read(&core->id, resolver->paths, pmu ? cpuset_next(&pmu->cpus, 0) : 0, err);

	core->pmu = pmu;
	core->catalog = first_with_id(resolver, &core->id)->catalog;
	if (!core->catalog)
		core->catalog = catalog_new(resolver->paths->catalog, &core->id);
	return ret;
}

/* KVM cannot start a guest with a mediated PMU while any core event that counts guests is open. */
static bool kvm_mediates_pmu(const char *sysfs)
{
	static const char *const modules[] = { "kvm_intel", "kvm_amd" };
	bool enabled = false;

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		char *value =
			file_read("%s/module/%s/parameters/enable_mediated_pmu", sysfs, modules[i]);

		enabled |= value && *value == 'Y';
		free(value);
	}
	return enabled;
}

int resolver_new(struct resolver **result, const struct host_paths *paths, struct error *err)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));
	int ret;

	resolver->paths = paths;
	resolver->tracefs = -1;
	ret = pmus_load(&resolver->pmus, paths->sysfs, err);
	resolver->excludes_guests = resolver->pmus.core_count && kvm_mediates_pmu(paths->sysfs);
	for (size_t i = 0; ret == 0 && i < resolver->pmus.core_count; i++)
		ret = add_core(resolver, &resolver->pmus.at[i], err);
	if (ret == 0 && !resolver->cores.len)
		ret = add_core(resolver, NULL, err);
	if (ret < 0) {
		resolver_free(resolver);
		resolver = NULL;
	}
	*result = resolver;
	return ret;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	vec_each(core, &resolver->cores)
		if (first_with_id(resolver, &core->id) == core)
			catalog_free(core->catalog);
	vec_free(&resolver->cores);
	pmus_free(&resolver->pmus);
	if (resolver->tracefs >= 0)
		close(resolver->tracefs);
	free(resolver);
}

const struct pmus *resolver_pmus(const struct resolver *resolver)
{
	return &resolver->pmus;
}

const struct cpuid *resolver_cpuid(const struct resolver *resolver)
{
	return &resolver->cores.at[0].id;
}

bool resolver_excludes_guests(const struct resolver *resolver)
{
	return resolver->excludes_guests;
}

struct catalog *resolver_catalog(struct resolver *resolver)
{
	return resolver->cores.at[0].catalog;
}

const struct core_pmu *resolver_core(const struct resolver *resolver, const struct pmu *pmu)
{
	return &resolver->cores.at[pmu->kind == PMU_CORE ? pmu - resolver->pmus.at : 0];
}

int resolver_tracefs(struct resolver *resolver, struct error *err)
{
	if (resolver->tracefs < 0)
		resolver->tracefs = tracefs_open(resolver->paths->sysfs, err);
	return resolver->tracefs;
}

const struct cpuid *resolver_other_cpu(const struct resolver *resolver)
{
	return resolver->paths->cpuid ? resolver_cpuid(resolver) : NULL;
}
