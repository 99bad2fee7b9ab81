/*
 * cghold cycles|instructions COUNT: pins so many counters on CPU 0, as another user of the PMU
 * would. Prints "holding" once all of them run, and goes on until it is killed.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_HARDWARE,
					.pinned = 1 };

	if (argc != 3)
		errx(2, "usage: cghold cycles|instructions COUNT");
	attr.config = strcmp(argv[1], "cycles") == 0 ? PERF_COUNT_HW_CPU_CYCLES
						     : PERF_COUNT_HW_INSTRUCTIONS;
	for (int i = 0; i < atoi(argv[2]); i++) {
		int counter = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
		uint64_t value;

		if (counter < 0)
			err(1, "perf_event_open");
		/* A pinned event that found no room reads as an empty file. */
		if (read(counter, &value, sizeof(value)) != sizeof(value))
			errx(1, "no room for counter %d", i + 1);
	}
	dprintf(STDOUT_FILENO, "holding\n");
	pause();
	return 0;
}
