/*
 * From what people type to events. A name is looked for among the built-in ones, then in sysfs,
 * then in the catalogue, then in libpfm4; each is opened only when the search reaches it.
 */
#pragma once

#include "event/catalog.h"
#include "event/event.h"

enum { EVENT_LIST_MAX = 4096 }; /* events in a list, once its globs are expanded */

struct resolver;

/* paths must outlive the resolver, and the resolver its events. */
int resolver_new(struct resolver **result, const struct host_paths *paths, struct error *err);
void resolver_free(struct resolver *resolver);

const struct pmus *resolver_pmus(const struct resolver *resolver);
const struct cpuid *resolver_cpuid(const struct resolver *resolver);

/* Whether core events get exclude_guest unless they have :G or :H. */
bool resolver_excludes_guests(const struct resolver *resolver);

/* The catalogue of the first core PMU's model. It may be empty, but is never NULL. */
struct catalog *resolver_catalog(struct resolver *resolver);

/*
 * Appends the events of one -e list, in typed order. An unknown name is a usage error that gives
 * the nearest valid one; a valid one that this machine cannot count is marked unsupported.
 */
int resolve_list(struct resolver *resolver, const char *text, struct event_list *list,
		 struct error *err);

/*
 * One event, as a metric names it: "pmu@terms@mods" may stand for "pmu/terms/mods", and escapes are
 * already gone. With `pmu`, a name that several core PMUs have is taken from that one alone.
 * An unknown name gives -ENOENT and a message with no suggestion, which keeps it cheap. Free the
 * event whether or not this succeeds.
 */
int resolve_event(struct resolver *resolver, const char *text, const char *pmu, struct event *event,
		  struct error *err);
