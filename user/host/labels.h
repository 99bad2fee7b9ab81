/* What people call a cgroup. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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
	LABEL_COUNT
};

/*
 * A cgroup below a unit, pod or container carries that one's labels too, except `kind`, which says
 * what this very cgroup is. The strings are owned, untrusted, and NULL where they do not apply.
 */
struct labels {
	char *value[LABEL_COUNT];
	char *title;  /* what a table shows in place of the directory's name, or NULL */
	bool settled; /* false while metadata may yet turn up */
	uint64_t retry_ns;
};

/* As spelled in JSON and Prometheus: "container_id". */
const char *label_name(enum label label);

/* In any letter case; -1 if there is no such label. */
int label_find(const char *name);

/* Frees labels and their strings. Accepts NULL. */
void labels_free(struct labels *labels);
