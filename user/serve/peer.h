/* Who is at the other end of a TCP connection. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

/* IPv4 addresses are mapped into IPv6, whichever family the socket has. */
struct peer {
	struct in6_addr address, our_address;
	in_port_t port, our_port; /* in network order */
};

/* Returns 0, or -errno if the connection is gone. */
int peer_of(int fd, struct peer *peer);

/* Goes by the address that was called, since the caller may choose any of the host's as its own. */
bool peer_called_loopback(const struct peer *peer);

/* The user who made a local peer's socket. -ECONNRESET if no process has that socket open. */
int peer_user(const struct peer *peer, uid_t *user);

/*
 * What peer_user() does where the module tcp_diag is not loaded, or netlink is forbidden. It goes
 * through every socket of the host, and so is slow on a busy one.
 */
int peer_user_from_tables(const struct peer *peer, uid_t *user);
