/* How busy the CPUs of each place were. */
#pragma once

#include "rows/report.h"

struct place_load {
	char name[sizeof(((struct place *)0)->name)];
	int socket, first_cpu, cpus;
	double share; /* of its CPUs' time, from 0 to 1 */
};

struct loads {
	struct place_load *at; /* by socket, and then by first CPU */
	size_t len, cap;
};

/*
 * The load that the row of anchor made, or that every cgroup made if anchor is NULL. The tally
 * is per CPU. There are no places if no clock was counted. Free the result with vec_free().
 */
struct loads loads_of(const struct tally *tally, enum place_kind kind,
		      const struct report_request *request, struct cgroup *anchor);
