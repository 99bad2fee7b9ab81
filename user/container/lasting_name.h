/* What a cgroup is called across restarts and deploys, which change its id and its path. */
#pragma once

#include "cgroup/labels.h"

/*
 * "NAMESPACE/POD/CONTAINER", as far as the labels have them, with the pod's generated suffixes left
 * out. A container without a name goes by its image. NULL if they have none. The caller frees it.
 */
char *lasting_name(const struct labels *labels);

/* The pod's name less those suffixes, or less a StatefulSet's ordinal. The caller frees it. */
char *workload_of_pod(const char *pod);
