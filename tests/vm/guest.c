#include "vm/guest.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"

void require_guest(void)
{
	if (!getenv("GUEST_CGROUPS"))
		errx(2, "this takes CPUs offline and changes sysctls; run it with 'make test-vm'");
}

bool cgroups_are(const char *mode)
{
	return strcmp(getenv("GUEST_CGROUPS") ?: "", mode) == 0;
}

bool lacks_read_value(void)
{
	struct utsname system;

	uname(&system);
	return text_after(system.release, "6.12.122+");
}

void write_file(struct live *t, const char *content, const char *path_format, ...)
{
	const char *path;
	va_list args;
	int fd;

	va_start(args, path_format);
	path = vtext(t, path_format, args);
	va_end(args);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || write(fd, content, strlen(content)) < 0)
		fail_msg("cannot write '%s' to %s: %s", content, path, strerror(errno));
	close(fd);
}

double number_of(const json_t *cell)
{
	json_t *value = json_object_get(cell, "value");

	if (!json_is_number(value))
		fail_msg("no value in %s", json_dumps(cell, 0));
	return json_number_value(value);
}

json_t *metric_of(const json_t *row, const char *metric)
{
	json_t *found = json_object_get(json_object_get(row, "metrics"), metric);

	if (!found)
		fail_msg("no metric '%s' in %s", metric, json_dumps(row, 0));
	return found;
}

json_t *check_of(struct run *doctor, const char *name)
{
	json_t *report = json_array_get(doctor->rows ?: rows_of(doctor, doctor->out), 0), *check;
	size_t i;

	json_array_foreach(json_object_get(report, "checks"), i, check)
		if (strcmp(row_text(check, "name"), name) == 0)
			return check;
	fail_run(doctor, "no check named '%s'", name);
	return NULL;
}
