/*
 * The layouts are those of Go's runtime/symtab.go. A table can be tens of megabytes, so only the
 * few words that a look-up needs are read.
 */
#include "symbol/go_table.h"

#include <unistd.h>

#include "symbol/frame_table.h"
#include "symbol/relocations.h"

/* By the first release that wrote each layout. */
#define MAGIC_1_16 0xfffffffau
#define MAGIC_1_18 0xfffffff0u
#define MAGIC_1_20 0xfffffff1u

enum { WORD = 8, HEADER_WORDS = 9, SCAN_WORDS = 8192, STEPS_BYTES = 1024, CACHED = 1024 };

/* The runtime's moduledata starts with the addresses of the header and of the names. */
enum { MODULE_TEXT_WORD = 22 };

struct go_table {
	const struct elf_file *file;
	struct relocations relocations; /* only if the table cannot be read without them */
	uint64_t count, text;
	uint64_t names, steps, functions; /* offsets in the file */
	unsigned int field;		  /* the bytes of an entry point, in the index and after */
	unsigned int quantum;		  /* the unit of a step's length */
	struct cached_rule {
		uint64_t address;
		bool interrupted;
		union unwind_rule rule;
	} cache[CACHED];
};

static bool read_bytes(const struct go_table *table, uint64_t offset, void *into, size_t size)
{
	if (pread(elf_file_fd(table->file), into, size, (off_t)offset) != (ssize_t)size)
		return false;
	relocations_apply(&table->relocations, offset, into, size);
	return true;
}

/* 0 if it cannot be read. */
static uint64_t read_number(const struct go_table *table, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	return read_bytes(table, offset, &value, size) ? value : 0;
}

/* Whether a header starts with this word: a magic number, two zeros, the quantum and WORD. */
static bool is_header(uint64_t word, uint64_t unused)
{
	uint32_t magic = word, rest = word >> 32;

	(void)unused;
	return (magic == MAGIC_1_16 || magic == MAGIC_1_18 || magic == MAGIC_1_20) &&
	       (rest == (WORD << 24 | 1 << 16) || rest == (WORD << 24 | 4 << 16));
}

static bool is_equal(uint64_t word, uint64_t wanted)
{
	return word == wanted;
}

/* The offset in the file of the first word of a section that passes a test, or 0. */
static uint64_t scan(const struct go_table *table, const GElf_Shdr *section,
		     bool (*test)(uint64_t word, uint64_t argument), uint64_t argument)
{
	uint64_t words[SCAN_WORDS], size = section->sh_size / WORD * WORD;

	for (uint64_t at = 0; at < size && at < ELF_MAX_TABLE_BYTES; at += sizeof(words)) {
		size_t len = size - at < sizeof(words) ? size - at : sizeof(words);

		if (!read_bytes(table, section->sh_offset + at, words, len))
			break;
		for (size_t i = 0; i < len / WORD; i++)
			if (test(words[i], argument))
				return section->sh_offset + at + i * WORD;
	}
	return 0;
}

/* Newer headers leave the start of the text to the moduledata. */
static uint64_t text_by_module(const struct go_table *table, uint64_t header, uint64_t names)
{
	static const char *const homes[] = { ".go.module", ".noptrdata" };
	GElf_Shdr section;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		uint64_t module = elf_file_section(table->file, homes[i], &section)
					  ? scan(table, &section, is_equal, header)
					  : 0;

		if (module && read_number(table, module + WORD, WORD) == header + names)
			return read_number(table, module + (uint64_t)MODULE_TEXT_WORD * WORD, WORD);
	}
	return 0;
}

static bool read_header(struct go_table *table, const GElf_Shdr *section)
{
	uint64_t start = scan(table, section, is_header, 0), words[HEADER_WORDS];
	const uint64_t *offsets = words + 3;

	if (!start || !read_bytes(table, start, words, sizeof(words)))
		return false;
	table->quantum = words[0] >> 48 & 0xff;
	table->count = words[1];
	table->field = WORD;
	table->text = 0;
	/* From 1.18 on, entry points are 32-bit distances from the start of the text. */
	if ((uint32_t)words[0] != MAGIC_1_16) {
		uint64_t address = start - section->sh_offset + section->sh_addr;

		offsets++;
		table->field = sizeof(uint32_t);
		table->text = words[3] ?: text_by_module(table, address, offsets[0]);
		if (!table->text)
			return false;
	}
	table->names = start + offsets[0];
	table->steps = start + offsets[3];
	table->functions = start + offsets[4];
	return table->count && table->count <= UINT32_MAX &&
	       (table->text || read_number(table, table->functions, WORD));
}

static bool find_header(struct go_table *table)
{
	/* The system's linker, which cgo uses, merges the table into the last of these. */
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	GElf_Shdr section;

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++)
		if (elf_file_section(table->file, homes[i], &section) &&
		    read_header(table, &section))
			return true;
	return false;
}

