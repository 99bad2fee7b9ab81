// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reports each cgroup as it is made, so that one that lives a millisecond still has a name. */
#include "hierarchy.bpf.h"

#include "cgroup_notice.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, CGROUP_RING_BYTES);
} notices SEC(".maps");

/* These need no care for concurrency: the kernel traces cgroups under one lock. */
__u64 dropped;
struct cgroup_notice notice;

static __always_inline void send(__u64 size)
{
	/* User space reads the ring before it needs a name, so it is woken only to make room. */
	bool filling = bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) > CGROUP_RING_BYTES / 4;

	if (bpf_ringbuf_output(&notices, &notice, size,
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		dropped++;
}

static __always_inline int send_name(struct cgroup *cgroup)
{
	__u64 len; /* an error is then too large, which old verifiers can follow */

	if (cgroup->root->hierarchy_id != hierarchy)
		return 0;
	notice.id = cgroup->kn->id;
	notice.parent = cgroup->self.parent->cgroup->kn->id;
	len = bpf_probe_read_kernel_str(notice.name, sizeof(notice.name), cgroup->kn->name);
	/* A name that was cut short counts as dropped, which has user space read the directory. */
	if (len < CGROUP_NAME_BYTES)
		send(__builtin_offsetof(struct cgroup_notice, name) + len);
	else
		dropped++;
	return 0;
}

SEC("tp_btf/cgroup_mkdir")
int cgperf_mkdir(__u64 *args)
{
	return send_name((struct cgroup *)args[0]);
}

SEC("tp_btf/cgroup_rename")
int cgperf_rename(__u64 *args)
{
	return send_name((struct cgroup *)args[0]);
}

SEC("tp_btf/cgroup_rmdir")
int cgperf_rmdir(__u64 *args)
{
	struct cgroup *cgroup = (struct cgroup *)args[0];

	if (cgroup->root->hierarchy_id != hierarchy)
		return 0;
	notice.id = cgroup->kn->id;
	notice.parent = 0;
	send(__builtin_offsetof(struct cgroup_notice, name));
	return 0;
}
