#include "cgroup/files.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

enum { NS_PER_USEC = 1000, MILLI = 1000, USUAL_BYTES = 16384, ONLY_V2 = CONTROLLER_COUNT };

/* v1 spells "no limit" as the largest number of whole pages. */
#define V1_NO_MEMORY_LIMIT (UINT64_C(1) << 62)

/* The numbers after `key`, summed over the lines that start with `line`, times `factor`. */
struct field {
	const char *file, *line, *key;
	uint64_t factor;
	bool may_be_empty; /* a file with a line for each device that was used */
};

#define PRESSURE(name, resource, what)                                                             \
	{                                                                                          \
		{ name, "ns", 1, STAT_TOTAL, true, "time in which some task waited for " what },   \
			ONLY_V2, { resource ".pressure", "some ", " total=", NS_PER_USEC, false }, \
		{                                                                                  \
			0                                                                          \
		}                                                                                  \
	}
#define IO_BYTES(name, what, v2_key, v1_key)                                             \
	{                                                                                \
		{ name, "B", 1, STAT_TOTAL, false, "bytes " what " block devices" },     \
			CONTROLLER_IO, { "io.stat", "", v2_key, 1, true },               \
		{                                                                        \
			"blkio.throttle.io_service_bytes_recursive", "", v1_key, 1, true \
		}                                                                        \
	}
#define CPU_TIME(name, mode, line)                                                               \
	{                                                                                        \
		{ name,	      "ns",  1,                                                          \
		  STAT_TOTAL, false, "CPU time in " mode " mode, as the scheduler divides it" }, \
			ONLY_V2, { "cpu.stat", line, " ", NS_PER_USEC, false },                  \
		{                                                                                \
			0                                                                        \
		}                                                                                \
	}

static const struct {
	struct cgroup_stat_info info;
	int controller;
	struct field v2, v1;
} stats[CGROUP_FIELD_COUNT] = {
	[CGROUP_THROTTLED_TIME] = {
		{ "throttled-time", "ns", 1, STAT_TOTAL, false, "time held back by a CPU limit, summed over CPUs" },
		CONTROLLER_CPU,
		{ "cpu.stat", "throttled_usec ", " ", NS_PER_USEC, false },
		{ "cpu.stat", "throttled_time ", " ", 1, false },
	},
	[CGROUP_THROTTLED_PERIODS] = {
		{ "throttled-periods", "", 1, STAT_TOTAL, false, "periods in which a CPU limit was used up" },
		CONTROLLER_CPU,
		{ "cpu.stat", "nr_throttled ", " ", 1, false },
		{ "cpu.stat", "nr_throttled ", " ", 1, false },
	},
	[CGROUP_CPU_PRESSURE] = PRESSURE("cpu-pressure", "cpu", "a CPU"),
	[CGROUP_MEMORY_PRESSURE] = PRESSURE("memory-pressure", "memory", "memory"),
	[CGROUP_IO_PRESSURE] = PRESSURE("io-pressure", "io", "I/O"),
	[CGROUP_CPU_LIMIT] = {
		{ "cpu-limit", "CPUs", 1.0 / MILLI, STAT_LIMIT, true, "the lowest CPU quota of the cgroup and its ancestors" },
		CONTROLLER_CPU,
		{ "cpu.max", "", "", MILLI, false },
		{ "cpu.cfs_quota_us", "", "", MILLI, false },
	},
	[CGROUP_MEMORY_USAGE] = {
		{ "memory-usage", "B", 1, STAT_LEVEL, false, "memory in use, page cache included" },
		CONTROLLER_MEMORY,
		{ "memory.current", "", "", 1, false },
		{ "memory.usage_in_bytes", "", "", 1, false },
	},
	[CGROUP_MEMORY_LIMIT] = {
		{ "memory-limit", "B", 1, STAT_LIMIT, true, "the lowest memory limit of the cgroup and its ancestors" },
		CONTROLLER_MEMORY,
		{ "memory.max", "", "", 1, false },
		{ "memory.limit_in_bytes", "", "", 1, false },
	},
	[CGROUP_IO_READ_BYTES] = IO_BYTES("io-read-bytes", "read from", " rbytes=", " Read "),
	[CGROUP_IO_WRITE_BYTES] = IO_BYTES("io-write-bytes", "written to", " wbytes=", " Write "),
	[CGROUP_USER_TIME] = CPU_TIME("user_time", "user", "user_usec "),
	[CGROUP_SYSTEM_TIME] = CPU_TIME("system_time", "kernel", "system_usec "),
	[CGROUP_THROTTLED_LOCAL] = {
		{ 0 },
		CONTROLLER_CPU,
		{ "cpu.stat.local", "throttled_usec ", " ", NS_PER_USEC, false },
		{ "cpu.stat.local", "throttled_time ", " ", 1, false },
	},
};

