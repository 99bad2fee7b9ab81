#include "serve/reload.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Less than the 90 s that systemd allows a reload. */
enum { ANSWER_SECONDS = 60 };

/* The kernel names a socket that is bound to no address with a NUL and five hex digits. */
enum { ADDRESS_BYTES = offsetof(struct sockaddr_un, sun_path) + 6, NUMBER_MASK = 0xfffff };

/* Returns the socket's number, or -1 with errno set. */
static int prepare(int fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval patience = { .tv_sec = ANSWER_SECONDS };
	socklen_t len = sizeof(address);

	if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) ||
	    getsockname(fd, (struct sockaddr *)&address, &len))
		return -1;
	return (int)strtol(address.sun_path + 1, NULL, 16);
}

/* Anyone may write to an abstract socket, so what others send is dropped. */
static ssize_t receive_from(int fd, pid_t sender, void *text, size_t size)
{
	for (;;) {
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))] = { 0 };
		struct msghdr message = { .msg_iov = &(struct iovec){ text, size },
					  .msg_iovlen = 1,
					  .msg_control = control,
					  .msg_controllen = sizeof(control) };
		ssize_t len = recvmsg(fd, &message, 0);
		struct ucred from;

		memcpy(&from, control + CMSG_LEN(0), sizeof(from));
		if (len < 0 || from.pid == sender)
			return len;
	}
}

static int exchange(int fd, pid_t collector, struct error *err)
{
	char failure[sizeof(err->text)] = "";
	int number = prepare(fd);

	if (number < 0)
		return error_errno(err, "cannot make a socket for the collector's answer");
	if (sigqueue(collector, SIGHUP, (union sigval){ .sival_int = number }))
		return error_errno(err, "cannot signal process %d", collector);
	if (receive_from(fd, collector, failure, sizeof(failure) - 1) < 0)
		return error_set(err, -ETIMEDOUT,
				 "process %d did not answer within %d s; see its log", collector,
				 ANSWER_SECONDS);
	return *failure ? error_set(err, -ECANCELED, "not reloaded: %s", failure) : 0;
}

int reload_request(pid_t collector, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), ret;

	if (fd < 0)
		return error_errno(err, "cannot make a socket for the collector's answer");
	ret = exchange(fd, collector, err);
	close(fd);
	return ret;
}

void reload_answer(const struct signalfd_siginfo *request, const char *failure)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = request->ssi_code == SI_QUEUE ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;

	if (fd < 0)
		return;
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%05x",
		 request->ssi_int & NUMBER_MASK);
	sendto(fd, failure ?: "", failure ? strlen(failure) : 0, MSG_DONTWAIT,
	       (struct sockaddr *)&address, ADDRESS_BYTES);
	close(fd);
}
