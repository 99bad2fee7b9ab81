/*
 * The hooks that see requests and answers. user/counting/requests.c loads them.
 *
 * Whoever includes this supplies note_asked_for(), which learns of a task that was asleep on a
 * socket when another sent a request on it.
 */
#pragma once

#include "replies.bpf.h"

/* A client that sends again after so long without an answer was not waiting for one. */
enum { CHATTY_GAP_NS = 100000000 };

/* Nor is one that keeps sending for so long. */
#define CHATTY_STREAM_NS 5000000000ULL

/* Raised at each reading. A sleeper is sought once for each connection in between. */
__u32 reading_number = 1;

/* Set by user space: the connections that were there before are gone through twice. */
__u32 seeks_servers;

static __always_inline void note_asked_for(__u64 task);

static __always_inline __u64 running_cgroup(void)
{
	return hierarchy ? probe_cgroup_of((void *)bpf_get_current_task())
			 : bpf_get_current_cgroup_id();
}

static __always_inline __u64 first_in_queue(struct list_head *head)
{
	struct list_head *node = head ? BPF_CORE_READ(head, next) : 0;

	return node == head ? 0 : (__u64)node;
}

/* The task that is asleep on the socket through this entry of its queue, or 0. */
__noinline __u64 sleeper_in(__u64 node)
{
	struct eventpoll___sleep *poller = (void *)waiter_in((void *)node, CALL_EPOLL);
	__u64 task, stack;

	if (poller)
		node = first_in_queue(&poller->wq.head);
	task = node ? waiter_in((void *)node, CALL_READ) : 0;
	if (poller || !task)
		return task;
	stack = (__u64)BPF_CORE_READ((struct task_struct___sleep *)task, stack);
	return node - stack < 2 * USUAL_KERNEL_STACK_BYTES ? task
							   : waiter_in((void *)node, CALL_POLL);
}

/* A socket that nobody waits on yet will be waited on by the sender. */
static __always_inline void file_request(struct connection *connection, __u64 sk)
{
	struct task_struct *task = (struct task_struct *)connection->asker;
	__u64 node = first_in_queue(wait_queue_of(sk));

	connection->is_filed =
		remember_request(node ? (__u64)BPF_CORE_READ(task, files) : (__u64)task, sk);
	if (node && connection->reading != reading_number)
		note_asked_for(sleeper_in(node));
	connection->reading = reading_number;
}

static __always_inline void open_request(struct connection *connection, __u64 sk, __u64 now)
{
	__u64 task = bpf_get_current_task();

	connection->sent = now;
	connection->answered = 0;
	if (connection->is_filed && connection->asker == task &&
	    connection->reading == reading_number)
		return;
	connection->asker = task;
	file_request(connection, sk);
}

static __always_inline void note_request(struct connection *connection, __u64 sk, __u64 length,
					 __u32 received)
{
	bool is_waiting = connection->asked && !connection->answered && !received &&
			  !connection->frames.is_aside;
	__u64 now = bpf_ktime_get_ns();
	bool is_control = note_length(&connection->frames, length, received);

	if (!is_waiting)
		connection->asked = now;
	else if (now - connection->asked > CHATTY_STREAM_NS ||
		 (now - connection->sent > CHATTY_GAP_NS && !is_control))
		connection->is_chatty = true;
	open_request(connection, sk, now);
}

static __always_inline struct connection *need_connection(__u64 sk, bool is_unix)
{
	struct connection *connection = find_connection(sk);

	if (connection && connection->is_unix == is_unix)
		return connection;
	add_connection(sk, is_unix);
	return bpf_map_lookup_elem(&connections, &sk);
}

/* snd_wl1 is where the segment began that acknowledged the last of what was sent. */
static __always_inline bool has_input_since_ack(struct tcp_sock___sleep *tcp)
{
	return BPF_CORE_READ(tcp, snd_una) == BPF_CORE_READ(tcp, write_seq) &&
	       BPF_CORE_READ(tcp, snd_wl1) != BPF_CORE_READ(tcp, rcv_nxt);
}

