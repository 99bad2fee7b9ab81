/* Terms, such as "umask=0x1", as bits of a perf_event_attr. */
#pragma once

#include <linux/perf_event.h>

#include "event/syntax.h"
#include "host/pmu.h"

/* "r01c2" or "r0x1c2". */
bool raw_code_parse(const char *text, uint64_t *config);

/* Whether key is a term of this PMU, or one that every PMU has. */
bool term_is_known(struct pmu *pmu, const char *key);

/* Replaces whatever the term's bits held. An unknown term gives -ENOENT. */
int term_apply(struct pmu *pmu, const struct term *term, struct perf_event_attr *attr,
	       struct error *err);
