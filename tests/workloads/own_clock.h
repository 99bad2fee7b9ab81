/* The time for which the calling thread was neither on a CPU nor waiting for one. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MS = 1000000 };

static inline long long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000LL * MS + now.tv_nsec;
}

/* Linux 6.12 adds a sleep to this if the thread is migrated meanwhile. */
static inline long long run_delay_ns(void)
{
	static __thread int fd;
	char line[100] = "";

	fd = fd ?: open("/proc/thread-self/schedstat", O_RDONLY);
	if (pread(fd, line, sizeof(line) - 1, 0) <= 0)
		err(1, "schedstat");
	return strtoll(line + strcspn(line, " "), NULL, 10);
}

/* For a pinned thread. Only the difference of two has a meaning. A switch would spoil one. */
static inline long long asleep_ns(void)
{
	for (;;) {
		long long delay = run_delay_ns(), ran = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		long long now = clock_ns(CLOCK_MONOTONIC);

		if (run_delay_ns() == delay)
			return now - ran - delay;
	}
}
