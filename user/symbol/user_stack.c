#include "symbol/user_stack.h"

#include <unistd.h>

#include "base/text.h"
#include "symbol/moved_text.h"
#include "symbol/unwind.h"

struct walk {
	struct walked_stack *out;
	struct binaries *binaries;
	struct process *process;
	const struct sample *sample;
	bool frame_pointers_only;
};

/* Runtimes that keep code writable through a second mapping put it in shared memory. */
static bool is_generated(const struct binary *binary)
{
	static const char *const shared[] = { "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; binary && !binary->file && i < ARRAY_SIZE(shared); i++)
		if (text_after(binary->key.path, shared[i]))
			return true;
	return !binary;
}

static struct jit *jit_of(const struct walk *walk)
{
	struct process *process = walk->process;
	const char *cure = NULL;
	int root;

	if (process->jit)
		return process->jit;
	root = binaries_root(walk->binaries, walk->sample);
	process->jit = jit_open(walk->binaries->table, walk->binaries->procfs, walk->sample, root);
	if (root >= 0)
		close(root);
	vec_each(mapping, &process->mappings)
		if (!cure && mapping->binary)
			cure = jit_recipe(mapping->binary->key.path);
	jit_module(process->jit)->cure = cure ?: JIT_ANY_RECIPE;
	return process->jit;
}

/* NULL if there is no code at this address. */
static const struct mapping *open_mapping(const struct walk *walk, uint64_t address)
{
	struct mapping *mapping = process_mapping(walk->process, address);

	if (!mapping || mapping->tried)
		return mapping;
	mapping->tried = true;
	if (mapping->binary)
		binaries_open(walk->binaries, mapping->binary, walk->sample, mapping->start,
			      mapping->end);
	if (mapping->beside_file && !(mapping->binary && mapping->binary->file))
		moved_text_restore(walk->binaries, mapping, walk->sample, address);
	return mapping;
}

static void push(const struct walk *walk, const struct mapping *mapping, uint64_t address)
{
	bool generated = is_generated(mapping->binary);

	vec_push(&walk->out->frames,
		 frame_table_get(walk->binaries->table,
				 generated ? jit_module(jit_of(walk)) : mapping->binary->module,
				 generated ? address : address - mapping->start + mapping->offset));
}

/* Finds how to unwind the code at this address, and notes that for BPF. */
static struct unwind_method method_at(const struct walk *walk, const struct mapping *mapping,
				      uint64_t address, bool interrupted)
{
	struct unwind_method method = { .rule = UNWIND_BY_FRAME_POINTER };

	if (walk->frame_pointers_only)
		return method;
	if (!is_generated(mapping->binary))
		method = binary_unwind_method(
			mapping->binary, address - mapping->start + mapping->offset, interrupted);
	else if (!interrupted)
		method.rule = jit_unwind_rule(jit_of(walk), address + 1);
	vec_push(&walk->out->rules, (struct found_rule){ address, method.rule });
	return method;
}

/*
 * Follows the sample's addresses from this index, and returns the index at which it stopped. Code
 * that uses the frame pointer for data leads a walk astray, out of all code.
 */
static size_t follow_addresses(const struct walk *walk, size_t depth, bool *by_pointer_is_right)
{
	const struct sample *sample = walk->sample;

	*by_pointer_is_right = true;
	for (; depth < sample->user_depth; depth++) {
		/* A return address can be the first of the next function, so look before it. */
		uint64_t address = sample->user[depth] - (depth > 0);
		const struct mapping *mapping = open_mapping(walk, address);
		union unwind_rule rule;

		if (!mapping)
			break;
		push(walk, mapping, address);
		if (sample->walked_by != WALKED_BY_GUESS)
			continue;
		rule = method_at(walk, mapping, address, depth == 0).rule;
		*by_pointer_is_right &=
			rule.base == UNWIND_FROM_FP || rule.base == UNWIND_NO_CALLER;
	}
	return depth;
}

static enum stack_end walk_addresses(const struct walk *walk)
{
	const struct sample *sample = walk->sample;
	bool right;
	size_t depth = follow_addresses(walk, 0, &right);

	if (depth == sample->user_depth && sample->truncated)
		return STACK_TRUNCATED;
	if (sample->walked_by == WALKED_BY_POINTERS)
		return depth == 1 ? STACK_SHALLOW : STACK_WHOLE;
	if (!right)
		return STACK_SHALLOW;
	return depth == sample->user_depth ? STACK_WHOLE : STACK_TRUNCATED;
}

/* BPF is not held to the copy's size, so if its walk came the same way, it may have got further. */
static enum stack_end continue_by_addresses(const struct walk *walk, size_t depth, uint64_t pc)
{
	const struct sample *sample = walk->sample;
	bool right;

	if (depth >= sample->user_depth || !depth || sample->user[depth - 1] != pc)
		return STACK_TRUNCATED;
	return follow_addresses(walk, depth, &right) == sample->user_depth && right &&
			       !sample->truncated
		       ? STACK_WHOLE
		       : STACK_TRUNCATED;
}

static enum stack_end walk_copy(const struct walk *walk)
{
	const struct sample *sample = walk->sample;
	enum unwind_result result = UNWIND_CALLER;
	struct unwinder unwinder;
	size_t depth = 0;

	unwind_start(&unwinder, sample->regs, sample->stack, sample->stack_size);
	for (; depth < USER_STACK_MAX_DEPTH && result == UNWIND_CALLER; depth++) {
		uint64_t address = unwind_address(&unwinder);
		const struct mapping *mapping = open_mapping(walk, address);

		if (!mapping)
			break;
		push(walk, mapping, address);
		result = unwind_step(&unwinder,
				     method_at(walk, mapping, address, unwinder.interrupted));
	}
	if (result == UNWIND_OUTERMOST)
		return STACK_WHOLE;
	if (walk->frame_pointers_only)
		return depth == 1 ? STACK_SHALLOW : STACK_WHOLE;
	if (result == UNWIND_STUCK)
		return continue_by_addresses(walk, depth, unwinder.regs[UNWIND_PC]);
	return STACK_TRUNCATED;
}

void user_stack_walk(struct walked_stack *walked, struct binaries *binaries,
		     struct process *process, const struct sample *sample, bool frame_pointers_only)
{
	struct walk walk = { walked, binaries, process, sample, frame_pointers_only };

	walked->end = sample->regs ? walk_copy(&walk) : walk_addresses(&walk);
}
