/*
 * A server, and a client that times its waits for replies. An ADDRESS is IP:PORT, or @NAME for a
 * Unix socket.
 *
 * cgask serve CGROUP ADDRESS DELAY_US
 *   Prints its address once it listens, and answers each byte but 'n' after the delay.
 *
 * cgask ask CGROUP ADDRESS HOW REQUESTS PAUSE_MS
 *   Connects, makes one request, and prints "connected". After SIGUSR1 it makes its requests,
 *   with "asked" and "answered" for the first, and prints the nanoseconds for which it slept on
 *   them. It pauses after each in the same call, as an idle client does. HOW is:
 *     read, poll, select, epoll  the call. The last three wake up every 7 ms
 *     crowd    epoll, among 500 idle connections
 *     reader   one thread sends, and another is in epoll_wait() throughout
 *     fresh    epoll, with a new connection for each request
 *     notify   epoll; it sends bytes that get no answer, and counts nothing
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/un.h>

#include "own_clock.h"
#include "spawn.h"

enum { TICK_MS = 7, CROWD = 500 };

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in ip;
		struct sockaddr_un local;
	};
	socklen_t size;
};

static struct address parse_address(char *text)
{
	struct address address = { .size = sizeof(address.ip) };
	char *port = strchr(text, ':');

	if (text[0] == '@') {
		address.local.sun_family = AF_UNIX;
		snprintf(address.local.sun_path + 1, sizeof(address.local.sun_path) - 1, "%s",
			 text);
		address.size = sizeof(address.local);
		return address;
	}
	if (!port)
		errx(2, "no port in %s", text);
	*port = 0;
	address.ip =
		(struct sockaddr_in){ AF_INET, htons(atoi(port + 1)), { inet_addr(text) }, "" };
	return address;
}

static long delay_us;

static void *answer(void *descriptor)
{
	int fd = (int)(long)descriptor;
	char byte;

	while (read(fd, &byte, 1) == 1) {
		if (delay_us && byte == 'x')
			usleep(delay_us);
		if (byte != 'n')
			send(fd, &byte, 1, MSG_NOSIGNAL);
	}
	close(fd);
	return NULL;
}

static void serve(char *name)
{
	struct address address = parse_address(name);
	int listener = socket(address.any.sa_family, SOCK_STREAM, 0);
	pthread_t thread;

	if (bind(listener, &address.any, address.size) || listen(listener, 2 * CROWD) ||
	    getsockname(listener, &address.any, &address.size))
		err(1, "cannot listen");
	if (name[0] == '@')
		printf("%s\n", name);
	else
		printf("%s:%d\n", name, ntohs(address.ip.sin_port));
	for (;;) {
		long fd = accept(listener, NULL, NULL);

		if (fd >= 0 && !pthread_create(&thread, NULL, answer, (void *)fd))
			pthread_detach(thread);
	}
}

struct client {
	struct address address;
	const char *how;
	int fd, epoll;
	long long slept, sent_at;
	sem_t answered;
};

static bool is(const struct client *client, const char *how)
{
	return strcmp(client->how, how) == 0;
}

static int open_connection(const struct client *client)
{
	int fd = socket(client->address.any.sa_family, SOCK_STREAM, 0);

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (connect(fd, &client->address.any, client->address.size))
		err(1, "cannot connect");
	if (!is(client, "read") && !is(client, "poll") && !is(client, "select"))
		epoll_ctl(client->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN });
	return fd;
}

static void send_byte(int fd, char byte)
{
	if (write(fd, &byte, 1) != 1)
		err(1, "cannot send");
}

/* Returns whether it has read an answer. -1 ms is no limit. */
static bool receive(const struct client *client, int ms)
{
	struct timeval limit = { ms / 1000, ms < 0 ? 0 : ms % 1000 * 1000 };
	struct epoll_event event;
	fd_set set = { 0 };
	int ready = 1;
	char byte;

	FD_SET(client->fd, &set);
	if (is(client, "read"))
		setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	else if (is(client, "poll"))
		ready = poll(&(struct pollfd){ client->fd, POLLIN, 0 }, 1, ms);
	else if (is(client, "select"))
		ready = select(client->fd + 1, &set, NULL, NULL, &limit);
	else
		ready = epoll_wait(client->epoll, &event, 1, ms);
	return ready > 0 && read(client->fd, &byte, 1) == 1;
}

static void await_answer(const struct client *client)
{
	while (!receive(client, is(client, "read") ? -1 : TICK_MS))
		continue;
}

static void *read_answers(void *context)
{
	struct client *client = context;

	for (;;) {
		long long delay = run_delay_ns();

		if (!receive(client, -1))
			continue;
		client->slept +=
			clock_ns(CLOCK_MONOTONIC) - client->sent_at - (run_delay_ns() - delay);
		sem_post(&client->answered);
	}
	return NULL;
}

static void make_request(struct client *client, bool is_first)
{
	long long before = asleep_ns();

	if (is(client, "fresh")) {
		close(client->fd);
		client->fd = open_connection(client);
	}
	/* The server can take the CPU as the call returns. */
	client->sent_at = clock_ns(CLOCK_MONOTONIC);
	send_byte(client->fd, is(client, "notify") ? 'n' : 'x');
	if (is_first)
		puts("asked");
	if (is(client, "reader")) {
		sem_wait(&client->answered);
	} else if (!is(client, "notify")) {
		await_answer(client);
		client->slept += asleep_ns() - before;
	}
}

static void ask(struct client *client, long requests, int pause_ms)
{
	pthread_t reader;
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pin_to(sched_getcpu());
	client->epoll = epoll_create1(0);
	client->fd = open_connection(client);
	send_byte(client->fd, 'h');
	await_answer(client);
	for (int i = 0; is(client, "crowd") && i < CROWD; i++)
		open_connection(client);
	sem_init(&client->answered, 0, 0);
	if (is(client, "reader"))
		pthread_create(&reader, NULL, read_answers, client);
	puts("connected");
	sigwait(&go, &(int){ 0 });
	for (long i = 0; i < requests; i++) {
		make_request(client, !i);
		if (!i)
			puts("answered");
		if (pause_ms && is(client, "reader"))
			poll(NULL, 0, pause_ms);
		else if (pause_ms)
			receive(client, pause_ms);
	}
	printf("slept %lld\n", client->slept);
}

int main(int argc, char **argv)
{
	bool serves = argc == 5 && strcmp(argv[1], "serve") == 0;

	if (!serves && (argc != 7 || strcmp(argv[1], "ask") != 0))
		errx(2, "see the top of cgask.c");
	setlinebuf(stdout);
	move_process(open_cgroup(argv[2]), 0);
	delay_us = atol(argv[4]);
	prctl(PR_SET_TIMERSLACK, 1);
	if (serves)
		serve(argv[3]);
	ask(&(struct client){ .address = parse_address(argv[3]), .how = argv[4] }, atol(argv[5]),
	    atoi(argv[6]));
	return 0;
}
