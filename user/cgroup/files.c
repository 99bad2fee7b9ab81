#include "cgroup/files.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

enum { NS_PER_USEC = 1000, MILLI = 1000, USUAL_BYTES = 16384, ONLY_V2 = CONTROLLER_COUNT };

static const struct {
	int controller;
	const char *v2, *v1;
} files[CGROUP_FILES] = {
	[FILE_CPU_PRESSURE] = { ONLY_V2, "cpu.pressure", NULL },
	[FILE_MEMORY_PRESSURE] = { ONLY_V2, "memory.pressure", NULL },
	[FILE_IO_PRESSURE] = { ONLY_V2, "io.pressure", NULL },
	[FILE_CPU_STAT] = { ONLY_V2, "cpu.stat", NULL },
	[FILE_MEMORY_USAGE] = { CONTROLLER_MEMORY, "memory.current", "memory.usage_in_bytes" },
	[FILE_MEMORY_STAT] = { CONTROLLER_MEMORY, "memory.stat", "memory.stat" },
	[FILE_IO_STAT] = { CONTROLLER_IO, "io.stat", "blkio.throttle.io_service_bytes_recursive" },
	[FILE_OWN_IO_STAT] = { CONTROLLER_IO, NULL, "blkio.throttle.io_service_bytes" },
};

/* The number after `key`, in the line that starts with `line`, times `factor`. */
struct field {
	enum cgroup_file file;
	const char *line, *v1_line, *key;
	uint64_t factor;
};

#define PRESSURE(name, file, what)                                                               \
	{                                                                                        \
		{ name, "ns", 1, STAT_TOTAL, true, "time in which some task waited for " what }, \
			.field = {                                                               \
				file,                                                            \
				"some ",                                                         \
				NULL,                                                            \
				" total=",                                                       \
				NS_PER_USEC                                                      \
			}                                                                        \
	}
#define CPU_TIME(name, mode, line)                                                               \
	{                                                                                        \
		{ name,	      "ns",  1,                                                          \
		  STAT_TOTAL, false, "CPU time in " mode " mode, as the scheduler divides it" }, \
			.field = {                                                               \
				FILE_CPU_STAT,                                                   \
				line,                                                            \
				NULL,                                                            \
				" ",                                                             \
				NS_PER_USEC                                                      \
			}                                                                        \
	}

#define IO_LIMIT(name, unit, what)                                             \
	{                                                                      \
		.info = {                                                      \
			name,                                                  \
			unit,                                                  \
			1,                                                     \
			STAT_LEVEL,                                            \
			true,                                                  \
			"the lowest limit on " what " a second, on any device" \
		}                                                              \
	}

