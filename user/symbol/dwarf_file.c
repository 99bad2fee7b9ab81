#include "symbol/dwarf_file.h"

#include <gelf.h>
#include <stdbool.h>
#include <string.h>

#include "base/text.h"

/* Fills in the header. Old tools spell a compressed ".debug_x" as ".zdebug_x". */
static bool has_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header, const char *wanted)
{
	const char *name = NULL;
	size_t names;

	if (!elf_getshdrstrndx(elf, &names) && gelf_getshdr(section, header))
		name = elf_strptr(elf, names, header->sh_name);
	if (!name || name[0] != '.')
		return false;
	return strcmp(text_after(name, ".zdebug") ? name + 2 : name + 1, wanted + 1) == 0;
}

Elf_Scn *section_named(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (has_name(elf, section, &header, name) && header.sh_type != SHT_NOBITS)
			return section;
	return NULL;
}

/* Changes only libelf's copy of the header. */
static void hide_unless_listed(Elf *elf, Elf_Scn *section, const char *const *sections)
{
	GElf_Shdr header;

	for (; *sections; sections++)
		if (has_name(elf, section, &header, *sections))
			return;
	if (gelf_getshdr(section, &header) && header.sh_type != SHT_STRTAB) {
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
}

Dwarf *dwarf_file_open(int fd, const char *const *sections)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	Dwarf *dwarf;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		hide_unless_listed(elf, section, sections);
	dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	if (!dwarf)
		elf_end(elf);
	return dwarf;
}

void dwarf_file_close(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	elf_end(elf);
}
