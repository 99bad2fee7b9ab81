/* The controller reader that runs bpf/controllers.bpf.c. */
#pragma once

#include "cgroup/controller_reader.h"
#include "host/topology.h"
#include "plan/columns.h"

/*
 * Marks the columns from cgroup files that this host cannot give as unsupported. Returns a reader
 * if any of the rest needs one, or else NULL. Call libbpf_prepare() first. topology is borrowed.
 */
struct controller_reader *controllers_open(struct columns *columns,
					   const struct cgroup_mount *mount,
					   const struct topology *topology);
