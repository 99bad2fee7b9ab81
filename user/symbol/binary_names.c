#include "symbol/binary_names.h"

#include <inttypes.h>

#include "base/log.h"
#include "symbol/elf_symbols.h"
#include "symbol/inlines.h"
#include "symbol/mini_debug.h"

#define DEBUG_FILE_CURE                                                                    \
	"it is stripped; install its debug package, give --debuginfod or --debug-dir, or " \
	"build it without stripping"

static uint64_t address_of(const struct binary *binary, const struct frame *frame)
{
	return elf_file_address(binary->file, frame->address);
}

static void name_by_symbol(struct frame_table *table, struct frame *frame, const char *symbol)
{
	char *name = xstrndup(symbol, SYMBOL_NAME_MAX);

	/* What follows is a version, as in memcpy@@GLIBC_2.14. */
	if (strstr(name, "@GLIBC") || strstr(name, "@@"))
		name[strcspn(name, "@")] = '\0';
	frame_table_set_name(table, frame, name, NULL);
	free(name);
}

static void name_frame(struct frame_table *table, const struct binary *binary, struct frame *frame,
		       const struct lookup *lookup)
{
	uint64_t address = address_of(binary, frame);
	const struct symbol *symbol = elf_symbols_find(lookup, address);
	char *name = elf_symbol_is_sized(symbol) ? NULL : go_table_name(binary->go, address);

	if (name) {
		frame_table_set_name(table, frame, name, NULL);
	} else if (symbol && symbol->name) {
		name_by_symbol(table, frame, symbol->name);
	} else if (symbol) {
		name = xasprintf("%s+0x%" PRIx64, frame->dso, symbol->start);
		frame_table_set_name(table, frame, name, NULL);
		frame->named = false;
	}
	free(name);
}

static bool all_are_sized(const struct lookup *lookup)
{
	vec_each(address, &lookup->addresses)
		if (!elf_symbol_is_sized(lookup_find(lookup, *address)))
			return false;
	return true;
}

static void name_functions(struct frame_table *table, struct binary *binary)
{
	struct elf_file *mini = mini_debug_open(binary->file), *debug = binary->debug_files.debug;
	struct module *module = binary->module;
	struct lookup lookup = { 0 };

	vec_each(frame, &module->frames)
		lookup_add_address(&lookup, address_of(binary, *frame));
	elf_symbols_read(binary->file, &lookup);
	elf_symbols_read(debug, &lookup);
	elf_symbols_read(mini, &lookup);
	if (!all_are_sized(&lookup)) {
		elf_symbols_read_unwind_ranges(binary->file, &lookup);
		elf_symbols_read_unwind_ranges(debug, &lookup);
	}
	if (elf_file_changed(binary->file))
		module->problem = "it was overwritten during the profile";
	vec_each(frame, &module->frames)
		if (address_of(binary, *frame) && !module->problem)
			name_frame(table, binary, *frame, &lookup);
	lookup_free(&lookup);
	elf_file_close(mini);
}

struct placed_frame {
	uint64_t address;
	struct frame *frame;
};

static int by_address(const void *left, const void *right)
{
	const struct placed_frame *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static void add_chain(struct frame_table *table, struct frame *frame,
		      const struct inline_chain *chain)
{
	if (!frame->named && chain->function)
		frame_table_set_name(table, frame, chain->function, NULL);
	for (size_t i = chain->names.len; i--;)
		vec_push(&frame->inlined,
			 frame_table_get_inlined(table, frame->module, chain->names.at[i]));
}

static void add_inlines(struct frame_table *table, const struct binary *binary,
			const struct elf_file *dwarf)
{
	VEC(struct placed_frame) frames = { 0 };
	struct inlines inlines = { 0 };

	vec_each(frame, &binary->module->frames)
		vec_push(&frames, (struct placed_frame){ address_of(binary, *frame), *frame });
	vec_sort(&frames, by_address);
	vec_each(each, &frames)
		vec_add(&inlines.chains)->address = each->address;
	if (!inlines_read(&inlines, dwarf, binary->debug_files.shared))
		log_warn("the DWARF of %s is too large or cannot be read, so inlined functions "
			 "count as their callers; --no-inline skips it",
			 binary->module->path);
	for (size_t i = 0; i < frames.len; i++)
		add_chain(table, frames.at[i].frame, &inlines.chains.at[i]);
	inlines_free(&inlines);
	vec_free(&frames);
}

void binary_name_frames(struct frame_table *table, struct binary *binary, bool with_inlines)
{
	struct debug_files *debug_files = &binary->debug_files;
	const struct elf_file *dwarf;

	if (debug_files->debug && elf_file_changed(debug_files->debug))
		debug_files_close(debug_files);
	name_functions(table, binary);
	binary->module->cure = DEBUG_FILE_CURE;
	dwarf = debug_files_dwarf(debug_files, binary->file);
	if (with_inlines && dwarf && !binary->module->problem)
		add_inlines(table, binary, dwarf);
}
