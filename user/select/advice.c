#include "select/advice.h"

#include "base/clock.h"

static bool is_searched(const struct pattern *pattern, enum label label)
{
	return !pattern->path &&
	       (label == pattern->label || (label == LABEL_UNIT && pattern->or_unit));
}

/* A cgroup whose path ends in what was typed. People often leave out the way to it. */
static const char *whole_path(const struct pattern *pattern, struct cgroup_tree *tree)
{
	char *tail =
		pattern->path ? xstrdup(pattern->path) : pattern_clean_path(pattern->typed, NULL);
	const char *path = NULL;

	cgroup_each(cgroup, tree)
		if (!path && text_ends_with(cgroup->path, tail))
			path = cgroup->path;
	free(tail);
	return path;
}

char *advice_of_option(const struct pattern *pattern, struct cgroup_tree *tree, struct namer *namer)
{
	static const enum label options[] = { LABEL_CONTAINER, LABEL_UNIT, LABEL_POD,
					      LABEL_NAMESPACE, LABEL_IMAGE };
	uint64_t now = now_ns();

	/* A glob such as * fits something under every option. */
	if (strpbrk(pattern->typed, "*?["))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		const struct pattern other = { PATTERN_LABEL, options[i], .typed = pattern->typed };

		if (is_searched(pattern, other.label))
			continue;
		cgroup_each(cgroup, tree)
			if (pattern_matches_labels(&other, namer_labels(namer, cgroup, now)))
				return xasprintf("try --%s %s", label_name(other.label),
						 other.typed);
	}
	return NULL;
}

static void offer_labels(struct nearest *nearest, const struct pattern *pattern,
			 const struct labels *labels, struct strings *shortened)
{
	const char *unit = labels->value[LABEL_UNIT];

	if (labels->value[pattern->label])
		nearest_offer(nearest, labels->value[pattern->label]);
	if (!unit || !is_searched(pattern, LABEL_UNIT))
		return;
	nearest_offer(nearest, unit);
	if (text_ends_with(unit, ".service"))
		nearest_offer(nearest,
			      vec_push(shortened, xstrndup(unit, strrchr(unit, '.') - unit)));
}

static char *near_name(const struct pattern *pattern, struct cgroup_tree *tree)
{
	struct nearest nearest = { .typed = pattern->path ?: pattern->typed };
	struct strings shortened = { 0 };
	char *advice = NULL;

	cgroup_each(cgroup, tree) {
		if (pattern->path && cgroup->parent)
			nearest_offer(&nearest, cgroup->path);
		else if (!pattern->path && cgroup->labels)
			offer_labels(&nearest, pattern, cgroup->labels, &shortened);
	}
	if (nearest_is_near(&nearest))
		advice = xasprintf("the nearest is '%s'", nearest.best);
	strings_free(&shortened);
	return advice;
}

char *advice_for(const struct pattern *pattern, struct cgroup_tree *tree, struct namer *namer)
{
	const char *path = whole_path(pattern, tree);
	char *option;

	if (path && pattern->path)
		return xasprintf("the nearest is '%s'", path);
	option = advice_of_option(pattern, tree, namer);
	if (option)
		return option;
	return path ? xasprintf("try -G %s", path) : near_name(pattern, tree);
}
