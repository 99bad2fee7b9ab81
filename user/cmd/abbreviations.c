#include "cmd/abbreviations.h"

#include <string.h>

#include "base/mem.h"
#include "base/text.h"

static const struct abbreviation {
	const char *command, *shortest, *option;
} kept[] = {
	{ "doctor", "v", "verbose" },
	{ "profile", "de", "debug-dir" },
	{ "profile", "i", "image" },
	{ "profile", "m", "min-percent" },
	{ "profile", "no", "no-children" },
	{ "profile", "o", "output" },
	{ "profile", "ti", "timeout" },
	{ "serve", "d", "depth" },
	{ "serve", "ma", "max-series" },
	{ "serve", "no", "no-scale" },
	{ "serve", "re", "read-via" },
	{ "serve", "sc", "schema" },
	{ "serve", "to", "topdown" },
	{ "stat", "a", "all" },
	{ "stat", "de", "depth" },
	{ "stat", "interval-", "interval-count" },
	{ "stat", "no", "no-scale" },
	{ "stat", "po", "pod" },
	{ "stat", "sy", "sysfs" },
	{ "stat", "ti", "timeout" },
	{ "stat", "u", "unit" },
	{ "top", "d", "depth" },
	{ "top", "u", "unit" },
};

const char *kept_abbreviation(const char *command, const char *word)
{
	const char *name = text_after(word, "--");
	size_t len = name ? strcspn(name, "=") : 0;

	for (const struct abbreviation *each = kept; len && each < kept + ARRAY_SIZE(kept); each++)
		if (strcmp(each->command, command) == 0 && text_after(name, each->shortest) &&
		    len < strlen(each->option) && strncmp(each->option, name, len) == 0)
			return each->option;
	return NULL;
}
