/* What the files of container runtimes say. They hold secrets too, so only named keys are taken. */
#pragma once

#include "cgroup/labels.h"

enum { FACT_BYTES_MAX = 512 }; /* a longer value is cut */

/* A zeroed one knows nothing. The strings are owned. */
struct facts {
	char *value[LABEL_COUNT];
	bool pause; /* the container only holds its pod's namespaces open */
	int pid;    /* of its first process, or 0 */
};

/* Facts about many containers or pods, each under its id. */
struct listed_facts {
	char *id;
	struct facts facts;
};

struct facts_list {
	struct listed_facts *at;
	size_t len, cap;
};

/* The first value given for a label stays. text may be NULL or empty. */
void facts_offer(struct facts *facts, enum label label, const char *text);
void facts_free(struct facts *facts);
void facts_list_free(struct facts_list *list);

/* These take the text of a file, and add nothing if it is malformed. */
void facts_from_oci(struct facts *facts, const char *text);	   /* config.json */
void facts_from_docker(struct facts *facts, const char *text);	   /* config.v2.json */
void facts_from_proxmox(struct facts *facts, const char *text);	   /* VMID.conf */
void facts_from_podman(struct facts_list *list, const char *text); /* containers.json */

/* These take a name in one of the kubelet's log directories. */
void facts_from_container_log(struct facts_list *list, const char *name);
void facts_from_pod_log(struct facts_list *list, const char *name);
