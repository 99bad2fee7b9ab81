/* The command line of `cgperf profile`. */
#pragma once

#include "cmd/options.h"
#include "profile/entries.h"
#include "profile/hide.h"
#include "profile_abi.h"

enum profile_format { PROFILE_TABLE, PROFILE_JSON, PROFILE_FOLDED, PROFILE_PPROF, PROFILE_SVG };

#define FREQUENCY_MAX UINT64_MAX /* -F max */

struct profile_options {
	struct options shared;
	enum profile_format format;
	uint64_t frequency, period; /* as given; 0 if not */
	enum profile_unwinder unwinder;
	uint32_t stack_size;
	bool off_cpu, cpu_wait, no_inlines, debuginfod, has_sort, dry_run;
	uint64_t max_memory;  /* bytes */
	const char *baseline; /* its path, or NULL */
	struct hidden hidden;
	struct strings debug_dirs;
	struct entries_request rows;
};

/* As options_parse(). Free the options in every case. */
int profile_options_parse(struct profile_options *options, int argc, char **argv,
			  struct error *err);
void profile_options_free(struct profile_options *options);
