#include "cmd/command_word.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/mem.h"
#include "cgroup/workload.h"

/* 0 if there is a file to try, or else the exit status. */
static int look_at(const char *path)
{
	struct stat info;

	if (stat(path, &info))
		return errno == ENOENT || errno == ENOTDIR ? EXIT_NOT_FOUND : 0;
	return S_ISDIR(info.st_mode) ? EXIT_CANNOT_RUN : 0;
}

/* Looks where execvp() will. */
static bool is_on_path(const char *word)
{
	char *list = xstrdup(getenv("PATH") ?: "/bin:/usr/bin"), *rest = list;
	bool found = false;

	for (const char *directory; !found && (directory = strsep(&rest, ":"));) {
		char *path = xasprintf("%s/%s", *directory ? directory : ".", word);
		struct stat info;

		found = !stat(path, &info) && !S_ISDIR(info.st_mode);
		free(path);
	}
	free(list);
	return found;
}

int command_word_check(const char *word)
{
	int status;

	if (!word)
		return 0;
	if (strchr(word, '/')) {
		status = look_at(word);
		if (status)
			log_info("cannot run '%s': there is no such program%s", word,
				 *word == '.' ? ""
					      : "; to select a cgroup, put -G before its path");
		return status;
	}
	if (is_on_path(word))
		return 0;
	log_info("cannot run '%s': there is no such program; to select a container or a systemd "
		 "unit, write --container %s or --unit %s",
		 word, word, word);
	return EXIT_NOT_FOUND;
}
