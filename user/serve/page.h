/* The body of a reply to /metrics, shared by every client that asks for it while it is fresh. */
#pragma once

#include <stdbool.h>

#include "serve/prometheus.h"

/* Not for use by two threads at once. */
struct page {
	struct prometheus_text gzip;
	size_t plain_len;
	uint64_t made_ns;
	unsigned int holds;
};

/* What is given to this writer is compressed as it comes, so the whole text is never in memory. */
struct prometheus_writer page_start(void);

/* Takes over a writer from page_start(). The page starts with one hold. */
struct page *page_finish(struct prometheus_writer *writer, uint64_t now);
struct page *page_hold(struct page *page);

/* Frees the page with its last hold. Accepts NULL. */
void page_release(struct page *page);

/* Gives a client that takes no gzip the plain text, a piece at a time. It holds the page. */
struct page_reader;
struct page_reader *page_reader_new(struct page *page);
void page_reader_free(struct page_reader *reader);

/* Returns how many bytes it wrote, which is 0 at the end. */
size_t page_read(struct page_reader *reader, char *out, size_t room);

/* Whether the value of an Accept-Encoding header, which may be NULL, allows gzip. */
bool page_accepts_gzip(const char *accept_encoding);
