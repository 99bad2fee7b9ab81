/* What a cgroup's path alone says about it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* The files in which a name may be found, as bits. */
enum metadata_source {
	FROM_DOCKER = 1 << 0,
	FROM_CONTAINERD = 1 << 1,
	FROM_CRIO = 1 << 2,
	FROM_PODMAN = 1 << 3,
	FROM_CONTAINER_LOGS = 1 << 4,
	FROM_POD_LOGS = 1 << 5,
	FROM_PROXMOX = 1 << 6,
	FROM_CTR = 1 << 7,
};

enum layout_role {
	LAYOUT_PLAIN,	 /* it adds nothing to its parent's labels */
	LAYOUT_POD,	 /* a group of containers */
	LAYOUT_WORKLOAD, /* a container, virtual machine or job */
};

struct layout_rule {
	const char *pattern;
	enum layout_role role;
	const char *kind;
	const char *runtime; /* NULL if the path does not tell */
	unsigned int sources;
	bool unproven; /* the path fits other things too, so only metadata can confirm it */
};

/* The strings are empty where the rule has no such part. */
struct layout {
	const struct layout_rule *rule;
	char id[NAME_MAX + 1];
	char name[NAME_MAX + 1];
	char pod_uid[NAME_MAX + 1]; /* of a Kubernetes pod */
	char qos[NAME_MAX + 1];
};

/* Finds the first rule that fits the end of path. */
bool layout_match(struct layout *layout, const char *path);

/* "service", "scope", "slice" and so on if systemd would take name for a unit; otherwise NULL. */
const char *layout_unit_type(const char *name);
