/* The values that options take: numbers, durations and choices. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cmd/options.h"

int option_number(const char *option, const char *arg, uint64_t min, uint64_t max, uint64_t *value,
		  struct error *err)
{
	if (parse_u64(arg, value) || *value < min || *value > max)
		return error_usage(
			err, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			option, min, max, arg);
	return 0;
}

int option_duration(const char *option, const char *arg, uint64_t bare_unit_ns, uint64_t *ns,
		    struct error *err)
{
	if (parse_duration(arg, bare_unit_ns, ns) || !*ns)
		return error_usage(
			err, "%s takes a time above zero, such as 500ms, 5s or 1h30m, not '%s'",
			option, arg);
	return 0;
}

int option_choice(const char *option, const char *arg, const char *const *choices,
		  struct error *err)
{
	char *copy = xstrdup(arg), list[256] = "";
	struct nearest nearest = { .typed = text_trim(copy) };
	int found = -1;
	bool near;

	for (int i = 0; choices[i]; i++) {
		size_t len = strlen(list);

		if (strcasecmp(nearest.typed, choices[i]) == 0)
			found = i;
		nearest_offer(&nearest, choices[i]);
		snprintf(list + len, sizeof(list) - len, "%s%s", i ? ", " : "", choices[i]);
	}
	near = nearest_is_near(&nearest);
	free(copy);
	if (found >= 0)
		return found;
	if (near)
		return error_usage(err, "%s cannot be '%s'; did you mean '%s'? It takes %s", option,
				   arg, nearest.best, list);
	return error_usage(err, "%s cannot be '%s'; it takes %s", option, arg, list);
}
