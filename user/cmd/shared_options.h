/* The table behind enum option_group, and what each of its options does. */
#pragma once

#include "cmd/options.h"

enum { OPTION_KEY_HELP = 'h' };

struct shared_option {
	unsigned int group; /* 0: every command has it */
	struct argp_option argp;
};

/* Ends with an entry that has no name. */
const struct shared_option *shared_options(void);

int shared_option_apply(struct options *options, const struct syntax *syntax, int key,
			const char *arg, struct error *err);
