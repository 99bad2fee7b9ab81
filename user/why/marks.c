#include "why/marks.h"

#include <stdio.h>

#include "render/number.h"

const char *mark_kind(const struct mark *mark)
{
	static const char *const kinds[] = {
		[MARK_KILL] = "kill", [MARK_RESTART] = "restart", [MARK_LIMIT] = "limit"
	};

	return kinds[mark->kind];
}

static struct number_text limit_text(enum level level, double value)
{
	struct number_text text = { "none" };

	if (value && level <= LEVEL_CPUSET)
		snprintf(text.text, sizeof(text.text), "%.4g", value);
	else if (value)
		text = number_human(value, level_event(level)->unit);
	return text;
}

char *mark_text(const struct mark *mark)
{
	if (mark->kind == MARK_RESTART)
		return xstrdup("restarted");
	if (mark->kind == MARK_KILL)
		return xasprintf("%.0f killed for lack of memory", mark->after);
	return xasprintf("%s from %s to %s", level_event(mark->level)->name,
			 limit_text(mark->level, mark->before).text,
			 limit_text(mark->level, mark->after).text);
}
