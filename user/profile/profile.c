#include "profile/profile.h"

#include <stddef.h>

void profile_free(struct profile *profile)
{
	HASH_CLEAR(hh, profile->stack_index);
	vec_each(stack, &profile->stacks)
		free(*stack);
	vec_free(&profile->stacks);
	frame_table_free(&profile->table);
}

struct stack *profile_stack(struct profile *profile, struct cgroup *cgroup, const char *comm,
			    enum stack_end end, struct frame *const *frames, size_t depth)
{
	size_t size = offsetof(struct stack, frames) + depth * sizeof(*frames);
	size_t key_size = size - offsetof(struct stack, cgroup);
	struct stack *stack = xcalloc(1, size), *known;
	const char *key = (char *)stack + offsetof(struct stack, cgroup);

	stack->cgroup = cgroup;
	stack->comm = frame_table_intern(&profile->table, comm);
	stack->end = end;
	stack->depth = depth;
	memcpy(stack->frames, frames, depth * sizeof(*frames));
	HASH_FIND(hh, profile->stack_index, key, key_size, known);
	if (known) {
		free(stack);
		return known;
	}
	cgroup_hold(cgroup);
	HASH_ADD_KEYPTR(hh, profile->stack_index, key, key_size, stack);
	vec_push(&profile->stacks, stack);
	return stack;
}

void profile_count(struct profile *profile, struct stack *stack, struct weight weight)
{
	weight_add(&stack->weight, weight);
	weight_add(&profile->total, weight);
}

static void sum_up(struct profile *profile, const struct stack *stack, const struct stack **last)
{
	weight_add(&profile->total, stack->weight);
	profile->truncated += stack->end == STACK_TRUNCATED ? stack->weight.samples : 0;
	profile->shallow += stack->end == STACK_SHALLOW ? stack->weight.samples : 0;
	for (size_t i = 0; i < stack->depth; i++) {
		struct module *module = stack->frames[i]->module;

		if (last[module->index] != stack)
			module->samples += stack->weight.samples;
		last[module->index] = stack;
	}
}

void profile_seal(struct profile *profile)
{
	const struct stack **last = xcalloc(profile->table.modules.len, sizeof(*last));
	size_t kept = 0;

	HASH_CLEAR(hh, profile->stack_index);
	profile->total = (struct weight){ 0 };
	vec_each(stack, &profile->stacks) {
		if (!(*stack)->cgroup) {
			free(*stack);
			continue;
		}
		sum_up(profile, *stack, last);
		profile->stacks.at[kept++] = *stack;
	}
	profile->stacks.len = kept;
	free(last);
}
