/*
 * Whether a sleeping task waits for a reply: for input from a client's socket whose request is
 * outstanding. Who wakes the task plays no part, so an interrupt cannot pass for a server.
 *
 * A poll set can have thousands of sockets and is never searched. Each thread and each process has
 * a few slots for the sockets that it has sent on, and each of those knows who waits on it.
 */
#pragma once

#include "connections.bpf.h"

enum { REQUEST_SLOTS = 8, MOST_SOCKET_WAITERS = 4, POLLS_INPUT = 1 };

/* Some protocols give the client the last word, so an event loop is believed only for so long. */
#define PATIENCE_NS 30000000000ULL

struct requests {
	__u64 sockets[REQUEST_SLOTS];
};

/* By the address of a task, or of a table of descriptors. User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct requests));
} askers SEC(".maps");

__noinline int add_asker(__u64 asker, __u64 sk)
{
	const struct requests requests = { { sk } };

	return (int)bpf_map_update_elem(&askers, &asker, &requests, BPF_NOEXIST);
}

/*
 * Half of the slots are never taken over, so that a request that is stuck stays known. Returns
 * whether the socket has one of those.
 */
__noinline int remember_request(__u64 asker, __u64 sk)
{
	struct requests *requests = bpf_map_lookup_elem(&askers, &asker);
	__u64 slot = REQUEST_SLOTS;

	if (!requests)
		return !add_asker(asker, sk);
#pragma unroll
	for (int i = 0; i < REQUEST_SLOTS; i++)
		if (requests->sockets[i] == sk)
			return i < REQUEST_SLOTS / 2;
#pragma unroll
	for (int i = REQUEST_SLOTS - 1; i >= 0; i--)
		if (!requests->sockets[i])
			slot = i;
	if (slot == REQUEST_SLOTS)
		slot = REQUEST_SLOTS / 2 + bpf_get_prandom_u32() % (REQUEST_SLOTS / 2);
	opaque(slot);
	requests->sockets[slot % REQUEST_SLOTS] = sk;
	return slot < REQUEST_SLOTS / 2;
}

static __always_inline struct list_head *wait_queue_of(__u64 sk)
{
	struct socket_wq___sleep *queue = BPF_CORE_READ(as_sock(sk), sk_wq);

	return queue ? &queue->wait.head : 0;
}

/*
 * Who waits for input through this entry of a socket's queue: an eventpoll, a task in poll() or
 * select(), or a task that reads. Only the last two have `private`, and only the second keeps that
 * on its stack, with the task's address in it.
 */
static __always_inline __u64 waiter_in(struct list_head *node, enum call call)
{
	void *entry = (void *)node - offset_in(wait_queue_entry___sleep, entry);
	void *private = BPF_CORE_READ((struct wait_queue_entry___sleep *)entry, private);
	struct eppoll_entry___sleep *link = entry - offset_in(eppoll_entry___sleep, wait);
	struct poll_table_entry___sleep *polled = entry - offset_in(poll_table_entry___sleep, wait);
	struct epitem___sleep *item;

	if (call == CALL_READ)
		return (__u64) private;
	if (call == CALL_POLL)
		return private && BPF_CORE_READ(polled, key) & POLLS_INPUT
			       ? (__u64)BPF_CORE_READ((struct poll_wqueues___sleep *)private,
						      polling_task)
			       : 0;
	item = private ? 0 : BPF_CORE_READ(link, base);
	return item && BPF_CORE_READ(item, event.events) & POLLS_INPUT
		       ? (__u64)BPF_CORE_READ(item, ep)
		       : 0;
}

__noinline int is_polled_by(__u64 sk, __u32 call, __u64 poller)
{
	struct list_head *head = wait_queue_of(sk), *node = head;

#pragma nounroll
	for (int i = 0; head && i < MOST_SOCKET_WAITERS; i++) {
		node = BPF_CORE_READ(node, next);
		if (node == head)
			break;
		if (waiter_in(node, call == CALL_POLL ? CALL_POLL : CALL_EPOLL) == poller)
			return true;
	}
	return false;
}

static __always_inline bool expects_answer(const struct connection *connection)
{
	return !connection->is_chatty && !connection->frames.is_aside;
}