/* The file of one cgroup that was read last. */
struct file {
	const char *path;
	struct kept_files *kept; /* may be NULL */
	const char *name;
	const char *text; /* NULL if it could not be read */
	char *large;
	char usual[USUAL_BYTES];
};

const struct cgroup_stat_info *cgroup_stat_info(enum cgroup_stat stat)
{
	return &stats[stat].info;
}

struct file_allowance file_allowance_of_process(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return (struct file_allowance){ MAX_KEPT_FILES, (int)MIN(limit.rlim_cur / 2, INT_MAX) };
}

static void let_go(struct kept_files *kept, enum cgroup_stat stat)
{
	if (!kept->fd[stat])
		return;
	close(kept->fd[stat]);
	kept->fd[stat] = 0;
	kept->allowance->left++;
}

void kept_files_close(struct kept_files *kept)
{
	for (int stat = 0; stat < CGROUP_FIELD_COUNT; stat++)
		let_go(kept, stat);
}

static void keep_or_close(struct kept_files *kept, enum cgroup_stat stat, int fd)
{
	if (!kept || !kept->allowance->left || !fd || fd >= kept->allowance->below_fd) {
		close(fd);
		return;
	}
	kept->fd[stat] = fd;
	kept->allowance->left--;
}

/* A cgroup's file gives all that it has to the first read, so the usual second one is saved. */
static bool read_text(struct file *file, int fd)
{
	ssize_t len = pread(fd, file->usual, USUAL_BYTES - 1, 0);

	file->text = len < 0 ? NULL : file->usual;
	file->usual[len < 0 ? 0 : len] = '\0';
	return len >= 0 && len < USUAL_BYTES - 1;
}

