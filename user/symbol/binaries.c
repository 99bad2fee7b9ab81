#include "symbol/binaries.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "symbol/confined.h"

#define DEBUG_DIR "/usr/lib/debug"
#define VDSO "[vdso]"

/* An inode outlives its contents, and its number is reused unless we hold it open. */
static bool may_be_outdated(const struct binary *binary)
{
	return binary->file ? elf_file_changed(binary->file) : binary->module && !binary->not_elf;
}

struct binary *binaries_find(struct binaries *binaries, const struct mapped *mapped)
{
	struct binary_key key = { mapped->device, mapped->inode, NULL };
	struct binary *binary;

	/* A 32-bit process has another vdso than ours. */
	if (!mapped->inode && (strcmp(mapped->path, VDSO) != 0 || mapped->start <= UINT32_MAX))
		return NULL;
	key.path = frame_table_intern(binaries->table, mapped->path);
	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot follow a key byte by byte */
	HASH_FIND(hh, binaries->index, &key, sizeof(key), binary);
	if (binary && !may_be_outdated(binary))
		return binary;
	if (binary)
		HASH_DEL(binaries->index, binary);
	binary = xcalloc(1, sizeof(*binary));
	binary->key = key;
	HASH_ADD(hh, binaries->index, key, sizeof(key), binary);
	vec_push(&binaries->all, binary);
	return binary;
}

static int open_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0)
		return -ENOENT;
	/* A short copy is refused as any broken file is. */
	TEMP_FAILURE_RETRY(
		write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)));
	return fd;
}

/*
 * stat() on overlayfs and btrfs makes up a device, and overlayfs may put its layer in the inode's
 * high bits, so there it differs from what the kernel says of a mapping.
 */
static bool is_same_file(int fd, const struct binary_key *key)
{
	struct statfs fs;
	struct stat st;

	if (fstat(fd, &st) || fstatfs(fd, &fs))
		return false;
	if (fs.f_type == OVERLAYFS_SUPER_MAGIC || fs.f_type == BTRFS_SUPER_MAGIC)
		return (uint32_t)st.st_ino == (uint32_t)key->inode;
	return st.st_dev == key->device && st.st_ino == key->inode;
}

static int if_same_file(int fd, const struct binary_key *key)
{
	if (fd < 0 || is_same_file(fd, key))
		return fd;
	close(fd);
	return -ESTALE;
}

static int open_mapped(const struct binaries *binaries, const struct binary *binary, pid_t pid,
		       uint64_t start, uint64_t end, int root)
{
	char *link;
	int fd;

	if (!binary->key.inode)
		return open_vdso();
	/* This reaches deleted files too, but takes a living process and CAP_SYS_ADMIN. */
	link = xasprintf("%s/%d/map_files/%" PRIx64 "-%" PRIx64, binaries->procfs, pid, start, end);
	fd = if_same_file(confined_open_link(link), &binary->key);
	free(link);
	if (fd >= 0)
		return fd;
	return root < 0 ? root : if_same_file(confined_open(root, binary->key.path), &binary->key);
}

/* Takes fd. */
static void try_debug_file(struct binary *binary, int fd)
{
	struct elf_file *debug = fd < 0 ? NULL : elf_file_open(fd);
	const char *id = debug ? elf_file_build_id(debug) : NULL;

	if (id && !binary->debug && !elf_file_is_stripped(debug) &&
	    strcmp(id, binary->module->build_id) == 0)
		binary->debug = debug;
	else
		elf_file_close(debug);
}

/* The places where gdb looks: first in the container, then, by build id only, in our own. */
static void find_debug_file(const struct binaries *binaries, struct binary *binary, int root)
{
	const char *id = binary->module->build_id, *path = binary->key.path;
	const char *link = elf_file_debug_link(binary->file);
	char *by_id = xasprintf(".build-id/%.2s/%s.debug", id, id + 2);
	int dir = (int)((strrchr(path, '/') ?: path) - path);
	struct strings theirs = { 0 }, ours = { 0 };

	vec_push(&theirs, xasprintf(DEBUG_DIR "/%s", by_id));
	if (link) {
		vec_push(&theirs, xasprintf("%.*s/%.255s", dir, path, link));
		vec_push(&theirs, xasprintf("%.*s/.debug/%.255s", dir, path, link));
		vec_push(&theirs, xasprintf(DEBUG_DIR "%.*s/%.255s", dir, path, link));
	}
	vec_each(each, binaries->debug_dirs)
		vec_push(&ours, xasprintf("%s/%s", *each, by_id));
	strings_add(&ours, theirs.at[0]);
	vec_each(each, &theirs)
		if (!binary->debug && root >= 0)
			try_debug_file(binary, confined_open(root, *each));
	vec_each(each, &ours)
		if (!binary->debug)
			try_debug_file(binary, confined_open_link(*each));
	strings_free(&theirs);
	strings_free(&ours);
	free(by_id);
}

