#include "top/names.h"

#include <string.h>

#include "base/escape.h"
#include "base/mem.h"

#define ELLIPSIS ".."

static size_t width_on_screen(const char *text)
{
	char *safe = escape_terminal(text);
	size_t width = text_width(safe);

	free(safe);
	return width;
}

static char *without_unit_type(const char *name)
{
	static const char *const types[] = { ".service", ".scope", ".slice" };
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; dot && dot > name && dot[-1] != '/' && i < ARRAY_SIZE(types); i++)
		if (strcmp(dot, types[i]) == 0)
			return xstrndup(name, dot - name);
	return xstrdup(name);
}

static char *without_ancestors(const char *path, size_t columns)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		if (strlen(ELLIPSIS) + width_on_screen(slash) <= columns)
			return xasprintf(ELLIPSIS "%s", slash);
	return xstrdup(strrchr(path, '/') + 1);
}

char *name_shorten(const char *name, size_t columns)
{
	char *plain, *tail;

	if (width_on_screen(name) <= columns)
		return xstrdup(name);
	plain = without_unit_type(name);
	if (*plain != '/' || width_on_screen(plain) <= columns)
		return plain;
	tail = without_ancestors(plain, columns);
	free(plain);
	return tail;
}
