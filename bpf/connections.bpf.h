/*
 * The client's end of each TCP and Unix stream connection: whether its last request has been
 * answered, and which cgroup is at the other end.
 */
#pragma once

#include "control_frames.bpf.h"
#include "lock_holder.bpf.h"
#include "sleep_keys.h"
#include "sockets.h"

enum { FAMILY_UNIX = 1, FAMILY_INET = 2, FAMILY_INET6 = 10, TYPE_STREAM = 1, TYPE_SEQPACKET = 5 };
enum { PROTOCOL_TCP = 6, NO_MORE_INPUT = 1 };
enum { TCP_UP = 1, TCP_CONNECTING = 2, TCP_GONE = 7, TCP_PEER_DONE = 8, TCP_LISTENING = 10 };

/* Times are those of bpf_ktime_get_ns(). */
struct connection {
	__u64 asked, sent; /* the first and the last send since an answer; 0 if there was none */
	__u64 answered;	   /* 0 if it has not been, or if only `copied` tells */
	__u64 asker;	   /* the task that sent last, or 0 if that was before we looked */
	__u64 identity;	   /* TCP: the key of its server. Unix: its inode's number */
	__u64 server;	   /* Unix: the cgroup that answered last */
	__u32 copied;  /* TCP: how far the client had read when it sent. Unix: the bytes since */
	__u32 reading; /* the number of the last reading before it sent */
	struct frames frames;
	bool is_unix;
	bool is_filed;	/* in a slot that will not be taken over; see replies.bpf.h */
	bool is_chatty; /* it has been seen not to wait for an answer */
};

/* All zeros if that end is on another host. */
struct server {
	__u64 socket, cgroup;
};

/* By the address of the socket, and by the connection's identity. User space sets their sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct connection));
} connections SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct server));
} servers SEC(".maps");

#define as_sock(address) ((struct sock___sleep *)(address))
#define as_tcp(address) ((struct tcp_sock___sleep *)(address))
#define as_unix(address) ((struct unix_sock___sleep *)(address))

/* Unix sockets can be a module, and then their type is unknown. */
#define is_unix_stream(sk, read)                            \
	(bpf_core_type_exists(struct unix_sock___sleep) &&  \
	 read(sk, __sk_common.skc_family) == FAMILY_UNIX && \
	 (read(sk, sk_type) == TYPE_STREAM || read(sk, sk_type) == TYPE_SEQPACKET))

#define is_tcp(sk, read) (read(sk, sk_protocol) == PROTOCOL_TCP && read(sk, sk_type) == TYPE_STREAM)

/* A TCP socket that was accepted has a copy of its listener's backlog. */
#define is_accepted(sk, read) (read(sk, sk_max_ack_backlog) != 0)

static __always_inline __u64 unix_peer(__u64 sk)
{
	return bpf_core_type_exists(struct unix_sock___sleep)
		       ? (__u64)BPF_CORE_READ(as_unix(sk), peer)
		       : 0;
}

/* An accepted Unix socket shares its listener's address. Neither end of a pair has one. */
static __always_inline int users_of_address(__u64 sk)
{
	struct unix_address___sleep *address;

	if (!bpf_core_type_exists(struct unix_sock___sleep))
		return 0;
	address = BPF_CORE_READ(as_unix(sk), addr);
	return address ? BPF_CORE_READ(address, refcnt.refs.counter) : 0;
}

static __always_inline __u64 inode_number(__u64 sk)
{
	struct socket_alloc___sleep *both = (void *)BPF_CORE_READ(as_sock(sk), sk_socket);

	return both ? BPF_CORE_READ(both, vfs_inode.i_ino) : 0;
}

/*
 * The two first sequence numbers are the same at both ends, whatever NAT does to addresses. Only
 * the client counts its SYN among the bytes that were acknowledged.
 */
__noinline __u64 tcp_identity(__u64 sk, __u32 is_client)
{
	struct tcp_sock___sleep *tcp = as_tcp(sk);
	__u32 own = BPF_CORE_READ(tcp, snd_una) - BPF_CORE_READ(tcp, bytes_acked);
	__u32 other = BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, bytes_received);

	return is_client ? (__u64)(own + 1) << 32 | other : (__u64)other << 32 | own;
}