/* A kept file fails once its controller was turned off, and there may be a new one by now. */
static void load(struct file *file, const char *mount, const char *name, enum cgroup_stat stat)
{
	struct kept_files *kept = stats[stat].info.kind == STAT_LIMIT ? NULL : file->kept;
	char whole[PATH_MAX];
	int fd = -1;

	if (file->name && strcmp(file->name, name) == 0)
		return;
	file->name = name;
	if (kept && kept->fd[stat] && read_text(file, kept->fd[stat]))
		return;
	if (kept)
		let_go(kept, stat);
	file->text = NULL;
	if (snprintf(whole, sizeof(whole), "%s%s/%s", mount, file->path, name) < (int)sizeof(whole))
		fd = open(whole, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	if (read_text(file, fd)) {
		keep_or_close(kept, stat, fd);
		return;
	}
	close(fd);
	if (file->text) {
		free(file->large);
		file->text = file->large = file_read("%s", whole);
	}
}

static bool parse_field(const char *text, const struct field *field, uint64_t *value)
{
	bool found = field->may_be_empty;
	uint64_t sum = 0;

	for (const char *end; *text; text = end + (*end != '\0')) {
		const char *at;

		end = strchrnul(text, '\n');
		at = text_after(text, field->line)
			     ? memmem(text, end - text, field->key, strlen(field->key))
			     : NULL;
		if (!at)
			continue;
		at += strlen(field->key);
		if (!isdigit((unsigned char)*at))
			return false;
		/* This wraps as any counter does, so differences stay right. */
		sum += strtoull(at, NULL, 10) * field->factor;
		found = true;
	}
	if (found)
		*value = sum;
	return found;
}

/* v1 has the period in a file of its own, and v2 after the quota. */
static bool divide_by_period(struct file *file, const char *v1, uint64_t *quota)
{
	const char *period = strchr(file->text, ' ');
	uint64_t us;

	if (v1) {
		load(file, v1, "cpu.cfs_period_us", CGROUP_CPU_LIMIT);
		period = file->text;
	}
	us = period ? strtoull(period, NULL, 10) : 0;
	if (us)
		*quota = (*quota + us / 2) / us;
	return us;
}

static bool read_stat(struct file *file, const struct cgroup_mount *mount, enum cgroup_stat stat,
		      uint64_t *value)
{
	/* A controller is in one hierarchy only, so v2 has none of its figures while v1 has it. */
	const char *v1 =
		stats[stat].controller == ONLY_V2 ? NULL : mount->v1_paths[stats[stat].controller];
	const struct field *field = v1 ? &stats[stat].v1 : &stats[stat].v2;
	bool limit = stats[stat].info.kind == STAT_LIMIT;
	uint64_t number = CGROUP_NO_LIMIT;

	load(file, v1 ?: mount->path, field->file, stat);
	if (!file->text)
		return false;
	if (limit && (text_after(file->text, "max") || text_after(file->text, "-1"))) {
		*value = CGROUP_NO_LIMIT;
		return true;
	}
	if (!parse_field(file->text, field, &number) ||
	    (stat == CGROUP_CPU_LIMIT && !divide_by_period(file, v1, &number)))
		return false;
	*value = limit && number >= V1_NO_MEMORY_LIMIT ? CGROUP_NO_LIMIT : number;
	return true;
}

unsigned int cgroup_stats_read(const struct cgroup_mount *mount, const char *path,
			       unsigned int wanted, uint64_t values[CGROUP_FIELD_COUNT],
			       struct kept_files *kept)
{
	unsigned int found = 0;
	struct file file;

	file.path = path;
	file.kept = kept;
	file.name = file.large = NULL;
	for (int stat = 0; stat < CGROUP_FIELD_COUNT; stat++)
		if (wanted & STAT_BIT(stat) && read_stat(&file, mount, stat, &values[stat]))
			found |= STAT_BIT(stat);
	free(file.large);
	return found;
}

unsigned int cgroup_stats_absent(const struct cgroup_mount *mount)
{
	const unsigned int io = STAT_BIT(CGROUP_IO_READ_BYTES) | STAT_BIT(CGROUP_IO_WRITE_BYTES);
	const unsigned int local = STAT_BIT(CGROUP_THROTTLED_LOCAL);
	uint64_t values[CGROUP_FIELD_COUNT] = { 0 };
	unsigned int found = cgroup_stats_read(mount, "", io | local, values, NULL), absent = 0;

	/* v1 counts a device's bytes only once some cgroup has a limit on it, and says 0 until
	 * then. */
	if (mount->v1_paths[CONTROLLER_IO] && !values[CGROUP_IO_READ_BYTES] &&
	    !values[CGROUP_IO_WRITE_BYTES])
		absent |= io;
	return absent | (mount->v1_paths[CONTROLLER_CPU] ? local & ~found : 0);
}

unsigned int cgroup_stats_of_controllers(void)
{
	unsigned int bits = 0;

	for (int stat = 0; stat < CGROUP_FIELD_COUNT; stat++)
		bits |= stats[stat].controller == ONLY_V2 ? 0 : STAT_BIT(stat);
	return bits;
}
