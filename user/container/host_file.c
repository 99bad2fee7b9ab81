#include "container/host_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* File times move in ticks. */
#define TICK_NS (10 * NS_PER_MS)

static int close_failed(int fd, int code)
{
	close(fd);
	errno = code;
	return -1;
}

/* With O_PATH nothing is really opened, so a FIFO cannot block and a driver is not called. */
static int locate(const struct host_file *file, struct stat *status)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = (int)syscall(SYS_openat2, file->root, file->path, &how, sizeof(how));

	if (fd < 0)
		return -1;
	if (fstat(fd, status))
		return close_failed(fd, errno);
	if (file->owner != ANY_OWNER && status->st_uid != file->owner)
		return close_failed(fd, EINVAL);
	return fd;
}

int host_file_stat(const struct host_file *file, struct stat *status)
{
	int fd = locate(file, status);

	return fd < 0 ? -1 : close(fd);
}

uint64_t host_file_changed_ns(const struct stat *status)
{
	uint64_t changed_ns = status->st_ctim.tv_sec * NS_PER_SEC + status->st_ctim.tv_nsec;

	return clock_ns(CLOCK_REALTIME) - changed_ns < TICK_NS ? 0 : changed_ns;
}

static int open_as(const struct host_file *file, mode_t type)
{
	char link[sizeof("/proc/self/fd/2147483647")];
	struct stat status;
	int located = locate(file, &status), fd;

	if (located < 0)
		return -1;
	if ((status.st_mode & S_IFMT) != type)
		return close_failed(located, EINVAL);
	/* Files in procfs have the size 0, and reading some of them consumes their content. */
	if (type == S_IFREG && !status.st_size)
		return close_failed(located, ENODATA);
	if (type == S_IFREG && status.st_size > HOST_FILE_BYTES_MAX)
		return close_failed(located, EFBIG);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", located);
	/* O_NONBLOCK, or the owner could keep us waiting with a lease. */
	fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return close_failed(located, errno);
	close(located);
	return fd;
}

char *host_file_read(const struct host_file *file, size_t *len)
{
	int fd = open_as(file, S_IFREG);
	char *text;

	if (fd < 0)
		return NULL;
	text = file_read_fd(fd, HOST_FILE_BYTES_MAX, len);
	close_failed(fd, errno);
	return text;
}

int host_file_list(const struct host_file *file, size_t limit, struct strings *names)
{
	int fd = open_as(file, S_IFDIR);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	size_t seen = 0;

	if (!directory)
		return fd < 0 ? -1 : close_failed(fd, errno);
	while ((entry = readdir(directory))) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (seen++ == limit)
			break;
		if (entry->d_name[0] != '.')
			strings_add(names, entry->d_name);
	}
	closedir(directory);
	errno = EFBIG;
	return seen > limit ? -1 : 0;
}

json_t *host_json_parse(const char *text)
{
	size_t values = 0;

	for (const char *at = text; (at = strpbrk(at, ",[{")); at++)
		if (++values > HOST_FILE_VALUES_MAX)
			return NULL;
	/* An unlimited rlimit is written as 2^64 - 1, which is too large for jansson's integers. */
	return json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}
