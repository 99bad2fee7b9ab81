#include "render/figure.h"

#include <stdio.h>

struct number_text figure_text(const struct heading *heading, const struct figure *figure)
{
	struct number_text number, marked;

	if (figure->status == STATUS_NOT_SUPPORTED)
		return (struct number_text){ MARK_NOT_SUPPORTED };
	if (figure->status == STATUS_NOT_COUNTED)
		return (struct number_text){ MARK_NOT_COUNTED };
	number = heading->integral && !*heading->unit ? number_count(figure->count)
						      : number_human(figure->value, heading->unit);
	if (figure->status == STATUS_OK)
		return number;
	snprintf(marked.text, sizeof(marked.text), "%s%.30s",
		 figure->status == STATUS_SCALED ? MARK_SCALED : MARK_PARTIAL, number.text);
	return marked;
}

const char *short_name(const char *name)
{
	static const char *const names[][2] = {
		{ "cpu-clock", "clock" },	  { "context-switches", "switches" },
		{ "cpu-migrations", "migr" },	  { "page-faults", "faults" },
		{ "instructions", "instr" },	  { "branch-misses", "br-miss" },
		{ "cache-references", "c-refs" }, { "cache-misses", "c-miss" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i][0]) == 0)
			return names[i][1];
	return name;
}
