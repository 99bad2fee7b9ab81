/*
 * The file's other segments are still mapped on either side. They say which of its bytes belong at
 * the address, and a comparison with the memory tells a copy from a JIT compiler's code.
 */
#include "symbol/moved_text.h"

#include <unistd.h>

#include "symbol/proc_maps.h"

/* How many mappings are tried in each direction: the copy may be in pieces. */
enum { NEIGHBOURS = 4, COMPARED_BYTES = 64 };

struct search {
	struct binaries *binaries;
	struct mapping *mapping;
	const struct sample *sample;
	uint64_t address;
	unsigned char code[COMPARED_BYTES];
	size_t code_size;
};

static bool holds_code(const struct search *search, const struct elf_file *file, uint64_t offset)
{
	unsigned char code[COMPARED_BYTES];

	return pread(elf_file_fd(file), code, search->code_size, (off_t)offset) ==
		       (ssize_t)search->code_size &&
	       memcmp(code, search->code, search->code_size) == 0;
}

static bool try_neighbour(const struct search *search, const struct mapped *mapped)
{
	struct binary *binary = mapped->inode ? binaries_find(search->binaries, mapped) : NULL;
	const GElf_Phdr *segment;

	if (binary)
		binaries_open(search->binaries, binary, search->sample, mapped->start, mapped->end);
	if (!binary || !binary->file)
		return false;
	/* Two segments can share a page of the file, so an offset does not say which this is. */
	for (size_t i = 0; (segment = elf_file_segment(binary->file, i)); i++) {
		uint64_t start = mapped->offset - segment->p_offset + segment->p_vaddr;
		uint64_t offset =
			elf_file_offset(binary->file, start + search->address - mapped->start);

		if (offset && holds_code(search, binary->file, offset)) {
			search->mapping->binary = binary;
			search->mapping->offset = offset - search->address + search->mapping->start;
			return true;
		}
	}
	return false;
}

void moved_text_restore(struct binaries *binaries, struct mapping *mapping,
			const struct sample *sample, uint64_t address)
{
	struct search search = {
		.binaries = binaries, .mapping = mapping, .sample = sample, .address = address
	};
	struct proc_maps maps = proc_maps_read(binaries->procfs, sample->pid, sample->stack_start);
	size_t at = 0;
	bool done;

	search.code_size = process_read_memory(sample->pid, address, search.code, COMPARED_BYTES);
	done = !search.code_size;
	while (at < maps.all.len && maps.all.at[at].mapped.end <= address)
		at++;
	for (size_t i = 1; i <= NEIGHBOURS && !done; i++)
		done = (i <= at && try_neighbour(&search, &maps.all.at[at - i].mapped)) ||
		       (at + i < maps.all.len &&
			try_neighbour(&search, &maps.all.at[at + i].mapped));
	proc_maps_free(&maps);
}
