/* Which cgroup a task is in, by the hierarchy that user space chose. */
#pragma once

#include "vmlinux.h"

#include "kernel_memory.bpf.h"

/* struct cgroup_mount's `hierarchy`: 0 for v2, or the number of v1's perf_event hierarchy. */
const volatile int hierarchy;

/* For a task that the verifier knows the type of, such as an argument of a tp_btf program. */
static __always_inline struct cgroup_subsys_state *perf_css(struct task_struct *task)
{
	return task->cgroups
		->subsys[bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id)];
}

static __always_inline __u64 cgroup_of(struct task_struct *task)
{
	return hierarchy ? perf_css(task)->cgroup->kn->id : task->cgroups->dfl_cgrp->kn->id;
}

/* The same for any other task, such as bpf_get_current_task()'s. */
static __always_inline struct cgroup *probe_cgroup(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state **slots = set->subsys, *css;

	if (!hierarchy)
		return BPF_CORE_READ(set, dfl_cgrp);
	css = (void *)probe_word(slots +
				 bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
	return BPF_CORE_READ(css, cgroup);
}

static __always_inline __u64 probe_cgroup_of(struct task_struct *task)
{
	struct cgroup *cgroup = probe_cgroup(task);

	return BPF_CORE_READ(cgroup, kn, id);
}

/* Of the task that made the socket, or its listener. */
static __always_inline __u64 cgroup_of_socket(__u64 address)
{
	struct sock *sk = (struct sock *)address;
	__u64 cgroup;

	if (hierarchy)
		return 0;
	if (bpf_core_field_exists(sk->sk_cgrp_data.cgroup))
		return BPF_CORE_READ(sk, sk_cgrp_data.cgroup, kn, id);
	if (!bpf_core_field_exists(sk->sk_cgrp_data.val))
		return 0;
	/* The low bits are flags. The first says that net_cls has taken the word over. */
	cgroup = BPF_CORE_READ(sk, sk_cgrp_data.val);
	return cgroup & 1 ? 0 : BPF_CORE_READ((struct cgroup *)(cgroup & ~3ULL), kn, id);
}
