#include "host/pmu.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <math.h>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

/* Returns 0, or a negative errno if a file is there but cannot be read. */
static int describe(struct pmu *pmu, const struct cpuset *possible)
{
	int ret = file_read_cpuset(&pmu->cpus, "%s/cpus", pmu->directory);

	pmu->kind = PMU_CORE;
	if (ret != -ENOENT)
		return ret;
	ret = file_read_cpuset(&pmu->cpus, "%s/cpumask", pmu->directory);
	pmu->kind = PMU_UNCORE;
	if (ret != -ENOENT)
		return ret;
	pmu->kind = strcmp(pmu->name, "cpu") == 0 ? PMU_CORE : PMU_SOFTWARE;
	pmu->cpus = *possible;
	return 0;
}

/* type is -1 unless the kernel's ABI fixes it. */
static int add_pmu(struct pmus *pmus, const char *devices, const char *name, int type,
		   const struct cpuset *possible)
{
	int ret = type < 0 ? file_read_int(&type, "%s/%s/type", devices, name) : 0;
	struct pmu *pmu;

	if (ret < 0)
		return ret == -ENOENT || ret == -ENOTDIR ? 0 : ret;
	pmu = vec_add(pmus);
	pmu->name = xstrdup(name);
	pmu->directory = xasprintf("%s/%s", devices, name);
	pmu->type = type;
	ret = describe(pmu, possible);
	pmus->core_count += pmu->kind == PMU_CORE;
	return ret;
}

/*
 * Linux registers cpu_atom even on a model that was sold without E-cores. It then has no CPUs and
 * lacks most of its terms. It is kept while some CPU is offline, which may be one of its own.
 */
static void drop_absent_cores(struct pmus *pmus, const char *sysfs)
{
	struct cpuset listed = { 0 }, present;
	size_t kept = 0;

	vec_each(pmu, pmus)
		if (pmu->kind == PMU_CORE)
			cpuset_or(&listed, &pmu->cpus);
	if (pmus->core_count < 2 ||
	    file_read_cpuset(&present, "%s/devices/system/cpu/present", sysfs) ||
	    !cpuset_equal(&listed, &present))
		return;
	vec_each(pmu, pmus) {
		/* Generic events go to the PMU of the raw type unless they name another. */
		if (pmu->kind != PMU_CORE || pmu->type == PERF_TYPE_RAW ||
		    cpuset_count(&pmu->cpus)) {
			pmus->at[kept++] = *pmu;
			continue;
		}
		pmus->core_count--;
		free(pmu->name);
		free(pmu->directory);
	}
	pmus->len = kept;
}

static int compare_pmus(const void *left, const void *right)
{
	const struct pmu *a = left, *b = right;

	if ((a->kind == PMU_CORE) != (b->kind == PMU_CORE))
		return a->kind == PMU_CORE ? -1 : 1;
	return strverscmp(a->name, b->name);
}

int pmus_load(struct pmus *pmus, const char *sysfs, struct error *err)
{
	struct strings names = { 0 };
	struct cpuset possible;
	char *devices;
	int ret;

	*pmus = (struct pmus){ 0 };
	ret = file_read_cpuset(&possible, "%s/devices/system/cpu/possible", sysfs);
	if (ret < 0)
		return error_set(err, ret, "cannot read %s/devices/system/cpu/possible: %s", sysfs,
				 strerror(-ret));
	devices = xasprintf("%s/bus/event_source/devices", sysfs);
	ret = directory_list(&names, AT_FDCWD, "%s", devices);
	if (ret == -ENOENT)
		ret = 0;
	vec_each(name, &names)
		ret = ret ?: add_pmu(pmus, devices, *name, -1, &possible);
	if (!pmus_find(pmus, "software"))
		ret = ret ?: add_pmu(pmus, devices, "software", PERF_TYPE_SOFTWARE, &possible);
	if (!pmus_find(pmus, "tracepoint"))
		ret = ret ?: add_pmu(pmus, devices, "tracepoint", PERF_TYPE_TRACEPOINT, &possible);
	if (ret < 0)
		error_set(err, ret, "cannot read the PMUs in %s: %s", devices, strerror(-ret));
	drop_absent_cores(pmus, sysfs);
	vec_sort(pmus, compare_pmus);
	strings_free(&names);
	free(devices);
	return ret;
}

void pmus_free(struct pmus *pmus)
{
	vec_each(pmu, pmus) {
		vec_each(format, &pmu->formats)
			free(format->name);
		vec_each(alias, &pmu->aliases) {
			free(alias->name);
			free(alias->terms);
			free(alias->unit);
		}
		vec_free(&pmu->formats);
		vec_free(&pmu->aliases);
		free(pmu->name);
		free(pmu->directory);
	}
	vec_free(pmus);
	pmus->core_count = 0;
}

struct pmu *pmus_find(const struct pmus *pmus, const char *name)
{
	vec_each(pmu, pmus)
		if (strcasecmp(pmu->name, name) == 0)
			return pmu;
	return NULL;
}

bool pmu_lists_cpu(const char *sysfs, const char *name, int cpu)
{
	struct cpuset cpus;

	return file_read_cpuset(&cpus, "%s/bus/event_source/devices/%s/cpus", sysfs, name) == 0 &&
	       cpuset_has(&cpus, cpu);
}

