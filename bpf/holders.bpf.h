/* Names the cgroup that holds a limit, on whichever hierarchy its controller is. */
#pragma once

#include "run_queue.bpf.h"

enum { MAX_CGROUP_DEPTH = 32 };

static __always_inline struct cgroup_subsys_state *controller_at(struct task_struct *task, __u64 id)
{
	return (void *)probe_word(BPF_CORE_READ(task, cgroups)->subsys + id);
}

#define controller_of(task, id)                                                        \
	(bpf_core_enum_value_exists(enum cgroup_subsys_id, id)                         \
		 ? controller_at(task, bpf_core_enum_value(enum cgroup_subsys_id, id)) \
		 : 0)

/*
 * The id of a limit's cgroup, or 0. Under cgroup v1 it may be in another hierarchy than the one
 * that is counted, and then it is the task's cgroup or ancestor of the same name, if there is one.
 */
static __always_inline __u64 id_of_limit(struct cgroup *limit, __u64 task)
{
	struct cgroup *cgroup;
	__u32 name;

	if (BPF_CORE_READ(limit, root, hierarchy_id) == hierarchy)
		return BPF_CORE_READ(limit, kn, id);
	name = BPF_CORE_READ(limit, kn, hash);
	cgroup = probe_cgroup((struct task_struct *)task);
#pragma nounroll
	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, hash) == name)
			return BPF_CORE_READ(cgroup, kn, id);
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return 0;
}

__noinline __u64 id_of_holder(__u64 controller, __u64 task)
{
	return id_of_limit(BPF_CORE_READ((struct cgroup_subsys_state *)controller, cgroup), task);
}
