#include "serve/http.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "serve/scrapers.h"

#define PAGE_FRESH_NS (250 * NS_PER_MS)
#define PAGE_WAIT_NS (5 * NS_PER_SEC)
#define WARN_EVERY_NS (600 * NS_PER_SEC)

enum {
	REQUEST_BYTES = 16 << 10,
	PLAIN_PIECE_BYTES = 64 << 10,
	BACKLOG_BYTES =
		8 << 20, /* of older pages' text, kept for clients that are slow to read them */
};

struct client {
	int fd;
	struct page *page; /* held while it is being sent */
	bool cut;
};

/* Whom a page is for. */
struct audience {
	size_t slot; /* among the scrapers */
	uint64_t id;
};

struct http {
	struct MHD_Daemon *daemon;
	int listener; /* each daemon has a copy */
	struct tls tls;
	int wanted;			      /* an eventfd */
	_Atomic(struct access *) next_access; /* until the server's thread takes it */
	_Atomic uint64_t healthy_until_ns;

	/* Over the next four, and never held for longer than it takes to swap. */
	pthread_mutex_t lock;
	struct audience asker, supplied_for;
	struct page *supplied;
	bool stopping;
	pthread_cond_t changed;

	/* The server's thread alone uses these. */
	struct access *access;
	uint64_t warned_ns;
	struct scrapers scrapers;
	VEC(struct client *) clients; /* longest waiting first */

	/* The collecting thread alone uses these. */
	struct audience writing_for;
	struct {
		uint64_t id;
		struct baselines baselines;
	} remembered[1 + SCRAPERS_MAX];
};

/* libmicrohttpd then finds the connection dead, and cleans up as it does for any other. */
static void cut_off(struct client *client)
{
	shutdown(client->fd, SHUT_RDWR);
	client->cut = true;
}

static void unlist(struct http *http, const struct client *client)
{
	size_t kept = 0;

	vec_each(each, &http->clients)
		if (*each != client)
			http->clients.at[kept++] = *each;
	http->clients.len = kept;
}

/*
 * Keeps the newest clients, as far as their number and the pages that they hold allow. A limit that
 * refused newcomers instead would let a few stuck clients lock Prometheus out.
 */
static void enforce_limits(struct http *http)
{
	const struct page *previous = NULL;
	size_t clients = 0, backlog = 0;

	for (size_t i = http->clients.len; i-- > 0;) {
		struct client *client = http->clients.at[i];

		if (client->cut)
			continue;
		if (client->page && client->page != previous &&
		    !scrapers_hold(&http->scrapers, client->page)) {
			/* However large a page is, one older than the newest may finish. */
			if (backlog >= BACKLOG_BYTES) {
				cut_off(client);
				continue;
			}
			backlog += client->page->plain_len;
			previous = client->page;
		}
		if (++clients > HTTP_MAX_CLIENTS)
			cut_off(client);
	}
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
			  enum MHD_ConnectionNotificationCode code)
{
	struct http *http = context;
	struct client *client = *slot;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		unlist(http, client);
		page_release(client->page);
		free(client);
		return;
	}
	*slot = client = xcalloc(1, sizeof(*client));
	client->fd =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	vec_push(&http->clients, client);
	enforce_limits(http);
}

static struct client *client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

static void on_finished(void *context __attribute__((unused)), struct MHD_Connection *connection,
			void **request __attribute__((unused)),
			enum MHD_RequestTerminationCode code __attribute__((unused)))
{
	struct client *client = client_of(connection);

	page_release(client->page);
	client->page = NULL;
}

/* Asks the collecting thread. Returns NULL if it does not answer in time. */
static struct page *await_page(struct http *http, const struct scraper *scraper)
{
	struct timespec deadline = timespec_of(now_ns() + PAGE_WAIT_NS);
	struct page *page = NULL;
	int ret = 0;

	pthread_mutex_lock(&http->lock);
	http->asker = (struct audience){ scraper - http->scrapers.at, scraper->id };
	while (!page && !http->stopping && ret == 0) {
		/* It came too late for an earlier client. */
		page_release(http->supplied);
		http->supplied = NULL;
		eventfd_write(http->wanted, 1);
		while (!http->supplied && !http->stopping && ret == 0)
			ret = pthread_cond_clockwait(&http->changed, &http->lock, CLOCK_MONOTONIC,
						     &deadline);
		if (http->supplied_for.id == scraper->id) {
			page = http->supplied;
			http->supplied = NULL;
		}
	}
	pthread_mutex_unlock(&http->lock);
	return page;
}

static struct MHD_Response *with_type(struct MHD_Response *response, const char *type)
{
	if (!response)
		out_of_memory();
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	return response;
}

