/* Every event name that a machine knows, for listing and for suggestions. */
#pragma once

#include "event/resolver.h"

enum name_source {
	NAMES_SOFTWARE = 1 << 0, /* with duration_time */
	NAMES_CGROUP = 1 << 1,
	NAMES_HARDWARE = 1 << 2,
	NAMES_CACHE = 1 << 3,
	NAMES_SYSFS = 1 << 4,
	NAMES_CATALOG = 1 << 5,
	NAMES_CATALOG_UNCORE = 1 << 6,
	NAMES_LIBPFM = 1 << 7,
	NAMES_TRACEPOINT = 1 << 8,
};

/* It and its strings last only for the visit. */
struct event_name {
	const char *name;
	const char *alias;	 /* or NULL */
	const char *description; /* never NULL */
	enum name_source source;
	const struct pmu *pmu; /* for NAMES_SYSFS, which visits each box in turn */
	bool deprecated;
};

typedef void event_name_fn(void *context, const struct event_name *name);

/* "software", "catalog"... */
const char *name_source_text(enum name_source source);

/* Visits the chosen sources in the order above. Only the catalogue and tracefs can fail. */
int event_names_each(struct resolver *resolver, unsigned int sources, event_name_fn *visit,
		     void *context, struct error *err);
