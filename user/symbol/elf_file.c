#include "symbol/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUILD_ID_MAX = 64, SECTION_NAMES_MAX = 1 << 20 };

/* The top bits of a rank. */
enum tier { TIER_UNWIND_ENTRY = 1, TIER_UNSIZED, TIER_SIZED };

struct elf_file {
	int fd;
	struct stat opened;
	Elf *elf;
	VEC(GElf_Phdr) code;
	Elf_Scn *symtab, *dynsym, *eh_frame, *eh_frame_hdr;
	char build_id[2 * BUILD_ID_MAX + 1];
	const char *debug_link;
	struct cfi *cfi;
};

/* libelf allocates for every section that a header claims, and a sparse file can claim billions. */
static bool header_within_limits(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	bool wide;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	if ((wide ? header.wide.e_phnum : header.narrow.e_phnum) > ELF_MAX_SECTIONS)
		return false;
	if (wide ? header.wide.e_shnum : header.narrow.e_shnum)
		return (wide ? header.wide.e_shnum : header.narrow.e_shnum) <= ELF_MAX_SECTIONS;
	return !(wide ? header.wide.e_shoff : header.narrow.e_shoff);
}

static bool read_segments(struct elf_file *file)
{
	GElf_Phdr segment;
	size_t count;

	if (elf_getphdrnum(file->elf, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (gelf_getphdr(file->elf, (int)i, &segment) && segment.p_type == PT_LOAD &&
		    (segment.p_flags & PF_X))
			vec_push(&file->code, segment);
	return true;
}

/* Notes the sections that will be read, and returns whether this is one. */
static bool note_section(struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			 const char *name)
{
	if (strcmp(name, ".eh_frame") == 0)
		file->eh_frame = section;
	else if (strcmp(name, ".eh_frame_hdr") == 0)
		file->eh_frame_hdr = section;
	else if (header->sh_type == SHT_SYMTAB)
		file->symtab = section;
	else if (header->sh_type == SHT_DYNSYM)
		file->dynsym = section;
	else
		return header->sh_type == SHT_STRTAB || header->sh_type == SHT_NOTE ||
		       strcmp(name, ".gnu_debuglink") == 0;
	return true;
}

static bool read_sections(struct elf_file *file)
{
	uint64_t room = ELF_MAX_TABLE_BYTES;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) ||
	    !gelf_getshdr(elf_getscn(file->elf, names), &header) ||
	    header.sh_size > SECTION_NAMES_MAX || (header.sh_flags & SHF_COMPRESSED))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(file->elf, names, header.sh_name)
					   : NULL;

		if (!name)
			return false;
		if (header.sh_type == SHT_NOBITS || !note_section(file, section, &header, name))
			continue;
		if (header.sh_size > room)
			return false;
		room -= header.sh_size;
	}
	return true;
}

static void read_identity(struct elf_file *file)
{
	const unsigned char *id;
	ssize_t len = dwelf_elf_gnu_build_id(file->elf, (const void **)&id);
	GElf_Word checksum;

	for (ssize_t i = 0; len > 1 && len <= BUILD_ID_MAX && i < len; i++)
		snprintf(file->build_id + 2 * i, 3, "%02x", id[i]);
	file->debug_link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
}

struct elf_file *elf_file_open(int fd)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));

	file->fd = fd;
	elf_version(EV_CURRENT);
	if (!fstat(fd, &file->opened) && header_within_limits(fd))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) != ELF_K_ELF || !read_segments(file) || !read_sections(file)) {
		elf_file_close(file);
		return NULL;
	}
	read_identity(file);
	return file;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	cfi_close(file->cfi);
	elf_end(file->elf);
	close(file->fd);
	vec_free(&file->code);
	free(file);
}

const char *elf_file_build_id(const struct elf_file *file)
{
	return file->build_id[0] ? file->build_id : NULL;
}

const char *elf_file_debug_link(const struct elf_file *file)
{
	return file->debug_link;
}

bool elf_file_is_stripped(const struct elf_file *file)
{
	return !file->symtab;
}

bool elf_file_changed(const struct elf_file *file)
{
	struct stat now;

	return fstat(file->fd, &now) || now.st_size != file->opened.st_size ||
	       now.st_mtim.tv_sec != file->opened.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != file->opened.st_mtim.tv_nsec;
}

