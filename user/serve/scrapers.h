/* The clients that store a series over time. Each gets a page of its own; see serve/baselines.h.
 */
#pragma once

#include "serve/page.h"
#include "serve/peer.h"

enum { SCRAPERS_MAX = 8 };

/* Prometheus sends it, as do the agents that stand in for it. */
#define SCRAPER_HEADER "X-Prometheus-Scrape-Timeout-Seconds"

struct scraper {
	uint64_t id; /* 0 while the slot is free */
	uint64_t asked_ns;
	struct page *page; /* its latest; held, or NULL */
};

/* The first stands for all other clients, and keeps the id 0. A zeroed one is empty. */
struct scrapers {
	struct scraper at[1 + SCRAPERS_MAX];
};

/* What tells two scrapers apart. The texts are NULL if they were not sent. */
struct scraper_marks {
	struct in6_addr address;
	const char *timeout, *agent, *name;
};

/* Returns the first for a client that is no scraper, or for which there is no room. */
struct scraper *scrapers_find(struct scrapers *scrapers, const struct scraper_marks *marks,
			      uint64_t now);
void scrapers_free(struct scrapers *scrapers);

/* Whether the page is the latest of any of them. */
bool scrapers_hold(const struct scrapers *scrapers, const struct page *page);
