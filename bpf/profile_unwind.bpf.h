/* Walks the current task's user stack, by the rules that user space has left. */
#pragma once

#include "profile_record.bpf.h"
#include "system_call.bpf.h"

/* Words of a struct pt_regs. Their order is part of ptrace's interface. */
#ifdef __TARGET_ARCH_arm64
enum { REG_FP = 29, REG_LINK = 30, REG_SP = 31, REG_PC = 32, REG_COUNT = 34 };
#else
enum { REG_FP = 4, REG_PC = 16, REG_LINK = REG_PC, REG_SP = 19, REG_COUNT = 21 };
#endif

const volatile enum profile_unwinder unwinder;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, PROFILE_RULES);
	__type(key, __u32);
	__type(value, struct profile_rule);
} rules SEC(".maps");

/* Before Linux 5.15 there is no helper, but the registers are at the top of the kernel stack. */
static __always_inline void read_user_regs(struct task_struct *task, __u64 *regs)
{
	void *saved = has_regs_helper() ? (void *)bpf_task_pt_regs(task) : probe_regs((__u64)task);

	bpf_probe_read_kernel(regs, REG_COUNT * sizeof(*regs), saved);
}

static __always_inline union unwind_rule find_rule(__u64 key)
{
	for (__u32 way = 0; way < 2; way++) {
		__u32 index = (key ^ way) % PROFILE_RULES;
		struct profile_rule *entry = bpf_map_lookup_elem(&rules, &index);
		__u64 rule = entry ? *(volatile __u64 *)&entry->rule : 0;

		if (entry && (entry->check ^ rule) == key)
			return (union unwind_rule){ .bits = rule };
	}
	return (union unwind_rule){ 0 };
}

static __always_inline bool read_word(__u64 *value, __u64 address)
{
	return !bpf_probe_read_user(value, sizeof(*value), (void *)address);
}

/* Leaves the caller in the walk, or a pc of 0 if there is none. Returns false if it is stuck. */
static __always_inline bool apply_rule(struct walk *walk, union unwind_rule rule, bool leaf)
{
	__u64 base = walk->sp;

	walk->pc = 0;
	if (rule.base == UNWIND_NO_CALLER)
		return true;
	if (rule.base == UNWIND_FROM_FP) {
		if (walk->fp_at && !read_word(&walk->fp, walk->fp_at))
			return false;
		walk->fp_at = 0;
		base = walk->fp;
		if (!base)
			return !leaf;
	}
	walk->sp = base + rule.cfa * sizeof(base);
	if (rule.frame_pointer)
		walk->fp_at = walk->sp - rule.frame_pointer * sizeof(base);
	if (rule.return_address)
		return read_word(&walk->pc, walk->sp - rule.return_address * sizeof(base));
	walk->pc = leaf ? walk->link : 0;
	return leaf;
}

/* Adds one frame, and returns whether there is another. Not inlined, as hash_record(). */
__noinline int unwind_step(void)
{
	struct scratch *scratch = scratch_of(SCRATCH_HOOK);
	struct profile_record *record;
	union unwind_rule rule;
	struct walk *walk;
	__u64 at;
	bool leaf;

	if (!scratch)
		return 0;
	record = &scratch->record;
	walk = &scratch->walk;
	leaf = !record->user_depth;
	at = (__u64)record->kernel_depth + record->user_depth;
	if (!walk->pc || at >= PROFILE_KERNEL_FRAMES + PROFILE_USER_FRAMES)
		return 0;
	record->frames[at] = walk->pc;
	record->user_depth++;
	rule = find_rule(profile_mix(walk->process_key, walk->pc - !leaf));
	if (rule.base == UNWIND_NO_RULE) {
		record->walk = PROFILE_WALK_GUESS;
		rule = UNWIND_BY_FRAME_POINTER;
	}
	if (!apply_rule(walk, rule, leaf) && record->walk == PROFILE_WALK_RULES)
		record->walk = PROFILE_WALK_STUCK;
	walk->pc &= CODE_ADDRESS_MASK;
	return walk->pc != 0;
}

/* Only the kernel knows the frames of a 32-bit program. */
static __always_inline bool walks_by_rules(const struct profile_record *record)
{
	return unwinder == PROFILE_BY_RULES && record->stack_start >> 32;
}

/* Adds the user frames. If it walks by rules, scratch->sleeper.regs must hold the registers. */
static __always_inline void walk_user_stack(void *ctx, struct scratch *scratch)
{
	struct profile_record *record = &scratch->record;
	const __u64 *regs = scratch->sleeper.regs;
	__u64 above = record->kernel_depth;

	if (unwinder == PROFILE_BY_COPY || !record->stack_start || above > PROFILE_KERNEL_FRAMES)
		return;
	if (!walks_by_rules(record)) {
		record->user_depth = depth_of(bpf_get_stack(ctx, record->frames + above,
							    PROFILE_USER_FRAMES * sizeof(__u64),
							    BPF_F_USER_STACK),
					      PROFILE_USER_FRAMES);
		return;
	}
	record->walk = PROFILE_WALK_RULES;
	scratch->walk = (struct walk){ .process_key = profile_process_key(record, salt),
				       .pc = regs[REG_PC],
				       .sp = regs[REG_SP],
				       .fp = regs[REG_FP],
				       .link = regs[REG_LINK] };
	for (int depth = 0; depth < PROFILE_USER_FRAMES; depth++)
		if (!unwind_step())
			break;
}

static __always_inline bool needs_copy(const struct profile_record *record)
{
	return record->stack_start &&
	       (unwinder == PROFILE_BY_COPY || record->walk == PROFILE_WALK_GUESS);
}
