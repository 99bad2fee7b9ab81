/* Stands in for libbpf's headers where BPF code is compiled for the host. See fake_kernel.c. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "vmlinux.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): libbpf's names */
#define __BPF_HELPERS__
#define __BPF_CORE_READ_H__
#define NO_CAST

#define SEC(name)
#define __noinline static
#define __uint(name, value) int(*name)[value]

/* Another CPU, or an interrupt, can act before any read. */
#define after_step(from) ((__typeof__(from))step((void *)(from)))
#define READ_1(from, a) ((from)->a)
#define READ_2(from, a, b) ((from)->a->b)
#define READ_3(from, a, b, c) ((from)->a->b->c)
#define READ_4(from, a, b, c, d) ((from)->a->b->c->d)
#define READ_N(a, b, c, d, which, ...) which
#define BPF_CORE_READ(from, ...) \
	READ_N(__VA_ARGS__, READ_4, READ_3, READ_2, READ_1, none)(after_step(from), __VA_ARGS__)
#define BPF_CORE_READ_BITFIELD_PROBED READ_1
#define bpf_core_field_exists(field) (sizeof((void)0, (field)) > 0 && has_field(#field))
#define bpf_core_enum_value(type, value) (value)
#define bpf_core_enum_value_exists(type, value) has_field(#value)
#define bpf_core_field_offset(field) ((size_t) & (field))
#define bpf_probe_read_kernel(to, size, from) memcpy(to, from, size)
#define bpf_core_read bpf_probe_read_kernel
#define offset_in_task(member) offsetof(struct task_struct, member)
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

/* A test defines those that its part of the programs calls. */
#define HELPER static __attribute__((unused))

HELPER void *step(void *pointer);
HELPER bool has_field(const char *expression);

HELPER void *bpf_map_lookup_elem(const void *map, const void *key);
HELPER long bpf_map_update_elem(const void *map, const void *key, const void *value, __u64 flags);
HELPER long bpf_map_delete_elem(const void *map, const void *key);
HELPER long bpf_map_push_elem(const void *map, const void *value, __u64 flags);
HELPER long bpf_map_pop_elem(const void *map, void *value);
HELPER long bpf_ringbuf_output(const void *map, const void *data, __u64 size, __u64 flags);
HELPER __u64 bpf_ktime_get_ns(void);
HELPER __u32 bpf_get_smp_processor_id(void);
HELPER __u64 bpf_get_current_task(void);
HELPER __u32 bpf_get_prandom_u32(void);

/* Every counter here is loaded directly. */
#define bpf_perf_event_read(map, index) ((void)(map), (void)(index), ~0ULL)
#define bpf_perf_event_read_value(map, index, value, size) ((void)(map), -1)
