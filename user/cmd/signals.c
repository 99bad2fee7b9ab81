#include "cmd/signals.h"

#include <signal.h>
#include <unistd.h>

int signals_open(const int *signals, struct error *err)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	for (; *signals; signals++)
		sigaddset(&set, *signals);
	/* If our parent ignored SIGCHLD, children would vanish with their exit status. */
	if (sigismember(&set, SIGCHLD))
		signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return fd < 0 ? error_errno(err, "cannot watch for signals") : fd;
}

int signals_open_for_run(struct error *err)
{
	struct sigaction hangup;
	bool ignored = !sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN;

	return signals_open(
		(const int[]){ SIGINT, SIGTERM, SIGPIPE, SIGCHLD, ignored ? 0 : SIGHUP, 0 }, err);
}

int signals_read(int fd, struct signalfd_siginfo *info)
{
	return read(fd, info, sizeof(*info)) == sizeof(*info) ? (int)info->ssi_signo : 0;
}

int signals_next(int fd)
{
	struct signalfd_siginfo info;

	return signals_read(fd, &info);
}
