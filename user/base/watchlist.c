#include "base/watchlist.h"

#include <sys/epoll.h>
#include <unistd.h>

int watchlist_add(int list, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return fd < 0 ? 0 : epoll_ctl(list, EPOLL_CTL_ADD, fd, &event);
}

int watchlist_open(int first, int second, struct error *err)
{
	int list = epoll_create1(EPOLL_CLOEXEC), ret;

	if (list >= 0 && !watchlist_add(list, first) && !watchlist_add(list, second))
		return list;
	ret = error_errno(err, "cannot set up epoll");
	if (list >= 0)
		close(list);
	return ret;
}
