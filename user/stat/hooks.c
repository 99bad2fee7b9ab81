#include "stat/hooks.h"

#include <errno.h>
#include <unistd.h>

static int run_hook(const char *option, const char *text, const struct waiter *like,
		    struct tally *tally, struct error *err)
{
	struct workload shell = { .descriptors = like->workload->descriptors };
	struct waiter waiter = { .signals = like->signals, .feed = like->feed, .workload = &shell };
	char *argv[] = { "/bin/sh", "-c", (char *)text, NULL };
	int ret;

	if (!text)
		return 0;
	ret = workload_start(&shell, argv, err) ?: wait_until(&waiter, tally, NO_DEADLINE, err);
	workload_free(&shell);
	if (ret < 0)
		return ret;
	if (waiter.signal)
		return error_set(err, -EINTR, "the command of %s was interrupted", option);
	if (shell.status)
		return error_set(err, -ECANCELED, "the command of %s failed with status %d", option,
				 shell.status);
	return 0;
}

int hooks_before(const struct hooks *hooks, const struct waiter *waiter, struct tally *tally,
		 struct error *err)
{
	int ret = run_hook("--pre", hooks->pre, waiter, tally, err);

	if (!ret && hooks->sync)
		sync();
	return ret;
}

int hooks_after(const struct hooks *hooks, const struct waiter *waiter, struct tally *tally,
		struct error *err)
{
	return run_hook("--post", hooks->post, waiter, tally, err);
}
