#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/vec.h"

enum { CHUNK = 4096, TEXT_LIMIT = 16 << 20 };

char *file_read_fd(int fd, size_t limit, size_t *len)
{
	VEC(char) text = { 0 };
	ssize_t got;

	do {
		vec_reserve(&text, text.len + CHUNK + 1);
		got = TEMP_FAILURE_RETRY(read(fd, text.at + text.len, text.cap - text.len - 1));
		text.len += got > 0 ? got : 0;
	} while (got > 0 && text.len <= limit);
	if (got) {
		int code = got < 0 ? errno : EFBIG;

		free(text.at);
		errno = code;
		return NULL;
	}
	text.at[text.len] = '\0';
	if (len)
		*len = text.len;
	return xreallocarray(text.at, text.len + 1, 1);
}

static char *read_text(const char *format, va_list args)
{
	char path[PATH_MAX], *text;
	size_t len;
	int fd, code;

	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path)) {
		errno = ENAMETOOLONG;
		return NULL;
	}
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	text = file_read_fd(fd, TEXT_LIMIT, &len);
	code = errno;
	close(fd);
	while (text && len && isspace((unsigned char)text[len - 1]))
		text[--len] = '\0';
	errno = code;
	return text;
}

char *file_read(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = read_text(format, args);
	va_end(args);
	return text;
}

int file_read_int(int *value, const char *format, ...)
{
	char *text, *end;
	va_list args;
	long number;
	bool valid;

	va_start(args, format);
	text = read_text(format, args);
	va_end(args);
	if (!text)
		return -errno;
	number = strtol(text, &end, 10);
	valid = end != text && !*end && number >= INT_MIN && number <= INT_MAX;
	free(text);
	if (valid)
		*value = (int)number;
	return valid ? 0 : -EINVAL;
}

int file_read_cpuset(struct cpuset *set, const char *format, ...)
{
	va_list args;
	char *text;
	int ret;

	va_start(args, format);
	text = read_text(format, args);
	va_end(args);
	if (!text)
		return -errno;
	ret = cpuset_parse(set, text);
	free(text);
	return ret;
}

struct rlimit file_allow_many(void)
{
	struct rlimit usual = { 0 };

	if (!getrlimit(RLIMIT_NOFILE, &usual))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ usual.rlim_max, usual.rlim_max });
	return usual;
}

void file_make_private(int fd, const char *name)
{
	struct stat status;

	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    status.st_mode & (S_IRWXG | S_IRWXO) && fchmod(fd, 0600))
		log_warn("others can read the names in %s, and its mode cannot be changed: %s",
			 name, strerror(errno));
}
