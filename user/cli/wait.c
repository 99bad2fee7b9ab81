#include "cli/wait.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "cli/signals.h"

static bool should_end(struct waiter *waiter)
{
	bool ended = false;
	int signal;

	while ((signal = signals_next(waiter->signals))) {
		if (signal != SIGCHLD)
			waiter->signal = signal;
		else if (waiter->workload->pid)
			ended |= workload_reap(waiter->workload);
	}
	return ended || waiter->signal;
}

int wait_until(struct waiter *waiter, struct tally *tally, uint64_t deadline_ns, struct error *err)
{
	struct pollfd fds[] = { { waiter->signals, POLLIN, 0 }, { waiter->feed->fd, POLLIN, 0 } };
	uint64_t now = now_ns();

	/* At least once, so that signals are heard even if every interval runs late. */
	do {
		/* The kernel may oversleep by a thousandth of the time asked for. */
		uint64_t left = deadline_ns > now ? deadline_ns - now : 0;
		struct timespec pause =
			timespec_of(left > 100 * NS_PER_MS ? left - left / 128 : left);
		int ret;

		if (ppoll(fds, ARRAY_SIZE(fds), deadline_ns == NO_DEADLINE ? NULL : &pause, NULL) <
			    0 &&
		    errno != EINTR)
			return error_errno(err, "cannot wait for the counters");
		ret = fds[1].revents ? waiter->feed->service(waiter->feed, tally, err) : 0;
		if (ret)
			return ret;
		if (fds[0].revents && should_end(waiter))
			return WAIT_ENDED;
	} while ((now = now_ns()) < deadline_ns);
	return WAIT_DEADLINE;
}
