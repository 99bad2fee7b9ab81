/* Walks a copy of a user stack, by the tables that libdw reads. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "unwind_rule.h"

/* UNWIND_PERF_REGS is the sample_regs_user that yields the registers for unwind_start(). */
#if defined(__x86_64__)
#define UNWIND_PERF_REGS UINT64_C(0xff01ff)
enum { UNWIND_FP = 6, UNWIND_SP = 7, UNWIND_LINK = 16, UNWIND_PC = 16 };
#elif defined(__aarch64__)
#define UNWIND_PERF_REGS UINT64_C(0x1ffffffff)
enum { UNWIND_FP = 29, UNWIND_LINK = 30, UNWIND_SP = 31, UNWIND_PC = 32 };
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

/* How to unwind the code at one address. */
struct unwind_method {
	Dwarf_Frame *table;	/* NULL if there is none, as for Go and JIT code */
	union unwind_rule rule; /* says the same as the table, unless it is UNWIND_NO_RULE */
};

union unwind_rule unwind_rule_of(Dwarf_Frame *table);

/* Puts the words of a struct pt_regs in the order that unwind_start() takes. */
void unwind_regs_of_task(uint64_t *perf_regs, const uint64_t *task_regs);

/* stack is a copy of what the stack pointer points at, and is borrowed. */
void unwind_start(struct unwinder *unwinder, const uint64_t *perf_regs, const void *stack,
		  size_t size);

/* An address within the instruction that the current frame is at. */
uint64_t unwind_address(const struct unwinder *unwinder);

/* Moves to the caller, by the method for unwind_address(). */
enum unwind_result unwind_step(struct unwinder *unwinder, struct unwind_method method);
