#include "counting/ring.h"

#include <errno.h>
#include <poll.h>

int ring_consume(struct ring *ring)
{
	int ret;

	if (!ring->mapped) {
		if (!poll(&(struct pollfd){ ring->fd, .events = POLLIN }, 1, 0))
			return 0;
		ring->mapped = ring_buffer__new(ring->fd, ring->handler, ring->context, NULL);
		if (!ring->mapped)
			return -errno;
	}
	ret = ring_buffer__consume(ring->mapped);
	if (!ret)
		ring_unmap(ring);
	return ret;
}

void ring_unmap(struct ring *ring)
{
	ring_buffer__free(ring->mapped);
	ring->mapped = NULL;
}
