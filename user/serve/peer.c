#include "serve/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"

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

static int ask_kernel(const struct peer *peer, uid_t *user)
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
		return -ECONNRESET;
	*user = answer.socket.idiag_uid;
	return 0;
}

/* As the tables of sockets have it. The caller frees it. */
static char *spell_end(const struct in6_addr *address, in_port_t port, bool v6)
{
	const uint32_t *words = address->s6_addr32;

	return v6 ? xasprintf("%08X%08X%08X%08X:%04X", words[0], words[1], words[2], words[3],
			      ntohs(port))
		  : xasprintf("%08X:%04X", words[3], ntohs(port));
}

static int search_table(const struct peer *peer, bool v6, uid_t *user)
{
	enum { FROM = 1, TO, USER = 7, INODE = 9, FIELDS };
	FILE *table = fopen(v6 ? "/proc/self/net/tcp6" : "/proc/self/net/tcp", "re");
	char *from = spell_end(&peer->address, peer->port, v6), line[512];
	char *to = spell_end(&peer->our_address, peer->our_port, v6);
	int ret = -ECONNRESET;

	while (ret && table && fgets(line, sizeof(line), table)) {
		char *fields[FIELDS], *rest = NULL;

		for (int i = 0; i < FIELDS; i++)
			fields[i] = strtok_r(i ? NULL : line, " ", &rest) ?: "";
		if (strcmp(fields[FROM], from) == 0 && strcmp(fields[TO], to) == 0 &&
		    strtoull(fields[INODE], NULL, 10)) {
			*user = (uid_t)strtoul(fields[USER], NULL, 10);
			ret = 0;
		}
	}
	if (table)
		fclose(table);
	free(from);
	free(to);
	return ret;
}

int peer_user_from_tables(const struct peer *peer, uid_t *user)
{
	if (IN6_IS_ADDR_V4MAPPED(&peer->address) && !search_table(peer, false, user))
		return 0;
	return search_table(peer, true, user);
}

int peer_user(const struct peer *peer, uid_t *user)
{
	int ret = ask_kernel(peer, user);

	return !ret || ret == -ECONNRESET ? ret : peer_user_from_tables(peer, user);
}