/* Nothing tells when a Unix socket is closed, so an entry may be that of an earlier one. */
static __always_inline struct connection *find_connection(__u64 sk)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &sk);

	return connection && connection->is_unix && connection->identity != inode_number(sk)
		       ? 0
		       : connection;
}

static __always_inline void expect_server(__u64 identity)
{
	const struct server remote = { 0 };

	bpf_map_update_elem(&servers, &identity, &remote, BPF_NOEXIST);
}

__noinline int add_connection(__u64 sk, __u32 is_unix)
{
	struct connection connection = { .is_unix = is_unix };

	if (is_unix)
		connection.identity = inode_number(sk);
	else if (BPF_CORE_READ(as_sock(sk), __sk_common.skc_state) != TCP_CONNECTING)
		connection.identity = tcp_identity(sk, true);
	if (!is_unix && connection.identity)
		expect_server(connection.identity);
	bpf_map_update_elem(&connections, &sk, &connection, BPF_ANY);
	return 0;
}

/* `sk` was accepted. It is kept only if its client is on this host too. */
__noinline int note_server(__u64 sk, __u64 cgroup)
{
	__u64 identity = tcp_identity(sk, false);
	struct server *server = bpf_map_lookup_elem(&servers, &identity);

	if (server)
		*server = (struct server){ sk, cgroup };
	return 0;
}

static __always_inline bool has_unread_input(__u64 sk)
{
	return BPF_CORE_READ(as_sock(sk), sk_receive_queue.qlen);
}

/* Whether that input can be an answer. */
static __always_inline bool has_unread_data(const struct connection *connection, __u64 sk)
{
	__u32 bytes = connection->copied;

	if (!has_unread_input(sk))
		return false;
	if (!connection->is_unix)
		bytes = BPF_CORE_READ(as_tcp(sk), rcv_nxt) - bytes;
	return !connection->frames.is_aside || !is_control_length(&connection->frames, bytes);
}

/* Whether the client has yet to get, or to read, an answer to what it sent. */
static __always_inline bool is_outstanding(const struct connection *connection, __u64 sk)
{
	if (!connection->asked)
		return false;
	if (connection->is_unix)
		return !connection->answered || has_unread_input(sk);
	return !connection->identity || BPF_CORE_READ(as_tcp(sk), copied_seq) == connection->copied;
}

/* Whether the server has not even taken the request. TCP may put off acknowledging it. */
static __always_inline bool is_undelivered(const struct connection *connection, __u64 sk, __u64 now)
{
	enum { LATEST_ACK_NS = 250000000 };
	struct server *server;

	if (connection->is_unix)
		return BPF_CORE_READ(as_sock(sk), sk_wmem_alloc.refs.counter) > 1;
	if (connection->sent + LATEST_ACK_NS < now &&
	    BPF_CORE_READ(as_tcp(sk), snd_una) != BPF_CORE_READ(as_tcp(sk), write_seq))
		return true;
	server = bpf_map_lookup_elem(&servers, &connection->identity);
	return server && server->socket && has_unread_input(server->socket);
}

static __always_inline bool is_to_itself(__u64 sk)
{
	__u32 to = BPF_CORE_READ(as_sock(sk), __sk_common.skc_daddr);

	/* IPv6 sockets have 127.0.0.6 in both places. */
	return BPF_CORE_READ(as_sock(sk), __sk_common.skc_family) == FAMILY_INET &&
	       ((to & 0xff) == 127 || to == BPF_CORE_READ(as_sock(sk), __sk_common.skc_rcv_saddr));
}

static __always_inline __u64 key_of_server(const struct connection *connection, __u64 sk)
{
	struct server *server;
	__u64 listener;

	if (connection->is_unix && connection->server)
		return KEY_OF(REASON_REPLY, connection->server);
	if (connection->is_unix) {
		listener = task_of_pid(BPF_CORE_READ(as_sock(sk), sk_peer_pid));
		return KEY_OF(REASON_REPLY, listener ? probe_cgroup_of((void *)listener) : 0);
	}
	server = bpf_map_lookup_elem(&servers, &connection->identity);
	if (server && !server->socket && !is_to_itself(sk))
		return KEY_OF(REASON_REPLY_REMOTE, 0);
	return KEY_OF(REASON_REPLY, server ? server->cgroup : 0);
}
