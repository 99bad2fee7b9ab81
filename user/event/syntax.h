/* perf's event syntax, taken apart. Nothing here knows which names exist. */
#pragma once

#include "base/vec.h"

enum { EVENT_TEXT_MAX = 1024 }; /* bytes in one event */

enum modifier {
	MOD_USER = 1 << 0,
	MOD_KERNEL = 1 << 1,
	MOD_HYPERVISOR = 1 << 2,
	MOD_GUEST = 1 << 3,
	MOD_HOST = 1 << 4,
	MOD_NOT_IDLE = 1 << 5,
	MOD_PINNED = 1 << 6,
	MOD_EXCLUSIVE = 1 << 7,
	MOD_WEAK = 1 << 8,
	MOD_RETIRE_LATENCY = 1 << 9,
};

struct modifiers {
	unsigned int flags;
	int precise; /* how many times p was given */
};

struct term {
	char *key;
	char *value; /* NULL if there is no "=" */
};

struct terms {
	struct term *at;
	size_t len, cap;
};

/* "HEAD", "HEAD:MODIFIERS" or "HEAD/TERMS/MODIFIERS". */
struct event_syntax {
	char *text;  /* all of it, less stray spaces */
	char *head;  /* an event or a PMU */
	char *label; /* from name=, which is not left among the terms; or NULL */
	struct terms terms;
	bool has_terms, has_modifiers;
	struct modifiers modifiers;
};

struct group_syntax {
	VEC(struct event_syntax) events;
	bool braced;
	struct modifiers modifiers;
};

struct list_syntax {
	struct group_syntax *at;
	size_t len, cap;
};

/* Each fills a zeroed result, which is to be freed whether or not it succeeds. */
int list_syntax_parse(struct list_syntax *list, const char *text, struct error *err);
int event_syntax_parse(struct event_syntax *event, const char *text, struct error *err);
int terms_parse(struct terms *terms, const char *text, struct error *err);

void list_syntax_free(struct list_syntax *list);
void event_syntax_free(struct event_syntax *event);
void terms_free(struct terms *terms);

/* Refuses text as the modifiers of `what`, and lists the valid ones. */
int modifiers_refuse(const char *text, const char *what, struct error *err);

/*
 * The name to show for an event whose head turned out to be `head`, in a group with these
 * modifiers. Those that change the count become part of it. The caller frees it.
 */
char *event_syntax_name(const struct event_syntax *event, const char *head,
			const struct modifiers *group);