static const struct {
	struct cgroup_stat_info info;
	struct field field;
} stats[CGROUP_STAT_COUNT] = {
	[CGROUP_THROTTLED_TIME] = { .info = { "throttled-time", "ns", 1, STAT_TOTAL, false,
					      "time held back by a CPU limit, summed over CPUs" } },
	[CGROUP_THROTTLED_PERIODS] = { .info = { "throttled-periods", "", 1, STAT_TOTAL, false,
						 "periods in which a CPU limit was used up" } },
	[CGROUP_CPU_PRESSURE] = PRESSURE("cpu-pressure", FILE_CPU_PRESSURE, "a CPU"),
	[CGROUP_MEMORY_PRESSURE] = PRESSURE("memory-pressure", FILE_MEMORY_PRESSURE, "memory"),
	[CGROUP_IO_PRESSURE] = PRESSURE("io-pressure", FILE_IO_PRESSURE, "I/O"),
	[CGROUP_CPU_LIMIT] = { .info = { "cpu-limit", "CPUs", 1.0 / MILLI, STAT_LEVEL, true,
					 "the lowest CPU quota of the cgroup and its ancestors" } },
	[CGROUP_CPU_ALLOWANCE] = { .info = { "cpu-allowance", "ns", 1, STAT_TOTAL, true,
					     "the CPU time that cpu-limit allowed" } },
	[CGROUP_MEMORY_USAGE] = { { "memory-usage", "B", 1, STAT_LEVEL, false,
				    "memory in use, page cache included" },
				  { FILE_MEMORY_USAGE, "", "", "", 1 } },
	[CGROUP_MEMORY_WORKING_SET] = { { "memory-working-set", "B", 1, STAT_LEVEL, false,
					  "memory in use, less inactive page cache" },
					{ FILE_MEMORY_STAT, "inactive_file ",
					  "total_inactive_file ", " ", 1 } },
	[CGROUP_MEMORY_PEAK] = { .info = { "memory-peak", "B", 1, STAT_PEAK, false,
					   "the highest memory-usage that was seen" } },
	[CGROUP_MEMORY_LIMIT] = { .info = { "memory-limit", "B", 1, STAT_LEVEL, true,
					    "the lowest memory limit of the cgroup and its "
					    "ancestors" } },
	[CGROUP_IO_READ_BYTES] = { .info = { "io-read-bytes", "B", 1, STAT_TOTAL, false,
					     "bytes read from block devices" } },
	[CGROUP_IO_WRITE_BYTES] = { .info = { "io-write-bytes", "B", 1, STAT_TOTAL, false,
					      "bytes written to block devices" } },
	[CGROUP_USER_TIME] = CPU_TIME("user_time", "user", "user_usec "),
	[CGROUP_SYSTEM_TIME] = CPU_TIME("system_time", "kernel", "system_usec "),
	[CGROUP_MEMORY_HIGH] = { .info = { "memory-high", "B", 1, STAT_LEVEL, true,
					   "the lowest memory.high of the cgroup and its "
					   "ancestors" } },
	[CGROUP_IO_READ_LIMIT] = IO_LIMIT("io-read-limit", "B", "bytes read"),
	[CGROUP_IO_WRITE_LIMIT] = IO_LIMIT("io-write-limit", "B", "bytes written"),
	[CGROUP_IO_READ_OPS_LIMIT] = IO_LIMIT("io-read-ops-limit", "", "reads"),
	[CGROUP_IO_WRITE_OPS_LIMIT] = IO_LIMIT("io-write-ops-limit", "", "writes"),
	[CGROUP_CPUSET_CPUS] = { .info = { "cpuset-cpus", "CPUs", 1, STAT_LEVEL, true,
					   "the CPUs that its cpuset allows, unless that is "
					   "all" } },
	[CGROUP_FROZEN] = { .info = { "frozen", "", 1, STAT_LEVEL, true,
				      "1 while the cgroup or an ancestor is frozen" } },
};

const struct cgroup_stat_info *cgroup_stat_info(enum cgroup_stat stat)
{
	return &stats[stat].info;
}

int cgroup_stat_find(const char *name)
{
	for (int stat = 0; stat < CGROUP_STAT_COUNT; stat++)
		if (strcasecmp(name, stats[stat].info.name) == 0)
			return stat;
	return -1;
}

struct file_allowance file_allowance_of_process(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (struct file_allowance){ MAX_KEPT_FILES, (int)MIN(limit.rlim_cur / 2, INT_MAX) };
}

static void let_go(struct kept_files *kept, enum cgroup_file file)
{
	if (!kept->fd[file])
		return;
	close(kept->fd[file]);
	kept->fd[file] = 0;
	kept->allowance->left++;
}

void kept_files_close(struct kept_files *kept)
{
	for (int file = 0; file < CGROUP_FILES; file++)
		let_go(kept, file);
}

static void keep_or_close(struct kept_files *kept, enum cgroup_file file, int fd)
{
	if (!kept || !kept->allowance->left || !fd || fd >= kept->allowance->below_fd) {
		close(fd);
		return;
	}
	kept->fd[file] = fd;
	kept->allowance->left--;
}

/* A cgroup's file gives all that it has to the first read, so the usual second one is saved. */
static char *read_text(int fd)
{
	char usual[USUAL_BYTES];
	ssize_t len = pread(fd, usual, sizeof(usual), 0);

	if (len < USUAL_BYTES)
		return len < 0 ? NULL : xstrndup(usual, len);
	return lseek(fd, 0, SEEK_SET) ? NULL : file_read_fd(fd, INT_MAX, NULL);
}

/* A controller is in one hierarchy only, so v2 has none of its figures while v1 has it. */
static const char *v1_mount(const struct cgroup_mount *mount, enum cgroup_file file)
{
	return files[file].controller == ONLY_V2 ? NULL : mount->v1_paths[files[file].controller];
}