static struct MHD_Response *gzip_response_new(const struct page *page)
{
	return with_type(MHD_create_response_from_buffer(page->gzip.len, page->gzip.at,
							 MHD_RESPMEM_PERSISTENT),
			 PROMETHEUS_CONTENT_TYPE);
}

/* A response that is used once is read in order. */
static ssize_t read_plain(void *reader, uint64_t position __attribute__((unused)), char *out,
			  size_t room)
{
	return (ssize_t)page_read(reader, out, room) ?: MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_plain(void *reader)
{
	page_reader_free(reader);
}

static struct MHD_Response *plain_response_new(struct page *page)
{
	return with_type(MHD_create_response_from_callback(page->plain_len, PLAIN_PIECE_BYTES,
							   read_plain, page_reader_new(page),
							   free_plain),
			 PROMETHEUS_CONTENT_TYPE);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned int status,
				     struct MHD_Response *response)
{
	enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned int status,
				 const char *text)
{
	char *line = xasprintf("%s\n", text);
	struct MHD_Response *response = with_type(
		MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_FREE),
		"text/plain");

	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
					"Bearer realm=\"cgperf\"");
	return send_response(connection, status, response);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Borrowed; NULL if the collecting thread does not answer. */
static struct page *page_for(struct http *http, struct MHD_Connection *connection,
			     const struct peer *peer)
{
	const struct scraper_marks marks = {
		peer->address,
		.timeout = header(connection, SCRAPER_HEADER),
		.agent = header(connection, MHD_HTTP_HEADER_USER_AGENT),
		.name = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "scraper"),
	};
	struct scraper *scraper = scrapers_find(&http->scrapers, &marks, now_ns());

	if (!scraper->page || now_ns() - scraper->page->made_ns > PAGE_FRESH_NS) {
		page_release(scraper->page);
		scraper->page = await_page(http, scraper);
	}
	return scraper->page;
}

static enum MHD_Result send_metrics(struct http *http, struct MHD_Connection *connection,
				    struct page *page)
{
	bool gzip = page_accepts_gzip(header(connection, MHD_HTTP_HEADER_ACCEPT_ENCODING));
	struct MHD_Response *response;

	if (!page)
		return send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "not collecting");
	client_of(connection)->page = page_hold(page);
	enforce_limits(http);
	response = gzip ? gzip_response_new(page) : plain_response_new(page);
	MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
	if (gzip)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
	return send_response(connection, MHD_HTTP_OK, response);
}

/* Prometheus shows only the status, so the log has the cure too. */
static enum MHD_Result refuse(struct http *http, struct MHD_Connection *connection,
			      unsigned int status, const char *why)
{
	if (!http->warned_ns || now_ns() - http->warned_ns >= WARN_EVERY_NS) {
		http->warned_ns = now_ns();
		log_warn("refused a scrape: %s", why);
	}
	return send_text(connection, status, why);
}

static enum MHD_Result answer_scrape(struct http *http, struct MHD_Connection *connection)
{
	struct access *next = atomic_exchange(&http->next_access, NULL);
	struct access_request request = {
		.host = header(connection, MHD_HTTP_HEADER_HOST),
		.authorization = header(connection, MHD_HTTP_HEADER_AUTHORIZATION),
	};
	struct error err = { 0 };
	int ret;

	if (next) {
		access_free(http->access);
		http->access = next;
		http->warned_ns = 0;
	}
	if (peer_of(client_of(connection)->fd, &request.peer))
		return MHD_NO;
	ret = access_check(http->access, &request, &err);
	if (ret)
		return refuse(http, connection,
			      ret == -ENOKEY ? MHD_HTTP_UNAUTHORIZED : MHD_HTTP_FORBIDDEN,
			      err.text);
	return send_metrics(http, connection, page_for(http, connection, &request.peer));
}

static bool is_route(const char *url, const char *route)
{
	size_t len = strlen(route);

	return strncmp(url, route, len) == 0 && (!url[len] || strcmp(url + len, "/") == 0);
}

static enum MHD_Result route(struct http *http, struct MHD_Connection *connection, const char *url)
{
	if (is_route(url, "/metrics"))
		return answer_scrape(http, connection);
	if (is_route(url, "/healthz") && now_ns() < http->healthy_until_ns)
		return send_text(connection, MHD_HTTP_OK, "ok");
	if (is_route(url, "/healthz"))
		return send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "not collecting");
	return send_text(connection, is_route(url, "") ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
			 "cgperf serves /metrics and /healthz");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version __attribute__((unused)),
				  const char *upload __attribute__((unused)), size_t *upload_len,
				  void **request)
{
	struct client *client = client_of(connection);
	struct http *http = context;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
	/* To answer the first call, which only announces the headers, would end the connection. */
	if (!*request) {
		*request = client;
		return MHD_YES;
	}
	if (*upload_len)
		return MHD_NO;
	unlist(http, client);
	vec_push(&http->clients, client);
	return route(http, connection, url);
}

