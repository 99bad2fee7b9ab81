/* A catalogue. Form feeds part the input into the files named below; the rest are left valid. */
#include <assert.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "event/catalog.h"
#include "fuzz/fuzz.h"

static const char *const directories[] = { "x86", "x86/m" };
static const struct {
	const char *path, *otherwise;
} files[] = {
	{ "x86/m/core.json", "[]" },	     { "x86/standard.json", "[]" },
	{ "x86/m/counter.json", "[]" },	     { "x86/m/uncore.json", "[]" },
	{ "x86/m/metricgroups.json", "{}" }, { "x86/mapfile.csv", "GenuineIntel-6-8F,v1,m,core" },
};

static char root[] = "/dev/shm/cgperf-fuzz-XXXXXX";

static const char *below_root(char path[static 128], const char *name)
{
	snprintf(path, 128, "%s/%s", root, name);
	return path;
}

static void remove_root(void)
{
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(below_root(path, files[i].path));
	for (size_t i = ARRAY_SIZE(directories); i > 0; i--)
		rmdir(below_root(path, directories[i - 1]));
	rmdir(root);
}

static void write_files(char *text)
{
	char path[128];

	if (strstr(root, "XXXXXX")) {
		if (!mkdtemp(root) || atexit(remove_root))
			abort();
		for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
			mkdir(below_root(path, directories[i]), 0700);
	}
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const char *part = strsep(&text, "\f");
		FILE *file = fopen(below_root(path, files[i].path), "we");

		assert(file);
		fputs(part && *part ? part : files[i].otherwise, file);
		fclose(file);
	}
}

static void ask(struct catalog *catalog)
{
	const struct catalog_metrics *metrics;
	const struct catalog_events *events;
	const struct catalog_event *found;
	struct error err;
	int general, fixed;

	if (catalog_counters(catalog, "uncore_imc_0", &general, &fixed, &err) == 0)
		assert(general >= 0 && general <= 64 && fixed >= 0 && fixed <= 64);
	catalog_find_event(catalog, "UNC_M_READS", &found, &err);
	if (catalog_metrics(catalog, &metrics, &err) == 0)
		vec_each(metric, metrics) {
			assert(*metric->name && *metric->expression);
			catalog_group_description(catalog, metric->name);
		}
	if (catalog_events(catalog, true, &events, &err) < 0)
		return;
	vec_each(event, events) {
		catalog_find_event(catalog, (*event)->name, &found, &err);
		while (found && found != *event)
			found = found->same_name;
		assert(found && *found->terms && found->description &&
		       (!found->pmu || *found->pmu));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct catalog *catalog;
	struct error err;
	struct cpuid id;

	cpuid_parse(&id, text, &err);
	cpuid_parse(&id, "GenuineIntel-6-8F-8", &err);
	write_files(text);
	catalog = catalog_new(root, &id);
	ask(catalog);
	catalog_free(catalog);
	free(text);
	return 0;
}
