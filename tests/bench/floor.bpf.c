// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/*
 * The least that a helper-based counter can do: read each event at a cgroup change, keep nothing.
 */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "floor.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* FLOOR_EVENTS slots for each CPU; the loader sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} events SEC(".maps");

SEC("tp_btf/sched_switch")
int read_events(__u64 *args)
{
	struct task_struct *prev = (void *)args[1], *next = (void *)args[2];
	struct bpf_perf_event_value value;
	__u32 first;

	if (prev->cgroups->dfl_cgrp == next->cgroups->dfl_cgrp)
		return 0;
	first = bpf_get_smp_processor_id() * FLOOR_EVENTS;
#pragma unroll
	for (int i = 0; i < FLOOR_EVENTS; i++)
		bpf_perf_event_read_value(&events, first + i, &value, sizeof(value));
	return 0;
}
