/* The parts of the BPF program that measure reasons. Each is loaded only if a column needs it. */
#pragma once

#include "counting/count_program.h"

struct producer {
	const char *what; /* it measures: "waits" */
	reason_set reasons;
	reason_set needs; /* of earlier producers, without which it does not work */

	/* Before loading: sizes its maps and chooses its hooks. It takes no room unless wanted. May
	 * be NULL. */
	void (*prepare)(struct count_program *program, const struct count_program_setup *setup,
			bool wanted);

	/* After loading: why this kernel cannot give its reasons, or NULL. May be NULL itself. */
	const char *(*obstacle)(const struct count_program *program);
};

/* Ends with one that has no reasons. */
const struct producer *producers(void);

/* These reasons and those that they need, without any that nothing measures. */
reason_set producers_reasons(reason_set wanted);

void producers_prepare(struct count_program *program, const struct count_program_setup *setup);
