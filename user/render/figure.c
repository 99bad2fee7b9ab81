#include "render/figure.h"

#include <stdio.h>

struct number_text figure_marked(struct number_text number, enum status status)
{
	struct number_text marked;

	if (status != STATUS_SCALED && status != STATUS_PARTIAL)
		return number;
	snprintf(marked.text, sizeof(marked.text), "%s%.30s",
		 status == STATUS_SCALED ? MARK_SCALED : MARK_PARTIAL, number.text);
	return marked;
}

struct number_text figure_text(const struct heading *heading, const struct figure *figure)
{
	struct number_text number;

	if (figure->status == STATUS_NOT_SUPPORTED)
		return (struct number_text){ MARK_NOT_SUPPORTED };
	if (figure->status == STATUS_NOT_COUNTED)
		return (struct number_text){ MARK_NOT_COUNTED };
	number = heading->integral && !*heading->unit ? number_count(figure->count)
						      : number_human(figure->value, heading->unit);
	return figure_marked(number, figure->status);
}

const char *short_name(const char *name)
{
	static const char *const names[][2] = {
		{ "cpu-clock", "clock" },	  { "context-switches", "switches" },
		{ "cpu-migrations", "migr" },	  { "page-faults", "faults" },
		{ "instructions", "instr" },	  { "branch-misses", "br-miss" },
		{ "cache-references", "c-refs" }, { "cache-misses", "c-miss" },
		{ "cpu_limit_used", "cpu/lim" },  { "memory_limit_used", "mem/lim" },
		{ "throttled", "throt" },	  { "cpu_pressure", "press" },
		{ "memory-usage", "memory" },	  { "io-read-bytes", "read" },
		{ "io-write-bytes", "written" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i][0]) == 0)
			return names[i][1];
	return name;
}

char *doubt_text(const struct report *report, const struct row *row)
{
	const struct figure *worst = NULL;
	const struct heading *heading;

	for (const struct figure *each = row->figures;
	     each < row->figures + report->events + report->metrics; each++) {
		bool implied = report->headings[each - row->figures].implied &&
			       !report->headings[each - row->figures].optional;

		if (!implied && figure_is_doubtful(each) &&
		    (!worst || each->doubt * worst->value > worst->doubt * each->value))
			worst = each;
	}
	if (!worst)
		return NULL;
	heading = &report->headings[worst - row->figures];
	return xasprintf("%s of %s may be off by %s", heading->name, row->labels.title ?: row->name,
			 heading->integral && !*heading->unit
				 ? number_count((uint64_t)worst->doubt).text
				 : number_human(worst->doubt, heading->unit).text);
}
