/*
 * A symbol with a size names exactly its own addresses. Any other address belongs to the nearest
 * boundary below it: a symbol with no size, the start of an unwinding entry, or the end of some
 * function, after which nothing is known.
 */
#include "symbol/elf_symbols.h"

#include <sys/param.h>

#define RANK_SIZED (UINT64_C(1) << 63)

/* .dynsym lacks the functions that are not exported, so its next symbol may be far past the end. */
enum { DYNAMIC_REACH = 1024 };

/* At one address, a later kind wins. */
enum boundary { BOUNDARY_END = 1, BOUNDARY_UNWIND_ENTRY, BOUNDARY_SYMBOL };
enum { PREFERENCE_BITS = 4, BOUNDARY_BITS = 2 };

static uint64_t rank_of(uint64_t address, enum boundary boundary)
{
	return (address << BOUNDARY_BITS | boundary) << PREFERENCE_BITS & ~RANK_SIZED;
}

static void add_end(struct lookup *lookup, uint64_t end)
{
	lookup_add(lookup, &(struct symbol){ .start = end,
					     .end = UINT64_MAX,
					     .rank = rank_of(end, BOUNDARY_END) });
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

static void add_sized(const GElf_Sym *entry, const char *name, struct lookup *lookup)
{
	/* The smallest wins, should one function lie within another. */
	struct symbol symbol = {
		.start = entry->st_value,
		.end = entry->st_value + entry->st_size,
		.rank = RANK_SIZED | ~entry->st_size << PREFERENCE_BITS | preference(entry, name),
		.name = name,
	};

	lookup_add(lookup, &symbol);
	add_end(lookup, symbol.end);
}

/* Assembly often states no size. */
static void add_unsized(Elf *elf, const GElf_Sym *entry, const char *name, uint64_t reach,
			struct lookup *lookup)
{
	struct symbol symbol = { .start = entry->st_value, .name = name };
	GElf_Shdr home;

	if (!gelf_getshdr(elf_getscn(elf, entry->st_shndx), &home) ||
	    !(home.sh_flags & SHF_EXECINSTR) || symbol.start - home.sh_addr >= home.sh_size)
		return;
	symbol.end = symbol.start + MIN(home.sh_addr + home.sh_size - symbol.start, reach);
	symbol.rank = rank_of(symbol.start, BOUNDARY_SYMBOL) | preference(entry, name);
	lookup_add(lookup, &symbol);
}

/* A string table that ends in a NUL, or NULL. */
static Elf_Data *strings_of(Elf *elf, Elf_Scn *table)
{
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;

	if (!gelf_getshdr(table, &header))
		return NULL;
	section = elf_getscn(elf, header.sh_link);
	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_STRTAB)
		return NULL;
	data = elf_rawdata(section, NULL);
	return data && data->d_size && !((char *)data->d_buf)[data->d_size - 1] ? data : NULL;
}

static void read_table(const struct elf_file *file, unsigned int type, struct lookup *lookup)
{
	Elf_Scn *table = elf_file_symbol_table(file, type);
	Elf_Data *names = strings_of(elf_file_elf(file), table);
	Elf_Data *entries = names ? elf_getdata(table, NULL) : NULL;
	GElf_Sym entry;

	for (int i = 0; entries && gelf_getsym(entries, i, &entry); i++) {
		const char *name =
			entry.st_name < names->d_size ? (char *)names->d_buf + entry.st_name : "";

		if (!is_function(&entry, name))
			continue;
		if (entry.st_size)
			add_sized(&entry, name, lookup);
		else
			add_unsized(elf_file_elf(file), &entry, name,
				    type == SHT_SYMTAB ? UINT64_MAX : DYNAMIC_REACH, lookup);
	}
}

void elf_symbols_read(const struct elf_file *file, struct lookup *lookup)
{
	if (!file)
		return;
	read_table(file, SHT_SYMTAB, lookup);
	read_table(file, SHT_DYNSYM, lookup);
}

static void add_unwind_range(void *lookup, uint64_t start, uint64_t end)
{
	lookup_add(lookup, &(struct symbol){ .start = start,
					     .end = end,
					     .rank = rank_of(start, BOUNDARY_UNWIND_ENTRY) });
	add_end(lookup, end);
}

void elf_symbols_read_unwind_ranges(struct elf_file *file, struct lookup *lookup)
{
	for (int kind = 0; kind < CFI_KINDS; kind++)
		cfi_each_range(elf_file_cfi(file, kind), add_unwind_range, lookup);
}

bool elf_symbol_is_sized(const struct symbol *symbol)
{
	return symbol && symbol->rank >= RANK_SIZED;
}

const struct symbol *elf_symbols_find(const struct lookup *lookup, uint64_t address)
{
	const struct symbol *symbol = lookup_find(lookup, address);

	return symbol && symbol->rank != rank_of(symbol->start, BOUNDARY_END) ? symbol : NULL;
}
