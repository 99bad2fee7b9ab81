#include "symbol/cfi.h"

#include <dwarf.h>
#include <gelf.h>
#include <malloc.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "symbol/dwarf_file.h"
#include "symbol/resource_limits.h"

/* A look-up takes microseconds, except the first in a file that has no index. */
#define BUDGET_NS NS_PER_SEC
#define BUDGET_NS_PER_LOOKUP 100000

enum { LOOKUP_BYTES_MAX = 64 << 20, RULES_BYTES_MAX = 8 << 10 };

struct known {
	uint64_t address;
	Dwarf_Frame *rules;
	UT_hash_handle hh;
};

struct cfi {
	Elf *elf;
	Elf_Scn *section;
	Dwarf *dwarf; /* for .debug_frame, and then the owner of elf and tables */
	Dwarf_CFI *tables;
	struct known *known;
	uint64_t spent_ns;
};

static void open_debug_frame(struct cfi *cfi, int fd)
{
	struct rlimit usual = limit_memory(LOOKUP_BYTES_MAX);

	cfi->dwarf = dwarf_file_open(fd, (const char *const[]){ ".debug_frame", NULL });
	restore_memory_limit(&usual);
	cfi->tables = dwarf_getcfi(cfi->dwarf);
	cfi->elf = dwarf_getelf(cfi->dwarf);
	cfi->section = section_named(cfi->elf, ".debug_frame");
}

struct cfi *cfi_open(Elf *elf, int fd, enum cfi_kind kind)
{
	Elf_Scn *section = section_named(elf, kind == CFI_EH_FRAME ? ".eh_frame" : ".debug_frame");
	struct cfi *cfi;

	if (!section)
		return NULL;
	cfi = xcalloc(1, sizeof(*cfi));
	if (kind == CFI_EH_FRAME)
		*cfi = (struct cfi){ .elf = elf,
				     .section = section,
				     .tables = dwarf_getcfi_elf(elf) };
	else
		open_debug_frame(cfi, fd);
	return cfi;
}

static void known_free(struct known *known)
{
	free(known->rules);
	free(known);
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	hash_release(cfi->known, known_free);
	if (cfi->dwarf)
		dwarf_file_close(cfi->dwarf);
	else if (cfi->tables)
		dwarf_cfi_end(cfi->tables);
	free(cfi);
}

static Dwarf_Frame *look_up(struct cfi *cfi, uint64_t address)
{
	struct rlimit usual = limit_memory(LOOKUP_BYTES_MAX);
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	Dwarf_Frame *rules = NULL;

	dwarf_cfi_addrframe(cfi->tables, address, &rules);
	cfi->spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	restore_memory_limit(&usual);
	if (malloc_usable_size(rules) <= RULES_BYTES_MAX)
		return rules;
	free(rules);
	return NULL;
}

Dwarf_Frame *cfi_rules(struct cfi *cfi, uint64_t address)
{
	struct known *known;

	if (!cfi || !cfi->tables)
		return NULL;
	HASH_FIND(hh, cfi->known, &address, sizeof(address), known);
	if (known)
		return known->rules;
	if (cfi->spent_ns > BUDGET_NS + (uint64_t)BUDGET_NS_PER_LOOKUP * HASH_COUNT(cfi->known))
		return NULL;
	known = xcalloc(1, sizeof(*known));
	known->address = address;
	known->rules = look_up(cfi, address);
	HASH_ADD(hh, cfi->known, address, sizeof(address), known);
	return known->rules;
}

/* How a CIE's entries write addresses. Compilers put "R", and so its byte, last. */
static int encoding_of(const Dwarf_CIE *cie)
{
	if (!strchr(cie->augmentation, 'R') || !cie->augmentation_data_size)
		return DW_EH_PE_absptr;
	return cie->augmentation_data[cie->augmentation_data_size - 1];
}

/* `at` is the address that the entry's first field is loaded at. Returns the size, or 0. */
static uint64_t decode_range(const Dwarf_FDE *fde, int encoding, uint64_t at, uint64_t *start)
{
	int32_t narrow[2];
	uint64_t wide[2];
	size_t room = fde->end > fde->start ? fde->end - fde->start : 0;

	if (encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) && room >= sizeof(narrow)) {
		memcpy(narrow, fde->start, sizeof(narrow));
		*start = at + narrow[0];
		return narrow[1] > 0 ? narrow[1] : 0;
	}
	if (encoding != DW_EH_PE_absptr || room < sizeof(wide))
		return 0;
	memcpy(wide, fde->start, sizeof(wide));
	*start = wide[0];
	return wide[1];
}

void cfi_each_range(struct cfi *cfi, void (*visit)(void *context, uint64_t start, uint64_t end),
		    void *context)
{
	Elf_Data *data = cfi && cfi->tables ? elf_getdata(cfi->section, NULL) : NULL;
	const unsigned char *ident = data ? (unsigned char *)elf_getident(cfi->elf, NULL) : NULL;
	Dwarf_CFI_Entry entry, common;
	GElf_Shdr header;

	if (!ident || !data->d_buf || !gelf_getshdr(cfi->section, &header))
		return;
	for (Dwarf_Off at = 0, next, ignored;
	     !dwarf_next_cfi(ident, data, !cfi->dwarf, at, &next, &entry); at = next) {
		uint64_t start = 0, size;

		if (dwarf_cfi_cie_p(&entry) ||
		    dwarf_next_cfi(ident, data, !cfi->dwarf, entry.fde.CIE_pointer, &ignored,
				   &common) ||
		    !dwarf_cfi_cie_p(&common))
			continue;
		size = decode_range(&entry.fde, encoding_of(&common.cie),
				    header.sh_addr + (entry.fde.start - (uint8_t *)data->d_buf),
				    &start);
		/* The linker leaves the code that it discarded at 0. */
		if (start && start + size > start)
			visit(context, start, start + size);
	}
}
