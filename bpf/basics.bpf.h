/* What any of the programs needs to get past the verifier. */
#pragma once

#include "hierarchy.bpf.h"

/*
 * Older verifiers go through every round of a loop, but through a global function only once. A long
 * loop is therefore two: one over batches, and a global function for a batch of this many rounds.
 */
enum { BATCH = 32 };

/* Hides a value from the compiler, which would else drop a bound that the verifier needs. */
#define opaque(value) __asm__ volatile("" : "+r"(value))

/* Some macros take a way to `read`: BPF_CORE_READ, or this where the verifier knows the type. */
#define load_field(from, field) ((from)->field)

static __always_inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __always_inline __u64 larger(__u64 a, __u64 b)
{
	return a > b ? a : b;
}
