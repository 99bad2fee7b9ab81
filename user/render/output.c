#include "render/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

enum { USUAL_WIDTH = 80 };

static bool wants_colour(void)
{
	const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refused && *refused) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static void measure(struct output *output)
{
	struct winsize size = { 0 };

	if (!isatty(fileno(output->file)))
		return;
	ioctl(fileno(output->file), TIOCGWINSZ, &size);
	output->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
	output->height = size.ws_row;
	output->colour = wants_colour();
}

static int finish_opening(struct output *output, struct error *err)
{
	if (!output->file)
		return error_errno(err, "cannot write to %s", output->name);
	measure(output);
	return 0;
}

static FILE *stream_on_copy(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	FILE *file = copy < 0 ? NULL : fdopen(copy, "w");

	if (copy >= 0 && !file) {
		close(copy);
		errno = EBADF;
	}
	return file;
}

int output_open(struct output *output, const char *path, FILE *standard, struct error *err)
{
	*output = (struct output){ .file = path ? stdout : standard };
	output->name = output->file == stdout ? "standard output" : "standard error";
	if (path && strcmp(path, "-") != 0) {
		output->name = path;
		output->file = fopen(path, "we");
	} else if (output->file == stderr) {
		/* A stream of its own, because stderr would make a system call of every field. */
		output->file = stream_on_copy(STDERR_FILENO);
	}
	return finish_opening(output, err);
}

/* The file is never open to others, since a reader who got in early would keep its access. */
static void create_private(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	uint64_t user;

	if (fd < 0)
		return;
	if (!geteuid() && !parse_u64(secure_getenv("SUDO_UID") ?: "", &user) &&
	    fchown(fd, (uid_t)user, -1))
		log_warn("only root may read %s: %s", path, strerror(errno));
	close(fd);
}

int output_open_private(struct output *output, const char *path, FILE *standard, struct error *err)
{
	int ret;

	if (path && strcmp(path, "-") != 0)
		create_private(path);
	ret = output_open(output, path, standard, err);
	if (!ret && path)
		file_make_private(fileno(output->file), output->name);
	return ret;
}

int output_append(struct output *output, const char *path, FILE *standard, struct error *err)
{
	if (!path || strcmp(path, "-") == 0)
		return output_open(output, path, standard, err);
	*output = (struct output){ .file = fopen(path, "ae"), .name = path };
	return finish_opening(output, err);
}

int output_open_fd(struct output *output, int fd, const char *name, struct error *err)
{
	*output = (struct output){ .file = stream_on_copy(fd), .name = name };
	return finish_opening(output, err);
}

int output_flush(struct output *output, struct error *err)
{
	if (fflush(output->file) || ferror(output->file))
		return error_errno(err, "cannot write to %s", output->name);
	if (output->width)
		measure(output);
	return 0;
}

int output_close(struct output *output, struct error *err)
{
	int ret = output->file ? output_flush(output, err) : 0;

	if (output->file && output->file != stdout && fclose(output->file) && !ret)
		ret = error_errno(err, "cannot write to %s", output->name);
	output->file = NULL;
	return ret;
}

size_t output_columns(const struct output *output, size_t usual)
{
	uint64_t width;

	if (parse_u64(getenv("COLUMNS") ?: "", &width) || !width)
		return output->width ?: usual;
	return width;
}
