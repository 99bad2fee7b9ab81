/*
 * cgloop CGROUP MILLIONS...: a task in each cgroup, all at once, that runs so many million
 * instructions in user mode, plus a few dozen to start and end.
 */
#include <stdlib.h>

#include "spawn.h"

static void run_instructions(unsigned long count)
{
	unsigned long turns = count / 2;

#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

int main(int argc, char **argv)
{
	if (argc < 3 || argc % 2 == 0)
		errx(2, "usage: cgloop CGROUP MILLIONS...");
	for (int i = 1; i < argc; i += 2) {
		long millions = atol(argv[i + 1]);

		if (millions < 1)
			errx(2, "'%s' is not a number of millions", argv[i + 1]);
		if (!fork_into(argv[i])) {
			run_instructions(millions * 1000000);
			_exit(0);
		}
	}
	for (int i = 1; i < argc; i += 2)
		reap(-1);
	return 0;
}
