// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reports each cgroup as it is made, so that one that lives a millisecond still has a name. */
#define NO_CAST
#include "hierarchy.bpf.h"

#include "cgroup_notice.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, CGROUP_RING_BYTES);
} notices SEC(".maps");

/* These need no care for concurrency: the kernel traces cgroups under one lock. */
__u64 incomplete; /* notices that lacked a name or were not sent */
__u64 orphans;	  /* new cgroups of which not even the parent was sent */
struct cgroup_notice notice;

/* The end of the ring is kept for 8,192 parents, which take 40 bytes each. */
static __always_inline bool is_nearly_full(void)
{
	return bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) > CGROUP_RING_BYTES / 16 * 11;
}

static __always_inline bool send(__u64 size)
{
	/* User space reads the ring before it needs a name, so it is woken only to make room. */
	bool filling = bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) > CGROUP_RING_BYTES / 4;

	notice.time_ns = bpf_ktime_get_ns();
	return !bpf_ringbuf_output(&notices, &notice, size,
				   filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline int send_name(struct cgroup *cgroup)
{
	const __u64 head = __builtin_offsetof(struct cgroup_notice, name);
	__u64 len; /* an error is then too large, which old verifiers can follow */

	if (cgroup->root->hierarchy_id != hierarchy)
		return 0;
	notice.id = cgroup->kn->id;
	notice.parent = cgroup->self.parent->cgroup->kn->id;
	len = bpf_probe_read_kernel_str(notice.name, sizeof(notice.name), cgroup->kn->name);
	if (len < CGROUP_NAME_BYTES && !is_nearly_full() && send(head + len))
		return 0;
	notice.name[0] = '\0';
	orphans += !send(head + 1);
	incomplete++;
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
	if (is_nearly_full() || !send(__builtin_offsetof(struct cgroup_notice, name)))
		incomplete++;
	return 0;
}
