/*
 * Reads the kernel's memory at an address that the verifier knows no type of. A bad one gives 0.
 *
 * Unless NO_CAST is defined, which kernels before 6.2 need, these and BPF_CORE_READ() are plain
 * loads, with no call of a helper. Include this after the kernel's types.
 */
#pragma once

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#ifdef NO_CAST

#define read_kernel bpf_probe_read_kernel

/* A global function takes no pointer that the verifier knows the type of. A copy has no type. */
static __always_inline __u64 as_number(const void *pointer)
{
	__u64 number = 0;

	bpf_probe_read_kernel(&number, sizeof(number), &pointer);
	return number;
}

#else

/* The verifier turns the call into a move. */
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;

/* Any of the kernel's types that begins with a plain word would do. */
struct __kernel_timespec { /* NOLINT(bugprone-reserved-identifier) */
	long long tv_sec;
};

static __always_inline const volatile void *with_type(const void *address)
{
	return bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct __kernel_timespec));
}

/* Like a call, it is kept in order with what follows. */
#define load_as(type, to, from)                                       \
	({                                                            \
		type value = *(const volatile type *)with_type(from); \
		barrier();                                            \
		__builtin_memcpy(to, &value, sizeof(value));          \
	})

static __always_inline void read_kernel(void *to, __u32 size, const void *from)
{
	if (size == 1)
		load_as(__u8, to, from);
	else if (size == 2)
		load_as(__u16, to, from);
	else if (size == 4)
		load_as(__u32, to, from);
	else if (size == 8)
		load_as(__u64, to, from);
	else
		bpf_probe_read_kernel(to, size, from);
}

#undef bpf_core_read
#define bpf_core_read(to, size, from) \
	read_kernel(to, size, (const void *)__builtin_preserve_access_index(from))

/* For little-endian machines, and fields that are not negative. */
#undef BPF_CORE_READ_BITFIELD_PROBED
#define BPF_CORE_READ_BITFIELD_PROBED(from, field)                                \
	(probe_word((const void *)(from) + __CORE_RELO(from, field, BYTE_OFFSET)) \
		 << __CORE_RELO(from, field, LSHIFT_U64) >>                       \
	 __CORE_RELO(from, field, RSHIFT_U64))

/* The difference of two pointers has no type. The barrier keeps clang from rearranging it. */
static __always_inline __u64 as_number(const void *pointer)
{
	__u64 number = (__u64)with_type(pointer) - (__u64)with_type(0);

	barrier_var(number);
	return number;
}

#endif

static __always_inline __u64 probe_word(const void *address)
{
	__u64 word = 0;

	read_kernel(&word, sizeof(word), address);
	return word;
}
