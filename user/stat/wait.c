#include "stat/wait.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "cmd/signals.h"

/* Before Linux 6.9 no descriptor tells of a thread's exit, so procfs is looked at this often. */
enum { EXIT_CHECK_MS = 100 };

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

static int serve_until_readable(struct waiter *waiter, struct tally *tally, int timer,
				struct error *err)
{
	enum { SIGNALS, FEED, TIMER };
	struct pollfd fds[] = { { waiter->signals, POLLIN, 0 },
				{ waiter->feed->fd, POLLIN, 0 },
				{ timer, POLLIN, 0 } };

	while (!fds[TIMER].revents) {
		int ret = 0;

		if (poll(fds, ARRAY_SIZE(fds), waiter->listed ? EXIT_CHECK_MS : -1) < 0 &&
		    errno != EINTR)
			return error_errno(err, "cannot wait for the counters");
		if (fds[FEED].revents)
			ret = waiter->feed->service(waiter->feed, tally, err);
		if (ret)
			return ret;
		if (fds[SIGNALS].revents && should_end(waiter))
			return WAIT_ENDED;
		if (waiter->listed && task_list_has_ended(waiter->listed, waiter->paths))
			return WAIT_ENDED;
	}
	return WAIT_DEADLINE;
}

/* A timer, because poll's own timeout has slack, and stands still while we are stopped. */
int wait_until(struct waiter *waiter, struct tally *tally, uint64_t deadline_ns, struct error *err)
{
	const struct itimerspec when = { .it_value = timespec_of(deadline_ns) };
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), ret;

	if (timer < 0 || timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL))
		ret = error_errno(err, "cannot set a timer");
	else
		ret = serve_until_readable(waiter, tally, timer, err);
	if (timer >= 0)
		close(timer);
	return ret;
}
