#include "serve/listen.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"

/* Without a bound, the kernel would buffer megabytes for each client that does not read. */
enum { SEND_BUFFER = 256 << 10, BACKLOG = 128 };

/* An IPv6 socket takes IPv4 too, but a kernel may have no IPv6. */
static const char *every_address(void)
{
	int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return "0.0.0.0";
	close(fd);
	return "::";
}

static const char *plain_host(char *host)
{
	if (!*host)
		return every_address();
	if (strcasecmp(host, "localhost") == 0)
		return "127.0.0.1";
	if (host[0] != '[' || !text_ends_with(host, "]"))
		return strchr(host, ':') ? "" : host;
	host[strlen(host) - 1] = '\0';
	return host + 1;
}

static bool resolve(struct listen_address *address, const char *host, const char *port)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	uint64_t number;

	if (parse_u64(port, &number) || number > UINT16_MAX ||
	    getaddrinfo(host, port, &hints, &found))
		return false;
	*address = (struct listen_address){ .len = found->ai_addrlen };
	memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return true;
}

int listen_parse(struct listen_address *address, const char *text, struct error *err)
{
	char *copy = xstrdup(text), *start = text_trim(copy), *colon = strrchr(start, ':');
	bool valid;

	if (colon)
		*colon = '\0';
	valid = colon ? resolve(address, plain_host(start), colon + 1)
		      : resolve(address, "127.0.0.1", start);
	free(copy);
	if (valid)
		return 0;
	return error_usage(err,
			   "--listen takes a numeric address and a port, such as " DEFAULT_LISTEN
			   " or [::]:9579, not '%s'",
			   text);
}

static int explain(const struct listen_address *address, struct error *err)
{
	int code = errno;
	char *text = listen_format(address);

	error_set(err, -code, "cannot listen on %s: %s; choose another address with --listen", text,
		  strerror(code));
	free(text);
	return -code;
}

int listen_open(struct listen_address *address, struct error *err)
{
	struct sockaddr *name = (struct sockaddr *)&address->socket;
	int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int ret;

	if (fd < 0)
		return explain(address, err);
	if (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ SEND_BUFFER }, sizeof(int)) &&
	    (name->sa_family != AF_INET6 ||
	     !setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int))) &&
	    !bind(fd, name, address->len) && !listen(fd, BACKLOG) &&
	    !getsockname(fd, name, &address->len))
		return fd;
	ret = explain(address, err);
	close(fd);
	return ret;
}

char *listen_format(const struct listen_address *address)
{
	char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";

	getnameinfo((const struct sockaddr *)&address->socket, address->len, host, sizeof(host),
		    port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	return xasprintf(address->socket.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