/* A daemon that fails to start has closed its listener or not, by how far it got. */
static void close_if_copy(int fd, int original)
{
	struct stat a, b;

	if (!fstat(fd, &a) && !fstat(original, &b) && a.st_ino == b.st_ino && a.st_dev == b.st_dev)
		close(fd);
}

static int start_daemon(struct http *http, struct error *err)
{
	struct tls_options tls = tls_options(&http->tls);
	int listener = fcntl(http->listener, F_DUPFD_CLOEXEC, 0), ret;

	http->stopping = false;
	if (listener >= 0)
		http->daemon = MHD_start_daemon(
			MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | tls.flags, 0, NULL, NULL,
			on_request, http, MHD_OPTION_LISTEN_SOCKET, listener,
			MHD_OPTION_CONNECTION_LIMIT, 2U * HTTP_MAX_CLIENTS,
			MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)HTTP_IDLE_SECONDS,
			MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
			MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
			MHD_OPTION_NOTIFY_COMPLETED, on_finished, NULL, MHD_OPTION_ARRAY, tls.items,
			MHD_OPTION_END);
	if (http->daemon)
		return 0;
	ret = error_errno(err, "cannot start the HTTP server");
	close_if_copy(listener, http->listener);
	return ret;
}

static void stop_daemon(struct http *http)
{
	pthread_mutex_lock(&http->lock);
	http->stopping = true;
	pthread_cond_signal(&http->changed);
	pthread_mutex_unlock(&http->lock);
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	http->daemon = NULL;
}

void http_credentials_free(struct http_credentials *credentials)
{
	access_free(credentials->access);
	credentials->access = NULL;
	tls_free(&credentials->tls);
}

int http_switch(struct http *http, struct http_credentials *credentials, struct error *err)
{
	/* libmicrohttpd takes a certificate only as it starts. Callers wait at the listener. */
	if (!tls_equal(&http->tls, &credentials->tls)) {
		struct tls old = http->tls;

		stop_daemon(http);
		http->tls = credentials->tls;
		credentials->tls = old;
	}
	credentials->access = atomic_exchange(&http->next_access, credentials->access);
	http_credentials_free(credentials);
	return http->daemon ? 0 : start_daemon(http, err);
}

bool http_has_tls(const struct http *http)
{
	return http->tls.key;
}

int http_start(int listener, struct http_credentials *credentials, struct http **out,
	       struct error *err)
{
	struct http *http = xcalloc(1, sizeof(*http));
	int ret;

	pthread_mutex_init(&http->lock, NULL);
	pthread_cond_init(&http->changed, NULL);
	http->listener = listener;
	http->wanted = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	ret = http->wanted < 0 ? error_errno(err, "cannot start the HTTP server")
			       : http_switch(http, credentials, err);
	http_credentials_free(credentials);
	if (ret)
		http_stop(http);
	else
		*out = http;
	return ret;
}

void http_stop(struct http *http)
{
	if (!http)
		return;
	stop_daemon(http);
	close(http->listener);
	tls_free(&http->tls);
	access_free(http->next_access);
	access_free(http->access);
	if (http->wanted >= 0)
		close(http->wanted);
	page_release(http->supplied);
	scrapers_free(&http->scrapers);
	for (size_t i = 0; i < ARRAY_SIZE(http->remembered); i++)
		baselines_free(&http->remembered[i].baselines);
	vec_free(&http->clients);
	pthread_cond_destroy(&http->changed);
	pthread_mutex_destroy(&http->lock);
	free(http);
}

int http_fd(const struct http *http)
{
	return http->wanted;
}

struct prometheus_writer http_start_page(struct http *http)
{
	struct prometheus_writer writer = page_start();
	typeof(http->remembered[0]) *remembered;

	pthread_mutex_lock(&http->lock);
	http->writing_for = http->asker;
	pthread_mutex_unlock(&http->lock);
	remembered = &http->remembered[http->writing_for.slot];
	if (remembered->id != http->writing_for.id)
		baselines_free(&remembered->baselines);
	remembered->id = http->writing_for.id;
	writer.baselines = remembered->id ? &remembered->baselines : NULL;
	writer.wall_ms = clock_ns(CLOCK_REALTIME) / NS_PER_MS;
	return writer;
}

void http_supply(struct http *http, struct page *page)
{
	struct page *unclaimed;
	eventfd_t requests;

	pthread_mutex_lock(&http->lock);
	eventfd_read(http->wanted, &requests);
	unclaimed = http->supplied;
	http->supplied = page;
	http->supplied_for = http->writing_for;
	pthread_cond_signal(&http->changed);
	pthread_mutex_unlock(&http->lock);
	page_release(unclaimed);
}

void http_healthy_until(struct http *http, uint64_t ns)
{
	http->healthy_until_ns = ns;
}
