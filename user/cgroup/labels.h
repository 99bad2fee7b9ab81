/* What people call a cgroup. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/prefetch.h"
#include "base/vec.h"

/* History stores these numbers, so a new label goes last. */
enum label {
	LABEL_KIND,
	LABEL_UNIT,
	LABEL_CONTAINER,
	LABEL_CONTAINER_ID,
	LABEL_IMAGE,
	LABEL_POD,
	LABEL_POD_UID,
	LABEL_NAMESPACE,
	LABEL_QOS,
	LABEL_RUNTIME,
	LABEL_USER,
	LABEL_WORKLOAD,
	LABEL_COUNT
};

/*
 * A cgroup below a unit, pod or container carries that one's labels too, except `kind`, which says
 * what this very cgroup is. The strings are owned, untrusted, and NULL where they do not apply.
 */
struct labels {
	char *value[LABEL_COUNT];
	char *title;	       /* what a table shows in place of the directory's name, or NULL */
	bool settled;	       /* false while metadata may still appear */
	unsigned int version;  /* rises with every change; even settled labels change, if rarely */
	struct strings former; /* what was replaced, kept for whoever still borrows it */

	/* The namer's own state. */
	unsigned int own;	     /* a bit for each label that is not the parent's */
	uint64_t first_ns, retry_ns; /* retry_ns is 0 unless metadata is awaited */
};

/* Prefetches whether they are settled. Accepts NULL. */
static inline void labels_prefetch(const struct labels *labels)
{
	if (labels)
		prefetch_line(&labels->settled);
}

/* Whether two namespaces may each have something of one name under this label. */
static inline bool label_needs_namespace(enum label label)
{
	return label == LABEL_POD || label == LABEL_WORKLOAD;
}

/* As spelled in JSON and Prometheus: "container_id". */
const char *label_name(enum label label);

/* Frees labels and their strings. Accepts NULL. */
void labels_free(struct labels *labels);

/* Makes *field, which is a value or the title of labels, a copy of text. text may be NULL. */
void labels_set(struct labels *labels, char **field, const char *text);

/* Either may be NULL. */
bool labels_equal(const char *a, const char *b);

/* Turns systemd's "\x2d" back into "-". The caller frees the result. */
char *unit_decode(const char *name);