/* After a send, another thread may have read the answer already. */
__noinline int note_tcp_request(__u64 sk, __u64 length, __u32 is_after)
{
	struct connection *connection = need_connection(sk, false);
	__u32 copied = BPF_CORE_READ(as_tcp(sk), copied_seq);
	__u32 received;

	if (!connection)
		return 0;
	received = copied - connection->copied;
	connection->copied = copied;
	if (is_after && connection->asker != bpf_get_current_task() &&
	    has_input_since_ack(as_tcp(sk)) && !has_unread_input(sk))
		connection->asked = 0;
	else
		note_request(connection, sk, length, received);
	return 0;
}

/* After a send, the client may have read the answer and asked again. */
static __always_inline void note_unix_answer(__u64 client, __u64 server, __u64 length,
					     bool is_after)
{
	struct connection *connection = find_connection(client);

	if (!connection || !connection->is_unix)
		return;
	connection->server = running_cgroup();
	connection->copied += length;
	if (!connection->answered &&
	    (!is_after || has_unread_input(client) || !has_unread_input(server)))
		connection->answered = bpf_ktime_get_ns();
}

__noinline int note_unix_send(__u64 sk, __u64 length, __u32 is_after)
{
	__u64 peer = unix_peer(sk);
	int excess = peer ? users_of_address(sk) - users_of_address(peer) : 0;
	struct connection *connection;

	if (excess > 0)
		note_unix_answer(peer, sk, length, is_after);
	if (excess >= 0 || BPF_CORE_READ(as_sock(sk), sk_shutdown) & NO_MORE_INPUT)
		return 0;
	connection = need_connection(sk, true);
	if (!connection)
		return 0;
	note_request(connection, sk, length, connection->copied);
	connection->copied = 0;
	if (is_after && has_unread_input(sk))
		connection->answered = connection->sent;
	return 0;
}

/* The server is whoever sends, which need not be who listened. That seldom changes. */
static __always_inline void note_tcp_send(struct sock___sleep *sk, __u64 length, bool is_after)
{
	enum { FIRST_SEGMENTS = 4, NOW_AND_THEN = 32 };
	__u32 segments;

	if (!is_accepted(sk, load_field)) {
		note_tcp_request(as_number(sk), length, is_after);
		return;
	}
	segments = BPF_CORE_READ(as_tcp(sk), data_segs_out);
	if (segments < FIRST_SEGMENTS || segments % NOW_AND_THEN == 0)
		note_server(as_number(sk), running_cgroup());
}

/* Counting has included hook_time.bpf.h by now. A profile does not time its hooks. */
#ifndef HOOK
#define HOOK(section, name) SEC(section) int name(__u64 *args)
#endif

/* From Linux 6.3. */
HOOK("tp_btf/sock_send_length", cgperf_sent)
{
	struct sock___sleep *sk = (void *)args[0];
	int length = (int)args[1];

	if (length > 0 && is_tcp(sk, load_field))
		note_tcp_send(sk, length, true);
	else if (length > 0 && is_unix_stream(sk, load_field))
		note_unix_send(as_number(sk), length, true);
	return 0;
}

HOOK("fentry/tcp_sendmsg", cgperf_tcp_send)
{
	note_tcp_send((void *)args[0], args[2], false);
	return 0;
}

HOOK("fentry/unix_stream_sendmsg", cgperf_unix_send)
{
	note_unix_send(as_number(((struct socket___sleep *)args[0])->sk), args[2], false);
	return 0;
}

/* Connecting is a request too. A client is up before its server's socket exists. */
__noinline int note_client_state(__u64 sk, __u32 state)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &sk);

	if (!connection || connection->is_unix)
		return 0;
	if (state == TCP_CONNECTING) {
		connection->identity = 0;
		connection->asked = bpf_ktime_get_ns();
		open_request(connection, sk, connection->asked);
		return 0;
	}
	if (!connection->answered)
		connection->answered = bpf_ktime_get_ns();
	if (state == TCP_UP) {
		connection->is_filed = false; /* others may wait on it from now on */
		connection->identity = tcp_identity(sk, true);
		connection->copied = BPF_CORE_READ(as_tcp(sk), rcv_nxt);
		expect_server(connection->identity);
	}
	/* A client that is still there may be woken by this, and is then charged. */
	if (state == TCP_GONE && !BPF_CORE_READ(as_sock(sk), sk_socket)) {
		bpf_map_delete_elem(&servers, &connection->identity);
		bpf_map_delete_elem(&connections, &sk);
	}
	return 0;
}

