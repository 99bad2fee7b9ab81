#include "symbol/unwind.h"

#include <dwarf.h>
#include <string.h>

#ifdef __aarch64__
/* Above these bits, a return address may carry a signature. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#else
#define CODE_ADDRESS_MASK UINT64_MAX
#endif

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

static enum unwind_result step_by_pointer(const struct unwinder *callee, struct unwinder *caller)
{
	uint64_t record = callee->regs[UNWIND_FP];

	if (!record)
		return callee->interrupted ? UNWIND_STUCK : UNWIND_OUTERMOST;
	caller->interrupted = false;
	caller->regs[UNWIND_SP] = record + 2 * sizeof(record);
	if (!read_stack(callee, record, &caller->regs[UNWIND_FP]) ||
	    !read_stack(callee, record + sizeof(record), &caller->regs[UNWIND_PC]))
		return UNWIND_STUCK;
	return UNWIND_CALLER;
}

enum unwind_result unwind_step(struct unwinder *unwinder, Dwarf_Frame *rules)
{
	struct unwinder caller = *unwinder;
	enum unwind_result result = rules ? step_by_table(unwinder, rules, &caller)
					  : step_by_pointer(unwinder, &caller);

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
