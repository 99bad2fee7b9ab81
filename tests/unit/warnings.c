#include "unit/warnings.h"

#include "base/log.h"

static void keep(void *lines, const char *line)
{
	strings_add(lines, line);
}

void warnings_catch(struct strings *lines)
{
	*lines = (struct strings){ 0 };
	log_redirect(keep, lines);
}

void warnings_end(struct strings *lines)
{
	log_redirect(NULL, NULL);
	strings_free(lines);
}

int warnings_with(const struct strings *lines, const char *text)
{
	int count = 0;

	vec_each(line, lines)
		count += strstr(*line, text) != NULL;
	return count;
}
