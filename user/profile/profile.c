#include "profile/profile.h"

#include <stddef.h>

/* What malloc and the tables' buckets add to each item. */
enum { OVERHEAD_BYTES = 48 };

struct frame *profile_add_marker(struct profile *profile, const char *name)
{
	struct module *module = frame_table_add_module(&profile->table, MODULE_UNKNOWN, name);

	return frame_table_get_inlined(&profile->table, module, name);
}

void profile_init(struct profile *profile, size_t max_bytes)
{
	profile->merged_frame = profile->table.overflow =
		profile_add_marker(profile, PROFILE_MERGED);
	profile->table.frames_max = max_bytes / 4 / (sizeof(struct frame) + OVERHEAD_BYTES);
	profile->stack_bytes_max = max_bytes / 4 * 3;
}

void profile_free(struct profile *profile)
{
	HASH_CLEAR(hh, profile->stack_index);
	vec_each(stack, &profile->stacks)
		free(*stack);
	vec_free(&profile->stacks);
	hash_release(profile->cpu_waits, free);
	frame_table_free(&profile->table);
}

static size_t stack_size(size_t depth)
{
	return offsetof(struct stack, frames) + depth * sizeof(struct frame *);
}

static bool reserve(struct profile *profile, size_t bytes, size_t limit)
{
	if (profile->stack_bytes + bytes + OVERHEAD_BYTES > limit)
		return false;
	profile->stack_bytes += bytes + OVERHEAD_BYTES;
	return true;
}

/* The last quarter is kept for the leaves of stacks that are merged. */
static size_t whole_stacks_limit(const struct profile *profile)
{
	return profile->stack_bytes_max / 4 * 3;
}

bool profile_reserve(struct profile *profile, size_t bytes)
{
	return reserve(profile, bytes, whole_stacks_limit(profile));
}

/* NULL if it is new and would pass the limit. `key` has all but the frames. */
static struct stack *find_or_add(struct profile *profile, const struct stack *key,
				 struct frame *const *frames, size_t limit)
{
	size_t size = stack_size(key->depth), key_size = size - offsetof(struct stack, cgroup);
	struct stack *stack = xcalloc(1, size), *known;
	const char *bytes = (char *)stack + offsetof(struct stack, cgroup);

	*stack = *key;
	if (key->depth)
		memcpy(stack->frames, frames, size - stack_size(0));
	HASH_FIND(hh, profile->stack_index, bytes, key_size, known);
	if (known || !reserve(profile, size, limit)) {
		free(stack);
		return known;
	}
	cgroup_hold(stack->cgroup);
	HASH_ADD_KEYPTR(hh, profile->stack_index, bytes, key_size, stack);
	vec_push(&profile->stacks, stack);
	return stack;
}

struct stack *profile_stack(struct profile *profile, struct cgroup *cgroup, const char *comm,
			    enum stack_end end, struct frame *const *frames, size_t depth)
{
	struct stack key = { .cgroup = cgroup,
			     .comm = frame_table_intern(&profile->table, comm),
			     .end = end,
			     .depth = depth };
	struct frame *merged[] = { depth ? frames[0] : profile->merged_frame,
				   profile->merged_frame };
	struct stack *stack = find_or_add(profile, &key, frames, whole_stacks_limit(profile));

	if (stack)
		return stack;
	key.end = STACK_WHOLE;
	key.depth = ARRAY_SIZE(merged);
	stack = find_or_add(profile, &key, merged, profile->stack_bytes_max);
	if (stack)
		return stack;
	key.comm = profile->merged_frame->label;
	key.depth = 1;
	return find_or_add(profile, &key, &profile->merged_frame, SIZE_MAX);
}

void profile_count(struct profile *profile, struct stack *stack, struct weight weight)
{
	weight_add(&stack->weight, weight);
	weight_add(&profile->total, weight);
}

