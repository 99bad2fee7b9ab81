/* One thing that the user typed to choose cgroups, and what it matches. */
#pragma once

#include "base/regex.h"
#include "base/text.h"
#include "cgroup/tree.h"

enum pattern_kind { PATTERN_PATH, PATTERN_PERF, PATTERN_LABEL };

struct pattern {
	enum pattern_kind kind;
	enum label label;    /* for PATTERN_LABEL */
	char *typed;	     /* less surrounding white space */
	char *path;	     /* as the tree would spell it; NULL for a label */
	struct regex *regex; /* only if perf would take it for one */
	bool with_slash;     /* regex starts with a slash, so paths keep theirs for it */
	bool wild;	     /* it may match other paths than its own */
	bool or_unit;	     /* a container's name that may be a systemd unit's too */
	bool matched, warned;
	size_t items; /* "a,b" is followed by this many patterns, one for each of its items */
	size_t item;  /* of such a list, counted from 1; or 0 */
};

/* mount is the prefix that a path may carry, or NULL. Free the pattern in every case. */
int pattern_init(struct pattern *pattern, enum pattern_kind kind, enum label label,
		 const char *typed, const char *mount, struct error *err);
void pattern_free(struct pattern *pattern);

/* With one leading slash, no other needless ones, and no mount prefix. The caller frees it. */
char *pattern_clean_path(const char *typed, const char *mount);

/* Whether a path that ends in this name could match. The root and the like have NULL. */
bool pattern_may_match_name(const struct pattern *pattern, const char *name);

/* For a wildcard pattern. */
bool pattern_matches_path(const struct pattern *pattern, const struct cgroup *cgroup);
bool pattern_matches_labels(const struct pattern *pattern, const struct labels *labels);
