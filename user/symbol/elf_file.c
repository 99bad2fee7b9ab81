#include "symbol/elf_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"
#include "symbol/dwarf_file.h"

enum { SECTION_NAMES_MAX = 1 << 20 };

struct elf_file {
	int fd;
	struct stat opened;
	Elf *elf;
	VEC(GElf_Phdr) segments;
	Elf_Scn *symtab, *dynsym;
	struct elf_link debug_link; /* with this file's own build id */
	struct cfi *cfi[CFI_KINDS];
	bool cfi_opened[CFI_KINDS];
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
		if (gelf_getphdr(file->elf, (int)i, &segment) && segment.p_type == PT_LOAD)
			vec_push(&file->segments, segment);
	return true;
}

/* Notes the sections that will be read, and returns whether this is one. */
static bool note_section(struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			 const char *name)
{
	if (header->sh_type == SHT_SYMTAB)
		file->symtab = section;
	else if (header->sh_type == SHT_DYNSYM)
		file->dynsym = section;
	else
		return header->sh_type == SHT_STRTAB || header->sh_type == SHT_NOTE ||
		       strstr(name, "eh_frame") || strstr(name, "gnu_debuglink") ||
		       strstr(name, "gnu_debugaltlink");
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

static void set_build_id(struct elf_link *link, const unsigned char *id, ssize_t len)
{
	for (ssize_t i = 0; len > 1 && len <= ELF_MAX_BUILD_ID && i < len; i++)
		snprintf(link->build_id + 2 * i, 3, "%02x", id[i]);
}

static void read_identity(struct elf_file *file)
{
	const void *id = NULL;
	ssize_t len = dwelf_elf_gnu_build_id(file->elf, &id);

	set_build_id(&file->debug_link, id, len);
	file->debug_link.name = dwelf_elf_gnu_debuglink(file->elf, &file->debug_link.checksum);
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
	for (int kind = 0; kind < CFI_KINDS; kind++)
		cfi_close(file->cfi[kind]);
	elf_end(file->elf);
	close(file->fd);
	vec_free(&file->segments);
	free(file);
}

int elf_file_fd(const struct elf_file *file)
{
	return file->fd;
}

Elf *elf_file_elf(const struct elf_file *file)
{
	return file->elf;
}

const char *elf_file_build_id(const struct elf_file *file)
{
	return file->debug_link.build_id[0] ? file->debug_link.build_id : NULL;
}

struct elf_link elf_file_debug_link(const struct elf_file *file)
{
	return file->debug_link;
}

/* The section holds a path, a NUL and a build id. */
struct elf_link elf_file_shared_link(const struct elf_file *file)
{
	Elf_Data *data = elf_rawdata(section_named(file->elf, ".gnu_debugaltlink"), NULL);
	const char *end = data && data->d_buf ? memchr(data->d_buf, 0, data->d_size) : NULL;
	struct elf_link link = { 0 };

	if (end)
		set_build_id(&link, (const unsigned char *)end + 1,
			     (char *)data->d_buf + data->d_size - end - 1);
	link.name = end && link.build_id[0] ? data->d_buf : NULL;
	return link;
}

bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	return gelf_getshdr(section_named(file->elf, name), header);
}

Elf_Scn *elf_file_symbol_table(const struct elf_file *file, unsigned int type)
{
	return type == SHT_SYMTAB ? file->symtab : file->dynsym;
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

const GElf_Phdr *elf_file_segment(const struct elf_file *file, size_t index)
{
	return index < file->segments.len ? &file->segments.at[index] : NULL;
}

uint64_t elf_file_address(const struct elf_file *file, uint64_t offset)
{
	vec_each(segment, &file->segments)
		if ((segment->p_flags & PF_X) && offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	return 0;
}

uint64_t elf_file_offset(const struct elf_file *file, uint64_t address)
{
	vec_each(segment, &file->segments)
		if ((segment->p_flags & PF_X) && address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	return 0;
}

struct cfi *elf_file_cfi(struct elf_file *file, enum cfi_kind kind)
{
	if (file && !file->cfi_opened[kind]) {
		file->cfi[kind] = cfi_open(file->elf, file->fd, kind);
		file->cfi_opened[kind] = true;
	}
	return file ? file->cfi[kind] : NULL;
}
