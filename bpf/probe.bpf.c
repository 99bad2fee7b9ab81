// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Loaded and never run: some kernels refuse every program that calls this helper. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
	__uint(max_entries, 1);
} events SEC(".maps");

SEC("raw_tp")
int cgperf_probe(void *args __attribute__((unused)))
{
	struct bpf_perf_event_value value;

	return (int)bpf_perf_event_read_value(&events, 0, &value, sizeof(value));
}
