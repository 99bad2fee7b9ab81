/* The collector at work: it reads a feed on time, and answers scrapes and queries in between. */
#pragma once

#include "history/recorder.h"
#include "serve/http.h"
#include "serve/query.h"
#include "serve/totals.h"

/* What a reload may change. Its feed came from collector_open(). */
struct service_setup {
	struct totals_setup totals;
	uint64_t interval_ns;
	struct history_limits history;
	struct store_limits store;
};

struct service;

/* Never fails. What setup points to must last until the service is closed or has switched. */
struct service *service_new(const struct service_setup *setup);
void service_close(struct service *service);

/* Opens the query socket. group may be NULL. */
int service_open_socket(struct service *service, const char *path, const char *group,
			struct error *err);

/* Writes the pages that http asks for. It is borrowed. */
void service_answer_scrapes(struct service *service, struct http *http);

/* Starts the recorder's threads, and gives it every interval from now on. It is borrowed. */
int service_start_recording(struct service *service, struct disk_recorder *recorder,
			    struct error *err);

/* Records the interval that is under way, before the collector stops. */
int service_finish(struct service *service, struct error *err);

/* Works until fd is readable. */
int service_run(struct service *service, int fd, struct error *err);

/* Goes on under another setup, with the same feed or a new one. If it fails, the old one stays. */
int service_switch(struct service *service, const struct service_setup *setup, struct error *err);

/* For the metric that tells of it. */
void service_note_reload(struct service *service, bool failed);
