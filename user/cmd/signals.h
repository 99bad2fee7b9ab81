/* Signals as something to poll. */
#pragma once

#include <sys/signalfd.h>

#include "base/error.h"

/* Blocks these signals, which end in 0, and returns a descriptor that yields them, or -errno. */
int signals_open(const int *signals, struct error *err);

/* Those that end a run, and SIGCHLD. SIGHUP is left out if it is ignored, as under nohup. */
int signals_open_for_run(struct error *err);

/* The next signal that is waiting, or 0. */
int signals_next(int fd);

/* The same, with who sent it and how. */
int signals_read(int fd, struct signalfd_siginfo *info);
