/* The frames of a sample's user stack, from a list of addresses or from a copy of the stack. */
#pragma once

#include "symbol/processes.h"
#include "unwind_rule.h"

enum { USER_STACK_MAX_DEPTH = 512 };

struct walked_stack {
	VEC(struct frame *) frames; /* the leaf first */
	enum stack_end end;
	/* For BPF, if it lacked any: how the frames that were met are unwound. */
	VEC(struct found_rule {
		uint64_t address;
		union unwind_rule rule;
	}) rules;
};

/* Appends to `walked`, and sets its end. Appends nothing if the leaf is in no mapping. */
void user_stack_walk(struct walked_stack *walked, struct binaries *binaries,
		     struct process *process, const struct sample *sample,
		     bool frame_pointers_only);
