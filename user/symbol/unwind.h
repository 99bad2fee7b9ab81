/* Walks a copy of a user stack, by the tables that libdw reads. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* UNWIND_PERF_REGS is the sample_regs_user that yields the registers for unwind_start(). */
#if defined(__x86_64__)
#define UNWIND_PERF_REGS UINT64_C(0xff01ff)
enum { UNWIND_FP = 6, UNWIND_SP = 7, UNWIND_PC = 16 };
#elif defined(__aarch64__)
#define UNWIND_PERF_REGS UINT64_C(0x1ffffffff)
enum { UNWIND_FP = 29, UNWIND_SP = 31, UNWIND_PC = 32 };
#else
#error "Only x86-64 and arm64 are supported"
#endif
enum { UNWIND_REGS = UNWIND_PC + 1 };

struct unwinder {
	uint64_t regs[UNWIND_REGS]; /* by their DWARF numbers */
	bool interrupted;	    /* the pc is not a return address */
	const unsigned char *stack;
	uint64_t stack_start, stack_size;
};

enum unwind_result { UNWIND_CALLER, UNWIND_OUTERMOST, UNWIND_STUCK };

/* stack is a copy of what the stack pointer points at, and is borrowed. */
void unwind_start(struct unwinder *unwinder, const uint64_t *perf_regs, const void *stack,
		  size_t size);

/* An address within the instruction that the current frame is at. */
uint64_t unwind_address(const struct unwinder *unwinder);

/*
 * Moves to the caller, by the rules for unwind_address(). Where there are none, as for Go and JIT
 * code, the frame pointer is followed.
 */
enum unwind_result unwind_step(struct unwinder *unwinder, Dwarf_Frame *rules);
