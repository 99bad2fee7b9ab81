/* A container's ELF file: its identity, its symbols, and its unwinding tables at work. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "symbol/elf_file.h"
#include "symbol/unwind.h"

/* The seed's code lies within these offsets. */
enum { FIRST_OFFSET = 0x100, LAST_OFFSET = 0x200, STEP = 11, STACK_AT = 0x7000 };

/* libdw is meant to run out of memory on tables that ask for too much. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1";
}

static void unwind_by(Dwarf_Frame *rules)
{
	uint64_t regs[UNWIND_REGS], stack[16];
	struct unwinder unwinder;

	for (size_t i = 0; i < ARRAY_SIZE(regs); i++)
		regs[i] = STACK_AT;
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = STACK_AT + 8 * i;
	unwind_start(&unwinder, regs, stack, sizeof(stack));
	if (unwind_step(&unwinder, rules) == UNWIND_CALLER)
		assert(unwinder.regs[UNWIND_SP] >= STACK_AT);
}

static void use(struct elf_file *file)
{
	const char *link = elf_file_debug_link(file);
	struct lookup lookup = { 0 };

	free(xstrdup(link ?: ""));
	for (uint64_t offset = FIRST_OFFSET; offset < LAST_OFFSET; offset += STEP) {
		lookup_add_address(&lookup, elf_file_address(file, offset));
		unwind_by(elf_file_rules(file, offset));
	}
	elf_file_read_symbols(file, &lookup);
	vec_each(address, &lookup.addresses) {
		const struct symbol *symbol = lookup_find(&lookup, *address);

		assert(!symbol || !symbol->name || strlen(symbol->name));
	}
	lookup_free(&lookup);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("elf", 0);
	struct elf_file *file;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	file = elf_file_open(fd);
	if (file)
		use(file);
	elf_file_close(file);
	return 0;
}
