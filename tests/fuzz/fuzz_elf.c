/* A container's ELF file: its identity, every source of names in it, and its unwinding tables. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "symbol/binary_names.h"
#include "symbol/unwind.h"

/* The seed's code lies within these offsets. */
enum { FIRST_OFFSET = 0x100, LAST_OFFSET = 0x400, STEP = 29, STACK_AT = 0x7000 };

/* libdw is meant to run out of memory on tables that ask for too much. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1";
}

static void unwind_by(struct unwind_method method)
{
	uint64_t regs[UNWIND_REGS], stack[16];
	struct unwinder unwinder;

	for (size_t i = 0; i < ARRAY_SIZE(regs); i++)
		regs[i] = STACK_AT;
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = STACK_AT + 8 * i;
	unwind_start(&unwinder, regs, stack, sizeof(stack));
	if (unwind_step(&unwinder, method) == UNWIND_CALLER)
		assert(unwinder.regs[UNWIND_SP] >= STACK_AT);
}

/* Inlined functions are left out: libdw reads those in a child process, which may crash. */
static void use(struct elf_file *file)
{
	struct frame_table table = { 0 };
	struct binary binary = { .file = file,
				 .go = go_table_open(file),
				 .module = frame_table_add_module(&table, MODULE_FILE, "/app") };

	free(xstrdup(elf_file_debug_link(file).name ?: ""));
	free(xstrdup(elf_file_shared_link(file).name ?: ""));
	for (uint64_t offset = FIRST_OFFSET; offset < LAST_OFFSET; offset += STEP) {
		frame_table_get(&table, binary.module, offset);
		unwind_by(binary_unwind_method(&binary, offset, offset % 2));
	}
	binary_name_frames(&table, &binary, false);
	vec_each(frame, &binary.module->frames)
		assert(strlen((*frame)->symbol) <= SYMBOL_NAME_MAX);
	go_table_close(binary.go);
	frame_table_free(&table);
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