static void sum_up(struct profile *profile, const struct stack *stack, const struct stack **last)
{
	weight_add(&profile->total, stack->weight);
	if (stack->end != STACK_WHOLE)
		weight_add(stack->end == STACK_SHALLOW ? &profile->shallow : &profile->truncated,
			   stack->weight);
	for (size_t i = 0; i < stack->depth; i++) {
		struct module *module = stack->frames[i]->module;

		if (last[module->index] == stack)
			continue;
		last[module->index] = stack;
		module->samples += stack->weight.samples;
		if (module == profile->merged_frame->module)
			weight_add(&profile->merged, stack->weight);
	}
}

static void take_cpu_wait(struct profile *profile, struct stack *stack)
{
	struct cpu_wait *wait;

	HASH_FIND_PTR(profile->cpu_waits, &stack->cgroup, wait);
	if (!wait) {
		wait = xcalloc(1, sizeof(*wait));
		wait->cgroup = stack->cgroup;
		HASH_ADD_PTR(profile->cpu_waits, cgroup, wait);
	}
	wait->ns += stack->cpu_wait_ns;
	stack->cpu_wait_ns = 0;
}

void profile_seal(struct profile *profile)
{
	const struct stack **last = xcalloc(profile->table.modules.len, sizeof(*last));
	size_t kept = 0;

	HASH_CLEAR(hh, profile->stack_index);
	profile->total = profile->truncated = profile->shallow = profile->merged =
		(struct weight){ 0 };
	vec_each(module, &profile->table.modules)
		(*module)->samples = 0;
	vec_each(each, &profile->stacks) {
		struct stack *stack = *each;

		if (stack->cgroup && stack->cpu_wait_ns)
			take_cpu_wait(profile, stack);
		if (!stack->cgroup || (!stack->weight.samples && !stack->weight.baseline)) {
			profile->stack_bytes -= stack_size(stack->depth) + OVERHEAD_BYTES;
			free(stack);
			continue;
		}
		sum_up(profile, stack, last);
		profile->stacks.at[kept++] = stack;
	}
	profile->stacks.len = kept;
	free(last);
}

static size_t depth_with_inlines(const struct stack *stack, size_t frames)
{
	size_t depth = frames;

	for (size_t i = 0; i < frames; i++)
		depth += stack->frames[i]->inlined.len;
	return depth;
}

/* Frees the stack. Of its frames, only the first so many stay. */
static struct stack *expand(struct profile *profile, struct stack *stack, size_t frames)
{
	size_t depth = depth_with_inlines(stack, frames) + (frames < stack->depth);
	struct stack *expanded = xcalloc(1, stack_size(depth));
	struct frame **next = expanded->frames;

	*expanded = *stack;
	expanded->depth = depth;
	for (size_t i = 0; i < frames; i++) {
		vec_each(inlined, &stack->frames[i]->inlined)
			*next++ = *inlined;
		*next++ = stack->frames[i];
	}
	if (frames < stack->depth)
		*next = profile->merged_frame;
	profile->stack_bytes += stack_size(depth) - stack_size(stack->depth);
	free(stack);
	return expanded;
}

void profile_expand_inlines(struct profile *profile)
{
	vec_each(each, &profile->stacks) {
		struct stack *stack = *each;
		size_t depth = depth_with_inlines(stack, stack->depth);
		bool fits = profile->stack_bytes + stack_size(depth) <= profile->stack_bytes_max;

		if (depth > stack->depth)
			*each = expand(profile, stack, fits ? stack->depth : 1);
	}
}

uint64_t profile_cpu_wait(const struct profile *profile, const struct cgroup *cgroup)
{
	const struct cpu_wait *wait;
	uint64_t sum = 0;

	if (cgroup) {
		HASH_FIND_PTR(profile->cpu_waits, &cgroup, wait);
		return wait ? wait->ns : 0;
	}
	for (wait = profile->cpu_waits; wait; wait = wait->hh.next)
		sum += wait->ns;
	return sum;
}