uint64_t elf_file_address(const struct elf_file *file, uint64_t offset)
{
	vec_each(segment, &file->code)
		if (offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	return 0;
}

static uint64_t rank_of(enum tier tier, uint64_t priority)
{
	return (uint64_t)tier << 62 | (priority & (UINT64_MAX >> 2));
}

/* Among aliases, "read" beats "__read", and then a global name beats a weak or local one. */
static unsigned int preference(const GElf_Sym *entry, const char *name)
{
	unsigned int underscores = name[0] != '_' ? 0 : name[1] != '_' ? 1 : 2;
	int binding = GELF_ST_BIND(entry->st_info);

	return (2 - underscores) << 2 | (binding == STB_GLOBAL ? 2 : binding != STB_LOCAL);
}

/* Assembly labels have no type. Those such as $x and .L1 are the assembler's own. */
static bool is_function(const GElf_Sym *entry, const char *name)
{
	int type = GELF_ST_TYPE(entry->st_info);

	if (entry->st_shndx == SHN_UNDEF || !name[0])
		return false;
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && !strchr("$.", name[0]));
}

static void add_function(struct elf_file *file, const GElf_Sym *entry, const char *name,
			 struct lookup *lookup)
{
	struct symbol symbol = { .start = entry->st_value, .name = name };
	GElf_Shdr home;

	if (entry->st_size) {
		/* The smallest wins, should one function lie within another. */
		symbol.end = symbol.start + entry->st_size;
		symbol.rank = rank_of(TIER_SIZED, ~entry->st_size << 4 | preference(entry, name));
	} else if (file->symtab && gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &home) &&
		   (home.sh_flags & SHF_EXECINSTR)) {
		/* Assembly often states no size. In a full table, the next function ends it. */
		symbol.end = home.sh_addr + home.sh_size;
		symbol.rank = rank_of(TIER_UNSIZED, symbol.start << 4 | preference(entry, name));
	}
	lookup_add(lookup, &symbol);
}

/* A string table that ends in a NUL, or NULL. */
static Elf_Data *strings_of(struct elf_file *file, Elf_Scn *table)
{
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;

	if (!gelf_getshdr(table, &header))
		return NULL;
	section = elf_getscn(file->elf, header.sh_link);
	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_STRTAB)
		return NULL;
	data = elf_rawdata(section, NULL);
	return data && data->d_size && !((char *)data->d_buf)[data->d_size - 1] ? data : NULL;
}

static void read_table(struct elf_file *file, Elf_Scn *table, struct lookup *lookup)
{
	Elf_Data *names = strings_of(file, table);
	Elf_Data *entries = names ? elf_getdata(table, NULL) : NULL;
	GElf_Sym entry;

	for (int i = 0; entries && gelf_getsym(entries, i, &entry); i++) {
		const char *name =
			entry.st_name < names->d_size ? (char *)names->d_buf + entry.st_name : "";

		if (is_function(&entry, name))
			add_function(file, &entry, name, lookup);
	}
}

/* Even a stripped file lists where its functions start, for the sake of exceptions. */
static void read_unwind_entries(struct elf_file *file, struct lookup *lookup)
{
	static const unsigned char usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					       DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	enum { HEADER_BYTES = 12, ENTRY_BYTES = 8 };
	Elf_Data *data = elf_rawdata(file->eh_frame_hdr, NULL);
	GElf_Shdr header;

	if (!data || data->d_size < HEADER_BYTES ||
	    memcmp(data->d_buf, usual, sizeof(usual)) != 0 ||
	    !gelf_getshdr(file->eh_frame_hdr, &header))
		return;
	for (size_t at = HEADER_BYTES; at + ENTRY_BYTES <= data->d_size; at += ENTRY_BYTES) {
		struct symbol symbol = { .end = UINT64_MAX };
		int32_t relative;

		memcpy(&relative, (char *)data->d_buf + at, sizeof(relative));
		symbol.start = header.sh_addr + relative;
		symbol.rank = rank_of(TIER_UNWIND_ENTRY, symbol.start);
		lookup_add(lookup, &symbol);
	}
}

void elf_file_read_symbols(struct elf_file *file, struct lookup *lookup)
{
	read_table(file, file->symtab ?: file->dynsym, lookup);
	if (!file->symtab)
		read_unwind_entries(file, lookup);
}

Dwarf_Frame *elf_file_rules(struct elf_file *file, uint64_t offset)
{
	if (file->eh_frame && !file->cfi)
		file->cfi = cfi_open(file->elf);
	return cfi_rules(file->cfi, elf_file_address(file, offset));
}
