/* It is one datagram. libsystemd and the three libraries that it brings would take 0.6 MiB. */
#include "serve/notify.h"

#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/unix_socket.h"

static int send_to(const char *path, const char *message, struct error *err)
{
	struct sockaddr_un address;
	int ret = unix_address(&address, path, err), fd;

	if (ret)
		return ret;
	if (*path == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return error_errno(err, "cannot make a socket");
	if (sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
		   offsetof(struct sockaddr_un, sun_path) + strlen(path)) < 0)
		ret = error_errno(err, "cannot write to %s", path);
	close(fd);
	return ret;
}

void notify_manager(const char *format, ...)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct error err;
	va_list args;
	char *message;

	if (!path || !*path)
		return;
	va_start(args, format);
	message = xvasprintf(format, args);
	va_end(args);
	if (send_to(path, message, &err))
		log_warn("NOTIFY_SOCKET: %s", err.text);
	free(message);
}
