#include "base/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BACKLOG = 128 };

int unix_address(struct sockaddr_un *address, const char *path, struct error *err)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!*path || strlen(path) >= sizeof(address->sun_path))
		return error_usage(err, "a socket's path has 1 to %zu bytes, and '%s' has %zu",
				   sizeof(address->sun_path) - 1, path, strlen(path));
	memcpy(address->sun_path, path, strlen(path));
	return 0;
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Its mode does not follow the umask, which could keep the group from reaching the socket. */
static int make_directory(struct sockaddr_un address, struct error *err)
{
	const char *directory = dirname(address.sun_path);

	if (mkdir(directory, 0755) ? errno != EEXIST : chmod(directory, 0755))
		return error_errno(err, "cannot make the socket's directory %s", directory);
	return 0;
}

static int remove_stale(const struct sockaddr_un *address, struct error *err)
{
	const char *path = address->sun_path;
	struct stat status;
	int probe, code;

	if (lstat(path, &status))
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return error_set(err, -EEXIST,
				 "%s exists and is not a socket; choose another --socket", path);
	probe = new_socket();
	if (probe < 0)
		return error_errno(err, "cannot make a socket");
	code = connect(probe, (const struct sockaddr *)address, sizeof(*address)) ? errno : 0;
	close(probe);
	if (!code || code == EAGAIN)
		return error_set(
			err, -EADDRINUSE,
			"a collector already answers on %s; stop it, or choose another --socket",
			path);
	errno = code;
	if (code != ECONNREFUSED || unlink(path))
		return error_errno(err, "cannot replace %s", path);
	return 0;
}

int unix_listen(struct unix_listener *listener, const char *path, gid_t group, struct error *err)
{
	int ret;

	*listener = (struct unix_listener){ .fd = -1 };
	ret = unix_address(&listener->address, path, err) ?:
		      make_directory(listener->address, err) ?:
		      remove_stale(&listener->address, err);
	if (ret)
		return ret;
	/* bind() gives the file the socket's own mode, so it is never wider than this. */
	listener->fd = new_socket();
	if (listener->fd < 0 || fchmod(listener->fd, 0600) ||
	    bind(listener->fd, (struct sockaddr *)&listener->address, sizeof(listener->address)) ||
	    lstat(path, &listener->file))
		return error_errno(err, "cannot make the socket %s", path);
	if (group != NO_GROUP &&
	    (lchown(path, (uid_t)-1, group) || fchmodat(AT_FDCWD, path, 0660, AT_SYMLINK_NOFOLLOW)))
		return error_errno(
			err, "cannot give %s to group %u (that takes CAP_CHOWN, or membership)",
			path, group);
	if (listen(listener->fd, BACKLOG))
		return error_errno(err, "cannot listen on %s", path);
	return 0;
}

void unix_listener_close(struct unix_listener *listener)
{
	struct stat status;

	if (listener->fd < 0)
		return;
	if (!lstat(listener->address.sun_path, &status) && status.st_ino == listener->file.st_ino &&
	    status.st_dev == listener->file.st_dev)
		unlink(listener->address.sun_path);
	close(listener->fd);
	listener->fd = -1;
}
