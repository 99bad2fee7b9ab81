#include "symbol/debug_files.h"

#include <unistd.h>
#include <zlib.h>

#include "symbol/confined.h"

#define DEBUG_DIR "/usr/lib/debug"

struct search {
	const struct elf_file *file;
	struct elf_link link; /* what identifies the file that is wanted */
	struct elf_file *found;
};

static bool has_checksum(int fd, uint32_t wanted)
{
	unsigned char chunk[64 << 10];
	uLong checksum = 0;
	ssize_t len = 1;

	for (off_t at = 0; at < ELF_MAX_TABLE_BYTES && len > 0; at += len) {
		len = pread(fd, chunk, sizeof(chunk), at);
		checksum = crc32(checksum, chunk, len > 0 ? len : 0);
	}
	return len == 0 && checksum == wanted;
}

/* A debug link may lead back to the file itself. */
static bool adds_something(const struct elf_file *candidate, const struct elf_file *file)
{
	static const char *const useful[] = { ".symtab", ".debug_info", ".debug_frame" };
	GElf_Shdr section;

	for (size_t i = 0; i < ARRAY_SIZE(useful); i++)
		if (elf_file_section(candidate, useful[i], &section) &&
		    !elf_file_section(file, useful[i], &section))
			return true;
	return false;
}

/* Takes fd. */
static void try_file(struct search *search, int fd)
{
	struct elf_file *candidate = fd < 0 ? NULL : elf_file_open(fd);
	const char *wanted = search->link.build_id;

	if (candidate && (!search->file || adds_something(candidate, search->file)) &&
	    (wanted[0] ? strcmp(elf_file_build_id(candidate) ?: "", wanted) == 0
		       : has_checksum(fd, search->link.checksum)))
		search->found = candidate;
	else
		elf_file_close(candidate);
}

static void search_by_id(struct search *search, int root, const struct strings *dirs)
{
	const char *id = search->link.build_id;
	char *usual = xasprintf(DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2);

	if (root >= 0)
		try_file(search, confined_open(root, usual));
	vec_each(dir, dirs) {
		char *path = xasprintf("%s%s", *dir, usual + strlen(DEBUG_DIR));

		if (!search->found)
			try_file(search, confined_open_link(path));
		free(path);
	}
	if (!search->found)
		try_file(search, confined_open_link(usual));
	free(usual);
}

static void search_by_name(struct search *search, int root, const char *beside)
{
	int dir = (int)((strrchr(beside, '/') ?: beside) - beside);
	const char *name = search->link.name;
	struct strings paths = { 0 };

	if (name[0] == '/')
		strings_add(&paths, name);
	vec_push(&paths, xasprintf("%.*s/%.4096s", dir, beside, name));
	vec_push(&paths, xasprintf("%.*s/.debug/%.4096s", dir, beside, name));
	vec_push(&paths, xasprintf(DEBUG_DIR "%.*s/%.4096s", dir, beside, name));
	vec_each(path, &paths)
		if (!search->found)
			try_file(search, confined_open(root, *path));
	strings_free(&paths);
}

static struct elf_file *search_all(struct search search, const char *path, int root,
				   const struct strings *dirs)
{
	if (search.link.build_id[0])
		search_by_id(&search, root, dirs);
	if (!search.found && search.link.name && root >= 0)
		search_by_name(&search, root, path);
	return search.found;
}

const struct elf_file *debug_files_dwarf(const struct debug_files *found,
					 const struct elf_file *file)
{
	GElf_Shdr section;

	if (elf_file_section(file, ".debug_info", &section))
		return file;
	return found->debug && elf_file_section(found->debug, ".debug_info", &section)
		       ? found->debug
		       : NULL;
}

static bool needs_debug_file(const struct debug_files *found, const struct elf_file *file)
{
	return !found->debug && (elf_file_is_stripped(file) || !debug_files_dwarf(found, file));
}

static struct search search_for_shared(const struct debug_files *found, const struct elf_file *file)
{
	const struct elf_file *dwarf = debug_files_dwarf(found, file);

	return (struct search){ .link = dwarf ? elf_file_shared_link(dwarf)
					      : (struct elf_link){ 0 } };
}

void debug_files_find(struct debug_files *found, const struct elf_file *file, const char *path,
		      int root, const struct strings *dirs)
{
	struct search search = { .file = file, .link = elf_file_debug_link(file) };

	if (needs_debug_file(found, file))
		found->debug = search_all(search, path, root, dirs);
	found->shared = search_all(search_for_shared(found, file), path, root, dirs);
}

static struct elf_file *download(struct search search, const char *path, struct debuginfod *servers)
{
	if (search.link.build_id[0])
		try_file(&search, debuginfod_download(servers, search.link.build_id, path));
	return search.found;
}

void debug_files_download(struct debug_files *found, const struct elf_file *file, const char *path,
			  struct debuginfod *servers)
{
	struct search search = { .file = file, .link = elf_file_debug_link(file) };

	if (needs_debug_file(found, file))
		found->debug = download(search, path, servers);
	if (!found->shared)
		found->shared = download(search_for_shared(found, file), path, servers);
}

void debug_files_close(struct debug_files *found)
{
	elf_file_close(found->debug);
	elf_file_close(found->shared);
	*found = (struct debug_files){ 0 };
}
