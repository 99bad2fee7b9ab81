/* The fields of TCP and Unix sockets, and of the queues of those who wait on them. See vmlinux.h.
 */
#pragma once

#include "sleep.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct wait_queue_head___sleep {
	struct list_head head;
};

struct wait_queue_entry___sleep {
	void *private;
	struct list_head entry;
};

struct poll_table_entry___sleep {
	unsigned int key;
	struct wait_queue_entry___sleep wait;
};

struct poll_wqueues___sleep {
	struct task_struct *polling_task;
};

struct eventpoll___sleep {
	struct wait_queue_head___sleep wq;
};

struct epitem___sleep {
	struct eventpoll___sleep *ep;
	struct {
		unsigned int events;
	} event;
};

struct eppoll_entry___sleep {
	struct epitem___sleep *base;
	struct wait_queue_entry___sleep wait;
};

struct socket_wq___sleep {
	struct wait_queue_head___sleep wait;
};

struct socket___sleep {
	struct file___sleep *file;
	struct sock___sleep *sk;
};

struct socket_alloc___sleep {
	struct inode___sleep vfs_inode;
};

struct sock_common___sleep {
	__u32 skc_daddr, skc_rcv_saddr;
	unsigned short skc_family;
	unsigned char skc_state;
};

struct sock___sleep {
	struct sock_common___sleep __sk_common; /* NOLINT(bugprone-reserved-identifier) */
	struct {
		__u32 qlen;
	} sk_receive_queue;
	struct socket_wq___sleep *sk_wq;
	struct socket___sleep *sk_socket;
	struct {
		struct {
			int counter;
		} refs;
	} sk_wmem_alloc;
	__u16 sk_protocol, sk_type;
	__u8 sk_shutdown;
	__u32 sk_max_ack_backlog;
	struct pid___sleep *sk_peer_pid;
};

struct request_sock___sleep {
	struct request_sock___sleep *dl_next;
	struct sock___sleep *sk;
};

struct inet_connection_sock___sleep {
	struct {
		struct request_sock___sleep *rskq_accept_head;
	} icsk_accept_queue;
	struct {
		__u32 lrcvtime;
	} icsk_ack;
};

struct tcp_sock___sleep {
	struct inet_connection_sock___sleep inet_conn;
	__u32 rcv_nxt, copied_seq, snd_una, snd_wl1, write_seq;
	__u32 lsndtime, rcv_tstamp, data_segs_out;
	__u64 bytes_received, bytes_acked;
};

struct unix_address___sleep {
	struct {
		struct {
			int counter;
		} refs;
	} refcnt;
};

struct unix_sock___sleep {
	struct unix_address___sleep *addr;
	struct unix_sock___sleep *peer;
};

#pragma clang attribute pop
