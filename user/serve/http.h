/*
 * The HTTP server. It has a thread of its own, which talks to clients and compresses. All that the
 * collecting thread does for it is to write a page when asked, at most four times a second for
 * each scraper, and as often for all other clients together.
 */
#pragma once

#include "base/error.h"
#include "serve/access.h"
#include "serve/page.h"
#include "serve/tls.h"

enum {
	HTTP_MAX_CLIENTS = 32, /* one more displaces the one that has waited longest */
	HTTP_IDLE_SECONDS = 30,
};

struct http;

/* What a reload may change. It owns both. */
struct http_credentials {
	struct access *access;
	struct tls tls;
};

void http_credentials_free(struct http_credentials *credentials);

/* Takes over listener and empties credentials, even if it fails. Call these from one thread. */
int http_start(int listener, struct http_credentials *credentials, struct http **out,
	       struct error *err);
void http_stop(struct http *http);

/*
 * Empties credentials. They apply from the next request, also on open connections. Another
 * certificate ends all connections, and if this then fails, nothing is served any more.
 */
int http_switch(struct http *http, struct http_credentials *credentials, struct error *err);

bool http_has_tls(const struct http *http);

/* Readable while a client waits for http_supply(). */
int http_fd(const struct http *http);

/* A writer for the page that the client waits for. */
struct prometheus_writer http_start_page(struct http *http);

/* Takes over page, which is what /metrics says now. */
void http_supply(struct http *http, struct page *page);

/* /healthz succeeds until this monotonic time. */
void http_healthy_until(struct http *http, uint64_t ns);