struct go_table *go_table_open(const struct elf_file *file)
{
	struct go_table *table;
	GElf_Shdr section;

	if (!elf_file_section(file, ".go.buildinfo", &section))
		return NULL;
	table = xcalloc(1, sizeof(*table));
	table->file = file;
	if (find_header(table))
		return table;
	relocations_read(&table->relocations, file);
	if (!find_header(table)) {
		go_table_close(table);
		return NULL;
	}
	/* Only the layout of 1.16 has pointers after its header. */
	if (table->text)
		vec_free(&table->relocations);
	return table;
}

void go_table_close(struct go_table *table)
{
	if (table)
		vec_free(&table->relocations);
	free(table);
}

/* The index has an entry point and an offset for each function, and then the end of the last. */
static uint64_t index_field(const struct go_table *table, uint64_t function, unsigned int field)
{
	return read_number(table, table->functions + (2 * function + field) * table->field,
			   table->field);
}

static uint64_t entry_point(const struct go_table *table, uint64_t function)
{
	return table->text + index_field(table, function, 0);
}

bool go_table_covers(const struct go_table *table, uint64_t address)
{
	return table && entry_point(table, 0) <= address &&
	       address < entry_point(table, table->count);
}

struct go_function {
	uint64_t entry;
	struct {
		uint32_t name, arguments, defer_return, stack_steps;
	} record;
};

static bool find_function(const struct go_table *table, uint64_t address, struct go_function *found)
{
	uint64_t low = 0, high;

	if (!go_table_covers(table, address))
		return false;
	for (high = table->count; high - low > 1;) {
		uint64_t middle = (low + high) / 2;

		if (entry_point(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	found->entry = entry_point(table, low);
	return read_bytes(table, table->functions + index_field(table, low, 1) + table->field,
			  &found->record, sizeof(found->record));
}

char *go_table_name(const struct go_table *table, uint64_t address)
{
	char name[SYMBOL_NAME_MAX];
	struct go_function function;
	ssize_t len;

	if (!find_function(table, address, &function))
		return NULL;
	len = pread(elf_file_fd(table->file), name, sizeof(name),
		    (off_t)(table->names + function.record.name));
	return len > 0 && name[0] ? xstrndup(name, len) : NULL;
}

static uint32_t take_varint(const unsigned char **at, const unsigned char *end)
{
	uint32_t value = 0;

	for (unsigned int shift = 0; *at < end && shift < 32; shift += 7) {
		unsigned char byte = *(*at)++;

		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* Each step is a change of the frame's size, which starts at -1, and how far that size holds. */
static bool is_frameless(const struct go_table *table, uint64_t address)
{
	unsigned char steps[STEPS_BYTES];
	const unsigned char *at = steps;
	struct go_function function;
	int64_t size = -1;
	ssize_t len;

	if (!find_function(table, address, &function) || !function.record.stack_steps)
		return false;
	len = pread(elf_file_fd(table->file), steps, sizeof(steps),
		    (off_t)(table->steps + function.record.stack_steps));
	for (uint64_t end = function.entry; len > 0 && end <= address;) {
		int64_t change = take_varint(&at, steps + len);

		if (!change)
			return false;
		size += change & 1 ? -(change >> 1) - 1 : change >> 1;
		end += (uint64_t)take_varint(&at, steps + len) * table->quantum;
	}
	return size == 0;
}

/* These start a stack, and keep whatever was in the frame pointer before. */
static bool is_outermost(const struct go_table *table, uint64_t address)
{
	static const char *const firsts[] = { "runtime.goexit", "runtime.mcall",
					      "runtime.morestack", "runtime.mstart",
					      "runtime.rt0_go" };
	char *name = go_table_name(table, address);
	bool outermost = false;

	for (size_t i = 0; name && i < ARRAY_SIZE(firsts); i++)
		outermost |= strcmp(name, firsts[i]) == 0;
	free(name);
	return outermost;
}

/* Frame pointers lead from one of Go's stacks to the next, and the sizes of frames do not. */
union unwind_rule go_table_unwind_rule(struct go_table *table, uint64_t address, bool interrupted)
{
	struct cached_rule *cached = &table->cache[hash_number(address) % CACHED];

	if (cached->address == address && cached->interrupted == interrupted)
		return cached->rule;
	*cached = (struct cached_rule){ address, interrupted, UNWIND_BY_FRAME_POINTER };
	if (is_outermost(table, address))
		cached->rule = (union unwind_rule){ .base = UNWIND_NO_CALLER };
	else if (interrupted && is_frameless(table, address))
		cached->rule = UNWIND_WITHOUT_FRAME;
	return cached->rule;
}