static __always_inline bool is_believed(const struct connection *connection, __u64 task,
					enum call call)
{
	bool has_asked = !connection->asker || connection->asker == task;

	if (call == CALL_READ && has_asked)
		return true;
	return expects_answer(connection) && call == CALL_POLL && has_asked;
}

/* Since when the task has waited for a reply on a socket that it sleeps on, or 0. */
__noinline __u64 awaited_since(__u64 sk, __u64 task, __u32 call, __u64 now)
{
	struct connection *connection = find_connection(sk);
	bool is_recent;

	if (!connection || !is_outstanding(connection, sk))
		return 0;
	is_recent = connection->asker && connection->sent + PATIENCE_NS > now;
	if (is_believed(connection, task, call) || (is_recent && expects_answer(connection)))
		return connection->asked;
	if (has_unread_data(connection, sk))
		return is_recent || !connection->asker ? connection->sent : 0;
	return is_undelivered(connection, sk, now) ? connection->asked : 0;
}

/* Frees the slot if its request is over. Otherwise returns the socket. */
__noinline __u64 socket_in_slot(__u64 asker, __u64 slot, __u64 start)
{
	struct requests *requests = bpf_map_lookup_elem(&askers, &asker);
	struct connection *connection;
	__u64 sk;

	opaque(slot);
	slot %= REQUEST_SLOTS;
	sk = requests ? requests->sockets[slot] : 0;
	connection = sk ? find_connection(sk) : 0;
	if (connection && is_outstanding(connection, sk))
		return connection->answered && connection->answered < start ? 0 : sk;
	if (sk)
		requests->sockets[slot] = 0;
	if (connection)
		connection->is_filed = false;
	return 0;
}

static __always_inline __u64 socket_of_file(struct file___sleep *file)
{
	enum { FILE_TYPE = 0170000, SOCKET = 0140000 };
	struct socket___sleep *socket;

	if (!file || (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE) != SOCKET)
		return 0;
	socket = BPF_CORE_READ(file, private_data);
	return (__u64)BPF_CORE_READ(socket, sk);
}

/* Of the asker's sockets that `poller` waits on, the one with the oldest request, or 0. */
__noinline __u64 oldest_request(__u64 asker, __u64 task, __u64 poller, __u64 start, __u64 now)
{
	struct requests *requests = bpf_map_lookup_elem(&askers, &asker);
	__u32 call = poller == task ? CALL_POLL : CALL_EPOLL;
	__u64 found = 0, oldest = ~0ULL;

#pragma nounroll
	for (__u64 slot = 0; requests && slot < REQUEST_SLOTS; slot++) {
		__u64 sk = requests->sockets[slot] ? socket_in_slot(asker, slot, start) : 0, since;

		if (!sk || !is_polled_by(sk, call, poller))
			continue;
		since = awaited_since(sk, task, call, now);
		if (since && since < oldest) {
			oldest = since;
			found = sk;
		}
	}
	return found;
}

/*
 * For a task that sleeps on files, or has been woken and has not run yet. Narrows the span to the
 * wait for a reply, and sets its key. Returns false if there was no such wait.
 */
static __always_inline bool find_reply(__u64 task, struct awaited *span)
{
	const __u64 *regs = probe_regs(task);
	enum call call = probe_call(regs);
	struct connection *connection;
	__u64 sk, since, poller = task;

	if (call == CALL_READ) {
		sk = socket_of_file(file_of_call(task, regs));
	} else {
		if (call == CALL_EPOLL) {
			struct file___sleep *file = file_of_call(task, regs);

			poller = (__u64)BPF_CORE_READ(file, private_data);
		}
		sk = oldest_request(task, task, poller, span->start, span->end)
			     ?: oldest_request(
					(__u64)BPF_CORE_READ((struct task_struct *)task, files),
					task, poller, span->start, span->end);
	}
	since = sk ? awaited_since(sk, task, call, span->end) : 0;
	connection = since ? bpf_map_lookup_elem(&connections, &sk) : 0;
	if (!connection)
		return false;
	span->key = key_of_server(connection, sk);
	span->start = larger(span->start, since);
	span->sent = connection->sent;
	if (connection->answered)
		span->end = smaller(span->end, connection->answered);
	return span->start < span->end;
}