/* "config1:0-7,32-35". The bits are written as a list of CPUs is. */
static bool parse_format(struct pmu_format *format, const char *text)
{
	struct cpuset bits;

	text = text_after(text, "config");
	if (!text)
		return false;
	format->word = isdigit((unsigned char)*text) ? *text++ - '0' : 0;
	if (format->word >= PMU_CONFIG_WORDS || *text != ':' || cpuset_parse(&bits, text + 1) < 0)
		return false;
	format->bits = bits.bits[0];
	return format->bits && cpuset_next(&bits, 64) < 0;
}

const struct pmu_formats *pmu_formats(struct pmu *pmu)
{
	struct strings names = { 0 };

	if (pmu->has_formats)
		return &pmu->formats;
	pmu->has_formats = true;
	directory_list(&names, AT_FDCWD, "%s/format", pmu->directory);
	vec_each(name, &names) {
		char *text = file_read("%s/format/%s", pmu->directory, *name);
		struct pmu_format format;

		if (text && parse_format(&format, text)) {
			format.name = xstrdup(*name);
			vec_push(&pmu->formats, format);
		}
		free(text);
	}
	strings_free(&names);
	return &pmu->formats;
}

static void add_alias(struct pmu *pmu, const char *name)
{
	char *terms = file_read("%s/events/%s", pmu->directory, name), *scale, *unit;
	struct pmu_alias *alias;
	int snapshot = 0;

	if (!terms)
		return;
	scale = file_read("%s/events/%s.scale", pmu->directory, name);
	unit = file_read("%s/events/%s.unit", pmu->directory, name);
	file_read_int(&snapshot, "%s/events/%s.snapshot", pmu->directory, name);
	alias = vec_add(&pmu->aliases);
	alias->is_level = snapshot;
	alias->name = xstrdup(name);
	alias->terms = terms;
	alias->unit = unit ? unit : xstrdup("");
	alias->scale = scale ? strtod(scale, NULL) : 1;
	if (!isnormal(alias->scale))
		alias->scale = 1;
	free(scale);
}

/* Beside each event stand files that describe it. */
static bool is_attribute(const char *name)
{
	return text_ends_with(name, ".scale") || text_ends_with(name, ".unit") ||
	       text_ends_with(name, ".per-pkg") || text_ends_with(name, ".snapshot");
}

const struct pmu_aliases *pmu_aliases(struct pmu *pmu)
{
	struct strings names = { 0 };

	if (pmu->has_aliases)
		return &pmu->aliases;
	pmu->has_aliases = true;
	directory_list(&names, AT_FDCWD, "%s/events", pmu->directory);
	vec_each(name, &names)
		if (!is_attribute(*name))
			add_alias(pmu, *name);
	strings_free(&names);
	return &pmu->aliases;
}

const struct pmu_format *pmu_find_format(struct pmu *pmu, const char *name)
{
	const struct pmu_formats *formats = pmu_formats(pmu);

	vec_each(format, formats)
		if (strcasecmp(format->name, name) == 0)
			return format;
	return NULL;
}

const struct pmu_alias *pmu_find_alias(struct pmu *pmu, const char *name)
{
	const struct pmu_aliases *aliases = pmu_aliases(pmu);

	vec_each(alias, aliases)
		if (strcasecmp(alias->name, name) == 0)
			return alias;
	return NULL;
}

int pmu_read_cap(const struct pmu *pmu, const char *name, uint64_t *value)
{
	char *text = file_read("%s/caps/%s", pmu->directory, name);
	int ret = text ? parse_u64(text, value) : -errno;

	free(text);
	return ret;
}

/* Skips what numbers a box: "3" in uncore_imc_3 and hisi_sccl3_ddrc0, or an address in hex. */
static const char *skip_number(const char *text)
{
	size_t hex = strspn(text, "0123456789abcdef");

	if (!isdigit((unsigned char)*text))
		return text;
	return text + (text[hex] ? strspn(text, "0123456789") : hex);
}

bool pmu_same_family(const struct pmu *a, const struct pmu *b)
{
	const char *left = skip_number(a->name), *right = skip_number(b->name);

	while (*left && *left == *right) {
		left = skip_number(left + 1);
		right = skip_number(right + 1);
	}
	return *left == *right;
}

static const char *without_uncore(const char *name)
{
	return strncasecmp(name, "uncore_", 7) == 0 ? name + 7 : name;
}

/* In the catalogue, a comma stands where a number is in the middle: "hisi_sccl,ddrc". */
static bool matches_but_for_numbers(const char *actual, const char *name)
{
	for (;;) {
		size_t len = strcspn(name, ",");

		if (!len || strncasecmp(actual, name, len) != 0)
			return false;
		actual += len;
		if (!name[len]) {
			if (*actual == '_' && actual[1])
				return !*skip_number(actual + 1);
			return !*actual ||
			       (!isdigit((unsigned char)name[len - 1]) && !*skip_number(actual));
		}
		actual = skip_number(actual);
		actual += *actual == '_';
		name += len + 1;
	}
}

bool pmu_matches(const struct pmu *pmu, const char *name)
{
	if (strpbrk(name, "*?["))
		return fnmatch(name, pmu->name, FNM_CASEFOLD) == 0 ||
		       fnmatch(name, without_uncore(pmu->name), FNM_CASEFOLD) == 0;
	/* A hypervisor may show a hybrid model's P-cores as a plain CPU. */
	if (strcmp(pmu->name, "cpu") == 0 && strcasecmp(name, "cpu_core") == 0)
		return true;
	if (without_uncore(name) != name && pmu->kind != PMU_UNCORE)
		return false;
	return matches_but_for_numbers(without_uncore(pmu->name), without_uncore(name));
}
