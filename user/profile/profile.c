#include "profile/profile.h"

#include <stddef.h>

struct interned {
	UT_hash_handle hh;
	char text[];
};

static void module_free(struct module *module)
{
	vec_free(&module->frames);
	free(module);
}

void profile_free(struct profile *profile)
{
	HASH_CLEAR(hh, profile->stack_index);
	vec_each(stack, &profile->stacks)
		free(*stack);
	vec_free(&profile->stacks);
	vec_each(module, &profile->modules)
		module_free(*module);
	vec_free(&profile->modules);
	hash_release(profile->frames, free);
	hash_release(profile->names, free);
}

const char *profile_intern(struct profile *profile, const char *text)
{
	size_t len = strnlen(text, PROFILE_NAME_MAX);
	struct interned *name;

	HASH_FIND(hh, profile->names, text, len, name);
	if (!name) {
		name = xcalloc(1, sizeof(*name) + len + 1);
		memcpy(name->text, text, len);
		HASH_ADD_KEYPTR(hh, profile->names, name->text, len, name);
	}
	return name->text;
}

struct module *profile_add_module(struct profile *profile, enum module_kind kind, const char *path)
{
	struct module *module = xcalloc(1, sizeof(*module));

	module->kind = kind;
	module->path = profile_intern(profile, path);
	module->index = profile->modules.len;
	vec_push(&profile->modules, module);
	return module;
}

static void name_unknown(struct profile *profile, struct frame *frame)
{
	const char *path = frame->module->path, *slash = strrchr(path, '/');
	char *label;

	frame->dso = profile_intern(profile, slash ? slash + 1 : path);
	frame->symbol = profile_intern(profile, "[unknown]");
	label = xasprintf(path[0] == '[' ? "%s" : "[%s]", frame->dso);
	frame->label = profile_intern(profile, label);
	free(label);
}

struct frame *profile_frame(struct profile *profile, struct module *module, uint64_t address)
{
	const size_t key_size = offsetof(struct frame, dso);
	struct frame key = { .module = module, .address = address }, *frame;

	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot follow a key byte by byte */
	HASH_FIND(hh, profile->frames, &key, key_size, frame);
	if (frame)
		return frame;
	frame = xcalloc(1, sizeof(*frame));
	*frame = key;
	frame->index = HASH_COUNT(profile->frames);
	name_unknown(profile, frame);
	HASH_ADD_KEYPTR(hh, profile->frames, frame, key_size, frame);
	vec_push(&module->frames, frame);
	return frame;
}

void profile_name_frame(struct profile *profile, struct frame *frame, const char *symbol,
			const char *dso)
{
	frame->label = frame->symbol = profile_intern(profile, symbol);
	if (dso)
		frame->dso = profile_intern(profile, dso);
}

struct stack *profile_stack(struct profile *profile, struct cgroup *cgroup, const char *comm,
			    enum stack_end end, struct frame *const *frames, size_t depth)
{
	size_t size = offsetof(struct stack, frames) + depth * sizeof(*frames);
	size_t key_size = size - offsetof(struct stack, cgroup);
	struct stack *stack = xcalloc(1, size), *known;
	const char *key = (char *)stack + offsetof(struct stack, cgroup);

	stack->cgroup = cgroup;
	stack->comm = profile_intern(profile, comm);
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
	const struct stack **last = xcalloc(profile->modules.len, sizeof(*last));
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
