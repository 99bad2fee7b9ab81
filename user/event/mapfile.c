#include "event/mapfile.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

/* cgperf-get-catalog writes to the first, which no package owns. */
static const char *const installed[] = {
	"/var/lib/cgperf/catalog",
	CGPERF_PREFIX "/share/cgperf/catalog",
};

static bool try_root(struct model_location *location, const char *root, const char *below,
		     const struct cpuid *id)
{
	char *path = xasprintf("%s%s/%s", root, below, id->vendor == CPU_ARM ? "arm64" : "x86");

	if (access(path, F_OK) != 0) {
		free(path);
		return false;
	}
	location->architecture = path;
	return true;
}

static bool find_root(struct model_location *location, const char *directory,
		      const struct cpuid *id)
{
	if (directory)
		return try_root(location, directory, "", id) ||
		       try_root(location, directory, "/tools/perf/pmu-events/arch", id);
	directory = getenv("CGPERF_CATALOG");
	if (directory)
		return *directory && try_root(location, directory, "", id);
	for (size_t i = 0; i < ARRAY_SIZE(installed); i++)
		if (try_root(location, installed[i], "", id))
			return true;
	return false;
}

/* Each line is "ID,VERSION,DIRECTORY,TYPE", and the first that matches wins. */
static char *find_model(char *mapfile, const struct cpuid *id)
{
	for (char *line; (line = strsep(&mapfile, "\n"));) {
		char *pattern = text_trim(strsep(&line, ",")), *version = strsep(&line, ",");
		char *model = strsep(&line, ",");

		if (version && model && *pattern != '#' && cpuid_matches(id, pattern))
			return xstrdup(text_trim(model));
	}
	return NULL;
}

int model_locate(struct model_location *location, const char *directory, const struct cpuid *id,
		 struct error *err)
{
	char *mapfile;

	*location = (struct model_location){ 0 };
	if (!find_root(location, directory, id)) {
		if (directory)
			return error_usage(
				err,
				"%s is no event catalogue for this CPU: --catalog takes a "
				"kernel's tools/perf/pmu-events/arch",
				directory);
		location->advice =
			xstrdup("vendor events and metrics need a catalogue: run 'sudo "
				"cgperf-get-catalog' ('sudo make catalog' in a checkout)");
		return 0;
	}
	mapfile = file_read("%s/mapfile.csv", location->architecture);
	if (!mapfile)
		return error_set(err, -EIO, "cannot read %s/mapfile.csv: %s",
				 location->architecture, strerror(errno));
	location->model = find_model(mapfile, id);
	if (!location->model)
		location->advice =
			xasprintf("the catalogue in %s lacks this CPU (%s): take a newer "
				  "kernel's with 'sudo cgperf-get-catalog KERNEL-TREE'",
				  location->architecture, *id->text ? id->text : "unknown");
	free(mapfile);
	return 0;
}

void model_location_free(struct model_location *location)
{
	free(location->architecture);
	free(location->model);
	free(location->advice);
	*location = (struct model_location){ 0 };
}
