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
	FROM_PODMAN_INFRA = 1 << 8,
};

enum path_role {
	PATH_IS_PLAIN,	  /* it adds nothing to its parent's labels */
	PATH_IS_POD,	  /* a group of containers */
	PATH_IS_WORKLOAD, /* a container, virtual machine or job */
};

struct path_rule {
	const char *pattern;
	enum path_role role;
	const char *kind;
	const char *runtime; /* NULL if the path does not tell */
	unsigned int sources;
	bool needs_metadata; /* other things have such paths too, so metadata must confirm it */
};

/* The strings are empty where the rule has no such part. */
struct path_match {
	const struct path_rule *rule;
	char id[NAME_MAX + 1];
	char name[NAME_MAX + 1];
	char pod_uid[NAME_MAX + 1]; /* of a Kubernetes pod */
	char qos[NAME_MAX + 1];
};

/* Finds the first rule that matches the end of path. */
bool path_rules_match(struct path_match *match, const char *path);

/* "service", "scope", "slice" and so on if systemd would take name for a unit; otherwise NULL. */
const char *systemd_unit_type(const char *name);
