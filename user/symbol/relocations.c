#include "symbol/relocations.h"

#include <unistd.h>

enum { RELOCATIONS_MAX = 4 << 20, CHUNK = 1024 };

/* 0 if the address is not loaded from the file. */
static uint64_t offset_of(const struct elf_file *file, uint64_t address)
{
	const GElf_Phdr *segment;

	for (size_t i = 0; (segment = elf_file_segment(file, i)); i++)
		if (address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	return 0;
}

/* x86-64 and AArch64 use different numbers. A shared library points to what it exports by symbol.
 */
static bool value_of(const Elf64_Rela *entry, Elf_Data *symbols, uint64_t *value)
{
	uint32_t type = ELF64_R_TYPE(entry->r_info);
	GElf_Sym symbol;

	*value = entry->r_addend;
	if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE)
		return true;
	if ((type != R_X86_64_64 && type != R_AARCH64_ABS64) ||
	    !gelf_getsym(symbols, (int)ELF64_R_SYM(entry->r_info), &symbol))
		return false;
	*value += symbol.st_value;
	return symbol.st_shndx != SHN_UNDEF;
}

static void read_entries(struct relocations *relocations, const struct elf_file *file,
			 uint64_t offset, size_t count)
{
	Elf_Data *symbols = elf_getdata(elf_file_symbol_table(file, SHT_DYNSYM), NULL);
	Elf64_Rela entries[CHUNK];

	for (size_t done = 0; done < count; done += CHUNK) {
		size_t len = count - done < CHUNK ? count - done : CHUNK;

		if (pread(elf_file_fd(file), entries, len * sizeof(*entries),
			  (off_t)(offset + done * sizeof(*entries))) !=
		    (ssize_t)(len * sizeof(*entries)))
			return;
		for (size_t i = 0; i < len; i++) {
			struct relocation found = { .offset =
							    offset_of(file, entries[i].r_offset) };

			if (found.offset && value_of(&entries[i], symbols, &found.value))
				vec_push(relocations, found);
		}
	}
}

static int by_offset(const void *left, const void *right)
{
	const struct relocation *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

void relocations_read(struct relocations *relocations, const struct elf_file *file)
{
	size_t room = RELOCATIONS_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf_file_elf(file), section));) {
		size_t count;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		count = header.sh_size / sizeof(Elf64_Rela);
		if (count > room)
			break;
		room -= count;
		read_entries(relocations, file, header.sh_offset, count);
	}
	vec_sort(relocations, by_offset);
}

void relocations_apply(const struct relocations *relocations, uint64_t offset, void *bytes,
		       size_t size)
{
	size_t low = 0, high = relocations->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (relocations->at[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < relocations->len; low++) {
		const struct relocation *each = &relocations->at[low];
		uint64_t at = each->offset - offset;

		if (at >= size || size - at < sizeof(each->value))
			break;
		memcpy((char *)bytes + at, &each->value, sizeof(each->value));
	}
}