/* A kept file fails once its controller was turned off, and there may be a new one by now. */
char *cgroup_file_read(const struct cgroup_mount *mount, const char *path, enum cgroup_file file,
		       struct kept_files *kept)
{
	const char *v1 = v1_mount(mount, file), *name = v1 ? files[file].v1 : files[file].v2;
	char whole[PATH_MAX], *text = kept && kept->fd[file] ? read_text(kept->fd[file]) : NULL;
	struct stat info;
	int fd = -1;

	if (text || !name)
		return text;
	if (kept)
		let_go(kept, file);
	if (snprintf(whole, sizeof(whole), "%s%s/%s", v1 ?: mount->path, path, name) < PATH_MAX)
		fd = open(whole, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (kept && file == FILE_IO_STAT && !fstat(fd, &info))
		kept->io_inode = info.st_ino;
	text = read_text(fd);
	keep_or_close(text ? kept : NULL, file, fd);
	return text;
}

static bool parse_field(const char *text, const char *line, const struct field *field,
			uint64_t *value)
{
	for (const char *end; *text; text = end + (*end != '\0')) {
		const char *at;

		end = strchrnul(text, '\n');
		at = text_after(text, line)
			     ? memmem(text, end - text, field->key, strlen(field->key))
			     : NULL;
		if (!at || !isdigit((unsigned char)at[strlen(field->key)]))
			continue;
		/* This wraps as any counter does, so differences stay right. */
		*value = strtoull(at + strlen(field->key), NULL, 10) * field->factor;
		return true;
	}
	return false;
}

bool cgroup_stat_read(const struct cgroup_mount *mount, const char *path, enum cgroup_stat stat,
		      uint64_t *value, struct kept_files *kept)
{
	const struct field *field = &stats[stat].field;
	char *text = field->line ? cgroup_file_read(mount, path, field->file, kept) : NULL;
	bool found = text &&
		     parse_field(text, v1_mount(mount, field->file) ? field->v1_line : field->line,
				 field, value);

	free(text);
	return found;
}

/* Below the root, a controller that is missing may be turned on at any time. */
static bool lacks_controller(const struct cgroup_mount *mount, enum cgroup_controller controller)
{
	static const char *const names[CONTROLLER_COUNT] = { " cpu ", " memory ", " io ",
							     " cpuset " };
	char *list, *padded;
	bool lacks;

	if (mount->v1_paths[controller] || mount->mode == CGROUP_V1)
		return !mount->v1_paths[controller];
	list = mount->root_id == 1 ? file_read("%s/cgroup.controllers", mount->path) : NULL;
	if (!list)
		return false;
	padded = xasprintf(" %s ", list);
	lacks = !strstr(padded, names[controller]);
	free(padded);
	free(list);
	return lacks;
}

/* cgroup.pressure can hide one cgroup's files, but is itself there only while PSI is on. */
static bool lacks_pressure(const struct cgroup_mount *mount)
{
	char *text = cgroup_file_read(mount, "", FILE_CPU_PRESSURE, NULL)
			     ?: file_read("%s/cgroup.pressure", mount->path);
	bool lacks = !text;

	free(text);
	return lacks;
}

const char *cgroup_stat_unsupported(const struct cgroup_mount *mount, enum cgroup_stat stat)
{
	unsigned int bit = STAT_BIT(stat);

	if (bit & CPU_STATS && lacks_controller(mount, CONTROLLER_CPU))
		return "no cgroup mount has the cpu controller; mount it";
	if (bit & MEMORY_STATS && lacks_controller(mount, CONTROLLER_MEMORY))
		return "no cgroup mount has the memory controller; mount it, or boot with "
		       "cgroup_enable=memory";
	if (bit & (IO_STATS | IO_LIMIT_STATS) && lacks_controller(mount, CONTROLLER_IO))
		return "no cgroup mount has the io or blkio controller; mount it";
	if (stat == CGROUP_CPUSET_CPUS && lacks_controller(mount, CONTROLLER_CPUSET))
		return "no cgroup mount has the cpuset controller; mount it";
	if (stat == CGROUP_FROZEN && mount->mode == CGROUP_V1 &&
	    !mount->v1_paths[CONTROLLER_FREEZER])
		return "no cgroup mount has the freezer controller; mount it";
	if (!(bit & CONTROLLER_STATS) && mount->mode == CGROUP_V1)
		return "only cgroup v2 has it; mount cgroup2";
	if (bit & PRESSURE_STATS && lacks_pressure(mount))
		return "this kernel does not track pressure; boot it with psi=1";
	return NULL;
}
