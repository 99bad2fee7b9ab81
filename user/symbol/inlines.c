#include "symbol/inlines.h"

#include <dwarf.h>
#include <stdio.h>

#include "base/clock.h"
#include "symbol/dwarf_file.h"
#include "symbol/frame_table.h"
#include "symbol/resource_limits.h"

/* The child writes strings of a kind, a chain's index in hex, a space and a name. */
enum { KIND_FUNCTION = 'f', KIND_INLINED = 'i', KIND_DONE = 'd' };

struct request {
	const struct inlines *inlines;
	const struct elf_file *dwarf, *shared;
};

struct walk {
	const struct inlines *inlines;
	FILE *out;
};

static size_t first_at_or_above(const struct inlines *inlines, uint64_t address)
{
	size_t low = 0, high = inlines->chains.len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (inlines->chains.at[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &value))	    ?:
	       dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &value)) ?:
	       dwarf_diename(die);
}

/* Returns whether the entry covers a wanted address. With a kind, reports it for each of them. */
static bool match(const struct walk *walk, Dwarf_Die *die, char kind)
{
	Dwarf_Addr base, start, end;
	bool found = false;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		size_t last = first_at_or_above(walk->inlines, end);

		/* The linker leaves the code that it discarded at 0 or 1. */
		for (size_t i = first_at_or_above(walk->inlines, start); start > 1 && i < last;
		     i++) {
			if (!kind)
				return true;
			fprintf(walk->out, "%c%zx %.*s%c", kind, i, SYMBOL_NAME_MAX,
				name_of(die) ?: "", 0);
			found = true;
		}
	}
	return found;
}

/* Functions are found in namespaces and types, even the local types of another function. */
static void visit_children(const struct walk *walk, Dwarf_Die *parent, bool in_function)
{
	Dwarf_Die die;

	for (int ret = dwarf_child(parent, &die); ret == 0; ret = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			visit_children(walk, &die, match(walk, &die, KIND_FUNCTION));
		else if (tag != DW_TAG_inlined_subroutine)
			visit_children(walk, &die, in_function);
		else if (in_function && match(walk, &die, KIND_INLINED))
			visit_children(walk, &die, true);
	}
}

static void write_chains(const void *context, int out)
{
	static const char *const sections[] = {
		".debug_info",
		".debug_abbrev",
		".debug_str",
		".debug_line_str",
		".debug_addr",
		".debug_rnglists",
		".debug_str_offsets",
		".debug_ranges",
		/* libdw refuses a shared file of nothing but strings, unless it has this. */
		".debug_line",
		NULL,
	};
	const struct request *request = context;
	struct walk walk = { request->inlines, fdopen(out, "w") };
	Dwarf *dwarf = dwarf_file_open(elf_file_fd(request->dwarf), sections);
	Dwarf_Die unit;

	if (!dwarf || !walk.out)
		return;
	if (request->shared)
		dwarf_setalt(dwarf, dwarf_file_open(elf_file_fd(request->shared), sections));
	/* Not by .debug_aranges, which clang and Go leave out. */
	for (Dwarf_CU *each = NULL; !dwarf_get_units(dwarf, each, &each, NULL, NULL, &unit, NULL);)
		if (match(&walk, &unit, 0)) {
			visit_children(&walk, &unit, false);
			fflush(walk.out);
		}
	fprintf(walk.out, "%c%c", KIND_DONE, 0);
	fflush(walk.out);
}

static void add_to_chain(struct inlines *inlines, const char *line)
{
	char *name;
	size_t index = strtoull(line + 1, &name, 16);
	struct inline_chain *chain;

	if (index >= inlines->chains.len || *name++ != ' ' || !*name)
		return;
	chain = &inlines->chains.at[index];
	if (line[0] == KIND_FUNCTION) {
		chain->function = name;
		chain->names.len = 0;
	} else if (chain->names.len < INLINES_MAX_DEPTH) {
		vec_push(&chain->names, name);
	}
}

bool inlines_read(struct inlines *inlines, const struct elf_file *dwarf,
		  const struct elf_file *shared)
{
	const struct child_limits limits = { .cpu_ns = 20 * NS_PER_SEC,
					     .memory_bytes = UINT64_C(2) << 30,
					     .output_bytes = 256 << 20 };
	size_t len;
	char *text = run_in_child(write_chains, &(struct request){ inlines, dwarf, shared },
				  &limits, &len);

	inlines->text = text;
	/* A child that was killed may have left half a name. */
	for (size_t at = 0; text && at + strlen(text + at) < len; at += strlen(text + at) + 1) {
		if (text[at] == KIND_DONE)
			return true;
		if (text[at])
			add_to_chain(inlines, text + at);
	}
	return false;
}

void inlines_free(struct inlines *inlines)
{
	vec_each(chain, &inlines->chains)
		vec_free(&chain->names);
	vec_free(&inlines->chains);
	free(inlines->text);
	inlines->text = NULL;
}
