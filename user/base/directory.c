#include "base/directory.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

int directory_list(struct strings *names, int at, const char *format, ...)
{
	struct dirent **entries;
	char path[PATH_MAX];
	va_list args;
	int count;

	va_start(args, format);
	count = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (count >= (int)sizeof(path))
		return -ENAMETOOLONG;
	count = scandirat(at, path, &entries, NULL, versionsort);
	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			strings_add(names, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return 0;
}
