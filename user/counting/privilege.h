/* Whether this process may load BPF programs and open counters. */
#pragma once

#include "base/error.h"

struct privileges {
	bool bpf, perfmon, sys_admin; /* effective capabilities */
	bool user_namespace;	      /* capabilities held in one do not count */
	int perf_errno;		      /* of a trial perf_event_open; 0 if it worked */
	int paranoid;		      /* kernel.perf_event_paranoid */
};

struct privileges privileges_read(void);

/* Both return 0, or -EPERM and a message of at most three lines that names the cure. */
int privileges_judge(const struct privileges *held, struct error *err);
int privilege_check(struct error *err);
