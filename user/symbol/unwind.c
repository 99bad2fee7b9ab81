#include "symbol/unwind.h"

#include <dwarf.h>
#include <string.h>

enum { OPS_MAX = 32 };

/* Evaluates those DWARF expressions that compilers and libcs write in unwinding tables. */
struct eval {
	const struct unwinder *unwinder;
	uint64_t cfa;
	uint64_t values[OPS_MAX];
	size_t depth;
	bool failed;
};

void unwind_start(struct unwinder *unwinder, const uint64_t *perf_regs, const void *stack,
		  size_t size)
{
#ifdef __x86_64__
	static const unsigned char numbers[UNWIND_REGS] = { 0, 3, 2,  1,  4,  5,  6,  7, 16,
							    8, 9, 10, 11, 12, 13, 14, 15 };

	for (size_t i = 0; i < UNWIND_REGS; i++)
		unwinder->regs[numbers[i]] = perf_regs[i];
#else
	memcpy(unwinder->regs, perf_regs, sizeof(unwinder->regs));
#endif
	unwinder->interrupted = true;
	unwinder->stack = stack;
	unwinder->stack_start = unwinder->regs[UNWIND_SP];
	unwinder->stack_size = size;
}

uint64_t unwind_address(const struct unwinder *unwinder)
{
	return unwinder->regs[UNWIND_PC] - !unwinder->interrupted;
}

static bool read_stack(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - unwinder->stack_start;

	if (offset > unwinder->stack_size || unwinder->stack_size - offset < sizeof(*value))
		return false;
	memcpy(value, unwinder->stack + offset, sizeof(*value));
	return true;
}

static uint64_t pop(struct eval *eval)
{
	eval->failed |= !eval->depth;
	return eval->depth ? eval->values[--eval->depth] : 0;
}

static uint64_t get_register(struct eval *eval, uint64_t number)
{
	eval->failed |= number >= UNWIND_REGS;
	return number < UNWIND_REGS ? eval->unwinder->regs[number] : 0;
}

static uint64_t combine(struct eval *eval, unsigned int atom)
{
	uint64_t right = pop(eval), left = pop(eval);

	switch (atom) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		eval->failed = true;
		return 0;
	}
}

static uint64_t apply(struct eval *eval, const Dwarf_Op *op)
{
	uint64_t value = 0;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return get_register(eval, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return get_register(eval, op->number) + op->number2;
	case DW_OP_regx:
		return get_register(eval, op->number);
	case DW_OP_call_frame_cfa:
		return eval->cfa;
	case DW_OP_plus_uconst:
		return pop(eval) + op->number;
	case DW_OP_stack_value:
		return pop(eval);
	case DW_OP_deref:
		eval->failed |= !read_stack(eval->unwinder, pop(eval), &value);
		return value;
	default:
		return combine(eval, op->atom);
	}
}

static bool evaluate(const struct unwinder *unwinder, uint64_t cfa, const Dwarf_Op *ops,
		     size_t count, uint64_t *result)
{
	struct eval eval = { .unwinder = unwinder, .cfa = cfa, .failed = count > OPS_MAX };

	for (size_t i = 0; i < count && !eval.failed; i++) {
		uint64_t value = apply(&eval, &ops[i]);

		eval.values[eval.depth++] = value;
	}
	*result = pop(&eval);
	return !eval.failed;
}

/* UNWIND_OUTERMOST stands for "undefined". *value is written only if the register was saved. */
static enum unwind_result restore(const struct unwinder *unwinder, Dwarf_Frame *frame, uint64_t cfa,
				  int number, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t result;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return UNWIND_STUCK;
	if (!count)
		return ops ? UNWIND_OUTERMOST : UNWIND_CALLER;
	if (!evaluate(unwinder, cfa, ops, count, &result))
		return UNWIND_STUCK;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return read_stack(unwinder, result, value) ? UNWIND_CALLER : UNWIND_STUCK;
	*value = result;
	return UNWIND_CALLER;
}

static enum unwind_result step_by_table(const struct unwinder *callee, Dwarf_Frame *frame,
					struct unwinder *caller)
{
	int link = dwarf_frame_info(frame, NULL, NULL, &caller->interrupted);
	enum unwind_result result;
	Dwarf_Op *ops;
	uint64_t cfa;
	size_t count;

