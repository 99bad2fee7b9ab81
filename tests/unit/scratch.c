#include "unit/scratch.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/mem.h"
#include "unit/unit.h"

char *scratch_make(void)
{
	char *root = xstrdup("/tmp/cgperf-test.XXXXXX");

	assert_non_null(mkdtemp(root));
	return root;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	return remove(path);
}

void scratch_remove(char *root)
{
	assert_int_equal(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
	free(root);
}

void scratch_write(const char *root, const char *text, const char *path_format, ...)
{
	char path[PATH_MAX];
	int len = snprintf(path, sizeof(path), "%s/", root);
	va_list args;
	FILE *file;

	va_start(args, path_format);
	vsnprintf(path + len, sizeof(path) - len, path_format, args);
	va_end(args);
	for (char *slash = strchr(path + len, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}
