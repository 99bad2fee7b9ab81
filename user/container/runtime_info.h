/* What the files of container runtimes say. They hold secrets too, so only named keys are taken. */
#pragma once

#include <sys/types.h>

#include "cgroup/labels.h"

enum { INFO_BYTES_MAX = 512 }; /* a longer value is cut */

/* A file below the host's root, and whose it must be. */
struct info_origin {
	char *path;
	uid_t owner;
};

/* A zeroed one is empty. The strings are owned. */
struct runtime_info {
	char *value[LABEL_COUNT];
	bool pause;		   /* the container only holds its pod's namespaces open */
	int pid;		   /* of its first process, or 0 */
	struct info_origin origin; /* of a name that can change; otherwise its path is NULL */
};

/* The same for many containers or pods, each under its id. */
struct info_entry {
	char *id;
	struct runtime_info info;
};

struct info_list {
	struct info_entry *at;
	size_t len, cap;
};

/* The first value given for a label stays. text may be NULL or empty. */
void info_set_once(struct runtime_info *info, enum label label, const char *text);
void info_free(struct runtime_info *info);
void info_list_free(struct info_list *list);

/* These take the text of a file, and add nothing if it is malformed. */
void info_from_oci(struct runtime_info *info, const char *text);	  /* config.json */
void info_from_docker(struct runtime_info *info, const char *text);	  /* config.v2.json */
void info_from_proxmox(struct runtime_info *info, const char *text);	  /* VMID.conf */
void info_from_podman_infra(struct runtime_info *info, const char *text); /* config.json */
void info_from_podman(struct info_list *list, const char *text);	  /* containers.json */

/* These take a name in one of the kubelet's log directories. */
void info_from_container_log(struct info_list *list, const char *name);
void info_from_pod_log(struct info_list *list, const char *name);
