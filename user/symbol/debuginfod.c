/* libdebuginfod brings libcurl and some thirty other libraries, so it is not linked. */
#include "symbol/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

#define LIBRARY "libdebuginfod.so.1"

typedef int progress_fn(void *client, long done, long total);

/* The signals that end a run are blocked, so they show only as pending. */
static bool interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static int cancel_if_interrupted(void *client, long done, long total)
{
	(void)client, (void)done, (void)total;
	return interrupted();
}

int debuginfod_check(struct error *err)
{
	const char *urls = getenv("DEBUGINFOD_URLS") ?: "";

	if (urls[strspn(urls, " ")])
		return 0;
	return error_usage(err, "--debuginfod asks the servers in DEBUGINFOD_URLS, which is empty; "
				"set it, and give sudo --preserve-env=DEBUGINFOD_URLS");
}

static void load(struct debuginfod *servers)
{
	void (*set_progress)(void *client, progress_fn *progress);
	void *library, *(*begin)(void);

	servers->tried = true;
	library = dlopen(LIBRARY, RTLD_NOW);
	begin = library ? dlsym(library, "debuginfod_begin") : NULL;
	if (!begin) {
		log_warn("--debuginfod needs " LIBRARY ", which cannot be loaded; install "
			 "libdebuginfod1");
		return;
	}
	set_progress = dlsym(library, "debuginfod_set_progressfn");
	servers->find = dlsym(library, "debuginfod_find_debuginfo");
	servers->end = dlsym(library, "debuginfod_end");
	servers->client = begin();
	if (!servers->client)
		return;
	set_progress(servers->client, cancel_if_interrupted);
	log_info("asking DEBUGINFOD_URLS for debug files; Ctrl-C reports without them");
}

int debuginfod_download(struct debuginfod *servers, const char *build_id, const char *path)
{
	int fd;

	if (!servers->tried)
		load(servers);
	if (!servers->client || servers->stopped || interrupted())
		return -ENOENT;
	fd = servers->find(servers->client, (const unsigned char *)build_id, 0, NULL);
	log_debug("debuginfod, for %s: %s", path, fd < 0 ? strerror(-fd) : "found");
	/* Each further file could cost another time-out. */
	servers->stopped = fd < 0 && fd != -ENOENT && fd != -EFBIG;
	if (servers->stopped && !interrupted())
		log_warn("debuginfod failed for %s, and is not asked again: %s; check "
			 "DEBUGINFOD_URLS",
			 path, strerror(-fd));
	return fd;
}

void debuginfod_close(struct debuginfod *servers)
{
	if (servers->client)
		servers->end(servers->client);
	servers->client = NULL;
}
