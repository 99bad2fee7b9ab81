/* Follows the replies that a service waited for, to where the time went. */
#pragma once

#include "findings/rules.h"

/* A client that usually waits for replies for this share of the time has little room to wait more.
 */
#define MOSTLY_WAITING 0.4

/* Pointers are borrowed. */
struct inquiry {
	struct step_reader *reader;
	struct usuals *usuals;
	bool is_chosen; /* the user named the subjects */
};

struct scene scene_of(const struct inquiry *inquiry, struct step *step, struct service *service);

/* A server that the subject needs, directly or through others. */
struct dependency {
	struct service *service;
	size_t client;	 /* the index of the one that waits for it; the subject is at 0 */
	bool stands_out; /* its sums over the hour say that something may have happened */
};

struct dependencies {
	struct dependency *at;
	size_t len, cap;
};

/* Fills an empty list with the subject, and the servers that it needed in this step or usually. */
void trail_dependencies(const struct inquiry *inquiry, struct step *step, struct service *subject,
			struct dependencies *dependencies);

/* Replaces the list with the leads of a step that matter to the subject, in its lost time. */
void trail_follow(const struct inquiry *inquiry, struct step *step,
		  const struct dependencies *dependencies, struct leads *leads);