HOOK("tp_btf/inet_sock_set_state", cgperf_tcp_state)
{
	struct sock___sleep *sk = (void *)args[0];
	__u32 state = args[2];
	__u64 address;

	if (!is_tcp(sk, load_field) || (state != TCP_UP && state != TCP_CONNECTING &&
					state != TCP_GONE && state != TCP_PEER_DONE))
		return 0;
	address = as_number(sk);
	if (is_accepted(sk, load_field)) {
		if (state == TCP_UP)
			note_server(address, cgroup_of_socket(address));
		return 0;
	}
	if (state == TCP_CONNECTING)
		add_connection(address, false);
	return note_client_state(address, state);
}

/*
 * The times of the last send and receipt are in ticks. Within one tick the order of the segments
 * decides, unless a keep-alive has been acknowledged since.
 */
static __always_inline bool was_last_to_speak(struct tcp_sock___sleep *tcp)
{
	enum { SOON_TICKS = 250 };
	__u32 sent = BPF_CORE_READ(tcp, lsndtime);
	int later = (int)(sent - BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime));

	if (!BPF_CORE_READ(tcp, data_segs_out) || later < 0)
		return false;
	return later > 0 || (!has_input_since_ack(tcp) &&
			     (int)(BPF_CORE_READ(tcp, rcv_tstamp) - sent) < SOON_TICKS);
}

__noinline int enlist_client(__u64 sk, __u64 files, __u32 is_unix)
{
	struct connection *connection = need_connection(sk, is_unix);

	if (!connection || connection->asker ||
	    !(is_unix ? is_undelivered(connection, sk, 0) : was_last_to_speak(as_tcp(sk))))
		return 0;
	connection->asked = connection->sent = 1;
	connection->copied = is_unix ? 0 : BPF_CORE_READ(as_tcp(sk), copied_seq);
	remember_request(files, sk);
	return 0;
}

/* A server that has stopped leaves connections that no descriptor leads to. */
__noinline int enlist_backlog(__u64 listener, __u64 cgroup)
{
	enum { LONGEST_BACKLOG = 1024 };
	struct request_sock___sleep *request =
		BPF_CORE_READ(as_tcp(listener), inet_conn.icsk_accept_queue.rskq_accept_head);

#pragma nounroll
	for (int i = 0; request && i < LONGEST_BACKLOG; i++) {
		note_server((__u64)BPF_CORE_READ(request, sk), cgroup);
		request = BPF_CORE_READ(request, dl_next);
	}
	return 0;
}

/* Run by user space, after the hooks are attached, for the sockets that were there before. */
SEC("iter/task_file")
int cgperf_sockets(struct bpf_iter__task_file___sleep *context)
{
	struct task_struct *task = context->task;
	__u64 sk = task && context->file ? socket_of_file(context->file) : 0, peer;
	__u8 state;

	if (!sk || !task)
		return 0;
	state = BPF_CORE_READ(as_sock(sk), __sk_common.skc_state);
	if (!is_tcp(as_sock(sk), BPF_CORE_READ)) {
		peer = !seeks_servers && is_unix_stream(as_sock(sk), BPF_CORE_READ) ? unix_peer(sk)
										    : 0;
		if (peer && users_of_address(sk) < users_of_address(peer))
			enlist_client(sk, as_number(task->files), true);
	} else if (state == TCP_LISTENING) {
		if (seeks_servers)
			enlist_backlog(sk, cgroup_of(task));
	} else if (is_accepted(as_sock(sk), BPF_CORE_READ)) {
		if (seeks_servers)
			note_server(sk, cgroup_of(task));
	} else if (!seeks_servers && state != TCP_GONE) {
		enlist_client(sk, as_number(task->files), false);
	}
	return 0;
}
