/*
 * Notes on the kernel's objects, by their addresses: who sent a packet, say. Any CPU may use them
 * in any context, with no lock. A newer note can take an older one's place, so a note is only a
 * hint.
 */
#pragma once

#include "wait_rows.bpf.h"

/* An address can come to be another kind of object's. For a cgroup or a controller, its number
 * stands in. */
enum note_kind { PACKET_SENDER, BIO_OWNER, TASK_DISK, LIMIT_RECLAIMED, CGROUP_DISK, TASK_RECLAIM };

/* The two words are written apart, and `check` shows whether they belong together. */
struct note {
	__u64 check, value;
};

/* User space sets its size: 2^NOTE_BITS, if any hook takes notes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct note));
} notes SEC(".maps");

static __always_inline struct note *note_on(__u64 address)
{
	__u32 index = address * 0x9e3779b97f4a7c15ULL >> (64 - NOTE_BITS);

	return bpf_map_lookup_elem(&notes, &index);
}

/* It writes only a change, since other CPUs may be reading the same line. */
static __always_inline void remember(enum note_kind kind, __u64 object, __u64 value)
{
	__u64 address = object * 8 + kind;
	struct note *note = note_on(address);

	if (note && (note->value != value || note->check != (address ^ value)))
		*note = (struct note){ address ^ value, value };
}

/* 0 if there is none. */
static __always_inline __u64 recall(enum note_kind kind, __u64 object)
{
	__u64 address = object * 8 + kind;
	const volatile struct note *note = note_on(address);
	__u64 value = note ? note->value : 0;

	return note && note->check == (address ^ value) ? value : 0;
}
