#include "serve/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <unistd.h>

enum { LOOPBACK_INTERFACE = 1 }; /* in every network namespace */

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static in_port_t split(const union address *whole, struct in6_addr *address)
{
	if (whole->any.sa_family == AF_INET6) {
		*address = whole->v6.sin6_addr;
		return whole->v6.sin6_port;
	}
	*address = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff),
						     whole->v4.sin_addr.s_addr } };
	return whole->v4.sin_port;
}

int peer_of(int fd, struct peer *peer)
{
	union address theirs = { 0 }, ours = { 0 };

	if (getpeername(fd, &theirs.any, &(socklen_t){ sizeof(theirs) }) ||
	    getsockname(fd, &ours.any, &(socklen_t){ sizeof(ours) }))
		return -errno;
	peer->port = split(&theirs, &peer->address);
	peer->our_port = split(&ours, &peer->our_address);
	return 0;
}

bool peer_called_loopback(const struct peer *peer)
{
	const struct in6_addr *address = &peer->our_address;

	return IN6_IS_ADDR_V4MAPPED(address) ? address->s6_addr[12] == IN_LOOPBACKNET
					     : IN6_IS_ADDR_LOOPBACK(address);
}

struct question {
	struct nlmsghdr header;
	struct inet_diag_req_v2 request;
};

struct answer {
	struct nlmsghdr header;
	union {
		struct nlmsgerr error;
		struct inet_diag_msg socket;
	};
};

static struct question question_about(const struct peer *peer)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED(&peer->address);
	size_t len = v4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	size_t skip = sizeof(struct in6_addr) - len;
	struct question question = {
		{ sizeof(question), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		{ v4 ? AF_INET : AF_INET6, IPPROTO_TCP,
		  .id = { peer->port, peer->our_port, .idiag_if = LOOPBACK_INTERFACE,
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};

	memcpy(question.request.id.idiag_src, peer->address.s6_addr + skip, len);
	memcpy(question.request.id.idiag_dst, peer->our_address.s6_addr + skip, len);
	return question;
}

int peer_user(const struct peer *peer, uid_t *user)
{
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG), ret = 0;
	const struct question question = question_about(peer);
	struct answer answer = { 0 };

	if (fd < 0)
		return -errno;
	/* The kernel has answered by the time that send() returns. */
	if (send(fd, &question, sizeof(question), 0) < 0 ||
	    recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) < 0)
		ret = -errno;
	close(fd);
	if (ret)
		return ret;
	if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return answer.error.error ?: -EPROTO;
	/*
	 * What is left of a closed socket has no inode, and is said to be root's. Once that is gone
	 * too, the kernel answers with any listener on the same port.
	 */
	if (!answer.socket.idiag_inode || answer.socket.id.idiag_dport != peer->our_port)
		return -ENOENT;
	*user = answer.socket.idiag_uid;
	return 0;
}
