/*
 * What is usual for a family of services. It is the lower quartile of samples that are spread over
 * history, so incidents do not spoil it unless they take up three quarters of that.
 */
#pragma once

#include "findings/burden.h"
#include "findings/steps.h"

/* Rates are for each nanosecond, at the usual load, and by class as in struct burden. */
struct usual_server {
	struct service *family; /* NULL for the unknown one */
	double rates[WAIT_CLASSES];
};

struct usual {
	bool is_known;
	bool is_steady; /* it nearly always has work, as a server does and a job does not */
	double work, switches;
	double working_set; /* in bytes; 0 if it is not known */
	double rates[TROUBLE_COUNT][WAIT_CLASSES];
	struct usual_server *servers;
	size_t servers_len;
};

/* Start with the reader, which is NULL without history, and the window that is asked about. */
struct usuals {
	struct step_reader *reader;
	struct window window;

	/* Private. */
	struct step_list samples[2]; /* over a day, and for a young service near the window's end */
	bool has_samples[2];
	struct arena owned;
};

/* Reads the samples of many services at once, which is cheaper than one by one. */
void usuals_prepare(struct usuals *usuals, const struct service_list *services);
const struct usual *usual_of(struct usuals *usuals, struct service *service);
void usuals_free(struct usuals *usuals);

/* What is usual, at the load that an account shows. */
struct norm {
	const struct usual *usual; /* NULL if there is nothing to compare with */
	double load, elapsed_ns;
};

struct norm norm_of(const struct usual *usual, const struct account *account,
		    const struct service *service, double elapsed_ns);

/* These give the time that would be usual, or is assumed to be without history. */
struct burden norm_of_trouble(const struct norm *norm, enum trouble trouble);
struct burden norm_of_replies(const struct norm *norm, const struct service *server);

/* The CPU time that would be usual for an account's wake-ups. There must be a usual. */
double norm_of_work(const struct norm *norm, const struct account *account);