int binaries_root(struct binaries *binaries, const struct sample *sample)
{
	int root = confined_root_of(binaries->procfs, sample->pid, sample->mount_ns);

	if (root >= 0) {
		binaries->empty_ns = 0;
		return root;
	}
	if (sample->mount_ns != binaries->empty_ns) {
		int shared =
			confined_root_in(binaries->procfs, sample->mount_ns, &binaries->root_hint);

		if (shared >= 0)
			return shared;
		binaries->empty_ns = sample->mount_ns;
	}
	return root == -EACCES ? root : -ESRCH;
}

static const char *explain(int code)
{
	switch (code) {
	case -ESRCH:
		return "its container was gone before it could be opened";
	case -ENOENT:
	case -ESTALE:
	case -EINVAL:
		return "it was deleted or replaced before it could be opened";
	case -ENOEXEC:
		return "it is not a well-formed ELF file";
	case -EACCES:
	case -EPERM:
		return "opening it takes root, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	default:
		return strerror(-code);
	}
}

static bool written_since(int fd, uint64_t time_ns)
{
	struct stat st;

	return fstat(fd, &st) || confined_written_ns(&st) > time_ns;
}

/* Takes fd, and returns 0 or a negative errno. */
static int attach_file(struct binary *binary, int fd)
{
	struct elf_file *file = elf_file_open(fd);

	binary->not_elf = !file;
	if (file && binary->key.inode && written_since(fd, binary->first_sample_ns)) {
		elf_file_close(file);
		return -ESTALE;
	}
	binary->file = file;
	return file ? 0 : -ENOEXEC;
}

void binaries_open(struct binaries *binaries, struct binary *binary, const struct sample *sample,
		   uint64_t start, uint64_t end)
{
	struct frame_table *table = binaries->table;
	int root, fd, ret;

	if (binary->file || binary->not_elf)
		return;
	if (!binary->module) {
		binary->module = frame_table_add_module(table, MODULE_FILE, binary->key.path);
		binary->first_sample_ns = sample->taken_ns;
	}
	root = binaries_root(binaries, sample);
	fd = open_mapped(binaries, binary, sample->pid, start, end, root);
	ret = fd < 0 ? fd : attach_file(binary, fd);
	binary->module->problem = ret ? frame_table_intern(table, explain(ret)) : NULL;
	if (binary->file && elf_file_build_id(binary->file)) {
		binary->module->build_id =
			frame_table_intern(table, elf_file_build_id(binary->file));
		if (elf_file_is_stripped(binary->file))
			find_debug_file(binaries, binary, root);
	}
	if (root >= 0)
		close(root);
}

static void name_frame(struct frame_table *table, struct frame *frame, const struct symbol *symbol)
{
	char *name;

	if (!symbol)
		return;
	if (symbol->name) {
		name = xstrndup(symbol->name, SYMBOL_NAME_MAX);
		/* What follows is a version, as in memcpy@@GLIBC_2.14. */
		if (strstr(name, "@GLIBC") || strstr(name, "@@"))
			name[strcspn(name, "@")] = '\0';
	} else {
		name = xasprintf("%s+0x%" PRIx64, frame->dso, symbol->start);
	}
	frame_table_set_name(table, frame, name, NULL);
	free(name);
}

static void name_frames(struct frame_table *table, const struct binary *binary)
{
	struct module *module = binary->module;
	struct lookup lookup = { 0 };

	vec_each(frame, &module->frames)
		lookup_add_address(&lookup, elf_file_address(binary->file, (*frame)->address));
	elf_file_read_symbols(binary->file, &lookup);
	if (binary->debug && !elf_file_changed(binary->debug))
		elf_file_read_symbols(binary->debug, &lookup);
	if (elf_file_changed(binary->file))
		module->problem = "it was overwritten during the profile";
	vec_each(frame, &module->frames) {
		uint64_t address = elf_file_address(binary->file, (*frame)->address);

		if (address && !module->problem)
			name_frame(table, *frame, lookup_find(&lookup, address));
	}
	lookup_free(&lookup);
}

static void close_files(struct binary *binary)
{
	elf_file_close(binary->file);
	elf_file_close(binary->debug);
	binary->file = binary->debug = NULL;
}

void binaries_name_frames(struct binaries *binaries)
{
	vec_each(binary, &binaries->all) {
		if ((*binary)->file && (*binary)->module->samples)
			name_frames(binaries->table, *binary);
		close_files(*binary);
	}
}

void binaries_free(struct binaries *binaries)
{
	HASH_CLEAR(hh, binaries->index);
	vec_each(binary, &binaries->all) {
		close_files(*binary);
		free(*binary);
	}
	vec_free(&binaries->all);
}