	if (link < 0 || link >= UNWIND_REGS || dwarf_frame_cfa(frame, &ops, &count) ||
	    !evaluate(callee, 0, ops, count, &cfa))
		return UNWIND_STUCK;
	result = restore(callee, frame, cfa, link, &caller->regs[link]);
	caller->regs[UNWIND_SP] = cfa;
	/* Others may fail: in an epilogue, the table still points at slots that were popped. */
	for (int number = 0; number < UNWIND_PC; number++)
		restore(callee, frame, cfa, number, &caller->regs[number]);
	caller->regs[UNWIND_PC] = caller->regs[link];
	return result;
}

/* `words` is a distance below the CFA. At 0, the register stays as it is. */
static bool restore_by_rule(const struct unwinder *callee, uint64_t cfa, uint64_t words,
			    uint64_t *value)
{
	return !words || read_stack(callee, cfa - words * sizeof(*value), value);
}

static enum unwind_result step_by_rule(const struct unwinder *callee, union unwind_rule rule,
				       struct unwinder *caller)
{
	uint64_t base = callee->regs[rule.base == UNWIND_FROM_FP ? UNWIND_FP : UNWIND_SP];
	uint64_t cfa = base + rule.cfa * sizeof(base);

	if (rule.base == UNWIND_NO_CALLER)
		return UNWIND_OUTERMOST;
	if (!base)
		return callee->interrupted ? UNWIND_STUCK : UNWIND_OUTERMOST;
	caller->interrupted = false;
	caller->regs[UNWIND_SP] = cfa;
	caller->regs[UNWIND_PC] = callee->regs[UNWIND_LINK];
	if (!restore_by_rule(callee, cfa, rule.frame_pointer, &caller->regs[UNWIND_FP]) ||
	    !restore_by_rule(callee, cfa, rule.return_address, &caller->regs[UNWIND_PC]))
		return UNWIND_STUCK;
	return UNWIND_CALLER;
}

enum unwind_result unwind_step(struct unwinder *unwinder, struct unwind_method method)
{
	struct unwinder caller = *unwinder;
	enum unwind_result result = method.table ? step_by_table(unwinder, method.table, &caller)
						 : step_by_rule(unwinder, method.rule, &caller);

	if (result != UNWIND_CALLER)
		return result;
	caller.regs[UNWIND_PC] &= CODE_ADDRESS_MASK;
	if (!caller.regs[UNWIND_PC])
		return UNWIND_OUTERMOST;
	/* Only a function that has called nothing can do without stack. */
	if (caller.regs[UNWIND_SP] < unwinder->regs[UNWIND_SP] + !unwinder->interrupted)
		return UNWIND_STUCK;
	*unwinder = caller;
	return UNWIND_CALLER;
}

/* Returns whether the distance is a number of words that a rule can hold. */
static bool to_words(uint64_t bytes, __u16 *words)
{
	*words = bytes / sizeof(bytes);
	return *words * sizeof(bytes) == bytes;
}

/* Returns whether the register is unchanged, or saved at a fixed distance below the CFA. */
static bool find_saved(Dwarf_Frame *table, int number, __u16 *words, bool *undefined)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(table, number, room, &ops, &count))
		return false;
	*undefined = !count && ops;
	return !count || (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
			  ops[1].atom == DW_OP_plus_uconst && to_words(-ops[1].number, words));
}

union unwind_rule unwind_rule_of(Dwarf_Frame *table)
{
	union unwind_rule rule = { 0 };
	bool signal_frame, undefined;
	int link = dwarf_frame_info(table, NULL, NULL, &signal_frame);
	Dwarf_Op *ops;
	size_t count;

	if (link != UNWIND_LINK || signal_frame ||
	    !find_saved(table, link, &rule.return_address, &undefined))
		return rule;
	if (undefined)
		return (union unwind_rule){ .base = UNWIND_NO_CALLER };
	if (!find_saved(table, UNWIND_FP, &rule.frame_pointer, &undefined) ||
	    dwarf_frame_cfa(table, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    !to_words(ops->number2, &rule.cfa))
		return rule;
	if (ops->number == UNWIND_SP || ops->number == UNWIND_FP)
		rule.base = ops->number == UNWIND_SP ? UNWIND_FROM_SP : UNWIND_FROM_FP;
	return rule;
}

void unwind_regs_of_task(uint64_t *perf_regs, const uint64_t *task_regs)
{
#ifdef __x86_64__
	/* ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
	static const unsigned char places[UNWIND_REGS] = { 10, 5, 11, 12, 13, 14, 4, 19, 16,
							   9,  8, 7,  6,  3,  2,  1, 0 };

	for (size_t i = 0; i < UNWIND_REGS; i++)
		perf_regs[i] = task_regs[places[i]];
#else
	memcpy(perf_regs, task_regs, UNWIND_REGS * sizeof(*perf_regs));
#endif
}
