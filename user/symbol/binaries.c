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
	if (binary->file) {
		binary->module->build_id =
			elf_file_build_id(binary->file)
				? frame_table_intern(table, elf_file_build_id(binary->file))
				: NULL;
		binary->go = go_table_open(binary->file);
		debug_files_find(&binary->debug_files, binary->file, binary->key.path, root,
				 binaries->debug_dirs);
	}
	if (root >= 0)
		close(root);
}

static Dwarf_Frame *table_at(struct binary *binary, uint64_t address)
{
	return cfi_rules(elf_file_cfi(binary->file, CFI_EH_FRAME), address)    ?:
	       cfi_rules(elf_file_cfi(binary->file, CFI_DEBUG_FRAME), address) ?:
	       cfi_rules(elf_file_cfi(binary->debug_files.debug, CFI_DEBUG_FRAME), address);
}

struct unwind_method binary_unwind_method(struct binary *binary, uint64_t offset, bool interrupted)
{
	uint64_t address = binary->file ? elf_file_address(binary->file, offset) : 0;
	struct unwind_method method = { .rule = UNWIND_BY_FRAME_POINTER };

	if (!address)
		return method;
	if (go_table_covers(binary->go, address)) {
		method.rule = go_table_unwind_rule(binary->go, address, interrupted);
		return method;
	}
	method.table = table_at(binary, address);
	if (method.table)
		method.rule = unwind_rule_of(method.table);
	return method;
}

void binary_close(struct binary *binary)
{
	go_table_close(binary->go);
	debug_files_close(&binary->debug_files);
	elf_file_close(binary->file);
	binary->go = NULL;
	binary->file = NULL;
}

void binaries_free(struct binaries *binaries)
{
	HASH_CLEAR(hh, binaries->index);
	vec_each(binary, &binaries->all) {
		binary_close(*binary);
		free(*binary);
	}
	vec_free(&binaries->all);
}
