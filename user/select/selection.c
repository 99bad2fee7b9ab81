#include "select/selection.h"

#include "base/clock.h"
#include "base/log.h"
#include "select/advice.h"

#define NO_PATTERN SIZE_MAX

/* Looking for a near name walks the whole tree, so only the first few get one. */
enum { SUGGESTIONS_MAX = 10 };

/* A path that was typed. A list of thousands then costs one look-up per cgroup. */
struct exact {
	char *path;
	VEC(size_t) patterns;
	UT_hash_handle hh;
};

struct member {
	const struct cgroup *cgroup;
	size_t index; /* in chosen */
	UT_hash_handle hh;
};

struct selection {
	struct cgroup_tree *tree;
	struct namer *namer;
	VEC(struct pattern) patterns; /* paths first, then label by label */
	size_t first_label;
	struct exact *exacts;
	VEC(size_t) wild;

	uint64_t serial;    /* of the newest cgroup that was looked at */
	uint64_t revisions; /* the namer's, when they were last looked at */
	uint64_t since_ns;
	VEC(struct cgroup *) unnamed; /* held; their labels may still change */
	VEC(struct chosen) chosen;    /* held */
	struct member *members;
	bool ever_chose;
};

bool selection_request_empty(const struct selection_request *request)
{
	for (int label = 0; label < LABEL_COUNT; label++)
		if (request->labels[label].len)
			return false;
	return !request->paths.len && !request->perf_lists.len && !request->names.len;
}

void selection_request_free(struct selection_request *request)
{
	strings_free(&request->paths);
	strings_free(&request->perf_lists);
	strings_free(&request->names);
	for (int label = 0; label < LABEL_COUNT; label++)
		strings_free(&request->labels[label]);
}

static void add_exact(struct selection *selection, char *path, size_t pattern)
{
	struct exact *exact;

	HASH_FIND_STR(selection->exacts, path, exact);
	if (exact) {
		free(path);
	} else {
		exact = xcalloc(1, sizeof(*exact));
		exact->path = path;
		HASH_ADD_STR(selection->exacts, path, exact);
	}
	vec_push(&exact->patterns, pattern);
}

static int add_path(struct selection *selection, enum pattern_kind kind, const char *typed,
		    const char *mount, struct error *err)
{
	size_t index = selection->patterns.len;
	struct pattern *pattern = vec_add(&selection->patterns);
	int ret = pattern_init(pattern, kind, 0, typed, mount, err);

	if (ret)
		return ret;
	add_exact(selection, xstrdup(pattern->path), index);
	/* A name may really end in a space. */
	if (strcmp(typed, pattern->typed) != 0)
		add_exact(selection, pattern_clean_path(typed, mount), index);
	if (pattern->wild)
		vec_push(&selection->wild, index);
	return 0;
}

static int add_one(struct selection *selection, enum label label, const char *typed,
		   const char *mount, struct error *err)
{
	if (label == LABEL_COUNT)
		return add_path(selection, PATTERN_PATH, typed, mount, err);
	return pattern_init(vec_add(&selection->patterns), PATTERN_LABEL, label, typed, NULL, err);
}

/*
 * A name, or with LABEL_COUNT a path. People type "a,b" for two, as perf's -G has it, but a name
 * may also have a comma in it. So the whole is a pattern, and each item is one too.
 */
static int add_with_items(struct selection *selection, enum label label, const char *typed,
			  const char *mount, struct error *err)
{
	size_t whole = selection->patterns.len;
	char *copy = xstrdup(typed), *rest = strchr(copy, ',') ? copy : NULL;
	int ret = add_one(selection, label, typed, mount, err);

	while (rest && !ret) {
		const char *item = text_trim(strsep(&rest, ","));

		if (!*item)
			continue;
		ret = add_one(selection, label, item, mount, err);
		selection->patterns.at[selection->patterns.len - 1].item =
			++selection->patterns.at[whole].items;
	}
	free(copy);
	return ret;
}

/* An item of "a,b" does not apply once something has turned out to be called "a,b". */
static bool applies(const struct pattern *pattern)
{
	return !pattern->item || !(pattern - pattern->item)->matched;
}

/* The length up to the next comma, other than that of a repeat such as {1,3}. */
static size_t item_length(const char *list)
{
	size_t len = 0;

	while (len += strcspn(list + len, ",{"), list[len] == '{') {
		size_t repeat = 1 + strspn(list + len + 1, "0123456789,");

		len += list[len + repeat] == '}' ? repeat : 1;
	}
	return len;
}

static int add_perf_list(struct selection *selection, const char *list, const char *mount,
			 struct error *err)
{
	size_t before = selection->patterns.len;
	int ret = 0;

	while (*list && !ret) {
		size_t len = item_length(list);
		char *item = xstrndup(list, len), *name = text_trim(item);

		if (*name)
			ret = add_path(selection, PATTERN_PERF, name, mount, err);
		free(item);
		list += len + (list[len] == ',');
	}
	if (!ret && selection->patterns.len == before)
		return error_usage(err,
				   "--for-each-cgroup needs a name or a pattern; the root is /");
	return ret;
}

int selection_new(const struct selection_request *request, const char *mount,
		  struct cgroup_tree *tree, struct namer *namer, struct selection **out,
		  struct error *err)
{
	struct selection *selection = xcalloc(1, sizeof(*selection));
	int ret = 0;

	selection->tree = tree;
	selection->namer = namer;
	vec_each(path, &request->paths)
		ret = ret ?: add_with_items(selection, LABEL_COUNT, *path, mount, err);
	vec_each(list, &request->perf_lists)
		ret = ret ?: add_perf_list(selection, *list, mount, err);
	selection->first_label = selection->patterns.len;
	vec_each(typed, &request->names)
		ret = ret ?: add_with_items(selection, LABEL_CONTAINER, *typed, NULL, err);
	for (size_t i = selection->first_label; i < selection->patterns.len; i++)
		selection->patterns.at[i].or_unit = true;
	for (int label = 0; label < LABEL_COUNT; label++)
		vec_each(typed, &request->labels[label])
			ret = ret ?: add_with_items(selection, label, *typed, NULL, err);
	if (ret)
		selection_free(selection);
	*out = ret ? NULL : selection;
	return ret;
}

static void exact_free(struct exact *exact)
{
	vec_free(&exact->patterns);
	free(exact->path);
	free(exact);
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	vec_each(pattern, &selection->patterns)
		pattern_free(pattern);
	vec_each(cgroup, &selection->unnamed)
		cgroup_release(*cgroup);
	vec_each(chosen, &selection->chosen)
		cgroup_release(chosen->cgroup);
	hash_release(selection->exacts, exact_free);
	hash_release(selection->members, free);
	vec_free(&selection->patterns);
	vec_free(&selection->wild);
	vec_free(&selection->unnamed);
	vec_free(&selection->chosen);
	free(selection);
}

static bool has_labels(const struct selection *selection)
{
	return selection->first_label < selection->patterns.len;
}

static struct member *find_member(const struct selection *selection, const struct cgroup *cgroup)
{
	struct member *member;

	HASH_FIND_PTR(selection->members, &cgroup, member);
	return member;
}

static void choose(struct selection *selection, struct cgroup *cgroup, size_t pattern)
{
	struct member *member = xcalloc(1, sizeof(*member));

	selection->ever_chose = true;
	member->cgroup = cgroup;
	member->index = selection->chosen.len;
	HASH_ADD_PTR(selection->members, cgroup, member);
	vec_push(&selection->chosen, (struct chosen){ cgroup_hold(cgroup), pattern });
}

/* Leaves a NULL in chosen, for compact_chosen(). */
static void deselect(struct selection *selection, struct member *member)
{
	struct chosen *chosen = &selection->chosen.at[member->index];

	cgroup_release(chosen->cgroup);
	chosen->cgroup = NULL;
	HASH_DEL(selection->members, member);
	free(member);
}

static void compact_chosen(struct selection *selection)
{
	size_t kept = 0;

	if (HASH_COUNT(selection->members) == selection->chosen.len)
		return;
	/* The table keeps the order in which its members were added. */
	for (struct member *member = selection->members; member; member = member->hh.next) {
		selection->chosen.at[kept] = selection->chosen.at[member->index];
		member->index = kept++;
	}
	selection->chosen.len = kept;
}

/* The first pattern that is this very path. From now on none of them is read as a glob. */
static size_t match_exact(struct selection *selection, const struct cgroup *cgroup)
{
	size_t first = NO_PATTERN;
	struct exact *exact;

	HASH_FIND_STR(selection->exacts, cgroup->path, exact);
	for (size_t i = 0; exact && i < exact->patterns.len; i++) {
		struct pattern *pattern = &selection->patterns.at[exact->patterns.at[i]];

		pattern->matched = true;
		pattern->wild = false;
		if (first == NO_PATTERN && applies(pattern))
			first = exact->patterns.at[i];
	}
	return first;
}

static size_t match_paths(struct selection *selection, const struct cgroup *cgroup)
{
	size_t first = match_exact(selection, cgroup);

	vec_each(index, &selection->wild) {
		struct pattern *pattern = &selection->patterns.at[*index];

		if (pattern->wild && applies(pattern) && pattern_matches_path(pattern, cgroup)) {
			pattern->matched = true;
			first = *index < first ? *index : first;
		}
	}
	return first;
}

static size_t match_labels(struct selection *selection, const struct labels *labels)
{
	unsigned int wanted = 0, found = 0;
	size_t first = NO_PATTERN;

	for (size_t i = selection->first_label; i < selection->patterns.len; i++) {
		struct pattern *pattern = &selection->patterns.at[i];

		wanted |= 1U << pattern->label;
		if (applies(pattern) && pattern_matches_labels(pattern, labels)) {
			pattern->matched = true;
			found |= 1U << pattern->label;
			first = i < first ? i : first;
		}
	}
	return found == wanted ? first : NO_PATTERN;
}

bool selection_may_choose(const struct selection *selection, const char *name,
			  const struct labels *labels)
{
	unsigned int wanted = 0, found = 0;

	vec_each(pattern, &selection->patterns) {
		if (pattern->path) {
			if (pattern_may_match_name(pattern, name))
				return true;
			continue;
		}
		wanted |= 1U << pattern->label;
		if (!pattern_matches_labels(pattern, labels))
			continue;
		if (!pattern->matched)
			return true;
		found |= 1U << pattern->label;
	}
	return found && found == wanted;
}

/* Whether a chosen ancestor is the very container, pod or unit that cgroup would be chosen for. */
static bool is_inner_part(const struct selection *selection, const struct cgroup *cgroup)
{
	for (const struct cgroup *above = cgroup->parent; above; above = above->parent) {
		bool same = above->labels && cgroup->labels && find_member(selection, above);

		for (size_t i = selection->first_label; same && i < selection->patterns.len; i++) {
			enum label label = selection->patterns.at[i].label;

			same = labels_equal(above->labels->value[label],
					    cgroup->labels->value[label]);
		}
		if (same)
			return true;
	}
	return false;
}

/* Returns whether this made it chosen. */
static bool select_by_labels(struct selection *selection, struct cgroup *cgroup, uint64_t now)
{
	const struct labels *labels = namer_labels(selection->namer, cgroup, now);
	struct member *member = find_member(selection, cgroup);
	size_t pattern = match_labels(selection, labels);
	bool matches = pattern != NO_PATTERN && !is_inner_part(selection, cgroup);

	if (!labels->settled)
		vec_push(&selection->unnamed, cgroup_hold(cgroup));
	if (matches && !member)
		choose(selection, cgroup, pattern);
	else if (!matches && member &&
		 selection->chosen.at[member->index].pattern >= selection->first_label)
		deselect(selection, member);
	return matches && !member;
}

static void recheck_unnamed(struct selection *selection, uint64_t since_ns, uint64_t now)
{
	typeof(selection->unnamed) unnamed = selection->unnamed;
	bool gained = false;

	selection->unnamed = (typeof(unnamed)){ 0 };
	vec_each(each, &unnamed) {
		if (!(*each)->removed_ns || (*each)->removed_ns >= since_ns)
			gained |= select_by_labels(selection, *each, now);
		cgroup_release(*each);
	}
	vec_free(&unnamed);
	if (!gained)
		return;
	/* A pod that was named late takes the place of its containers. */
	vec_each(chosen, &selection->chosen)
		if (chosen->cgroup && chosen->pattern >= selection->first_label &&
		    is_inner_part(selection, chosen->cgroup))
			deselect(selection, find_member(selection, chosen->cgroup));
}

static void select_if_matching(struct selection *selection, struct cgroup *cgroup, uint64_t now)
{
	size_t pattern = match_paths(selection, cgroup);

	if (pattern != NO_PATTERN)
		choose(selection, cgroup, pattern);
	else if (has_labels(selection) && cgroup_is_real(cgroup))
		select_by_labels(selection, cgroup, now);
}

/* When a view steps back through history, cgroups that were deselected are selected again. */
static void recheck_removed(struct selection *selection, uint64_t since_ns, uint64_t now)
{
	/* From the end, where the parents are. */
	for (size_t i = selection->tree->removed.len; i--;) {
		struct cgroup *cgroup = selection->tree->removed.at[i];
		struct member *member = cgroup->holds ? find_member(selection, cgroup) : NULL;

		if (member && cgroup->removed_ns < since_ns)
			deselect(selection, member);
		else if (!member && cgroup->removed_ns >= since_ns &&
			 cgroup->removed_ns < selection->since_ns)
			select_if_matching(selection, cgroup, now);
	}
	selection->since_ns = since_ns;
}

/* A container that takes a wanted name is chosen. One that gives it up stays chosen. */
static void recheck_renamed(struct selection *selection, uint64_t now)
{
	uint64_t revisions = namer_revisions(selection->namer);

	if (!has_labels(selection) || selection->revisions == revisions)
		return;
	selection->revisions = revisions;
	cgroup_each(cgroup, selection->tree)
		if (cgroup->serial <= selection->serial && !cgroup->removed_ns && cgroup->labels &&
		    cgroup->labels->settled && !selection_covering(selection, cgroup))
			select_if_matching(selection, cgroup, now);
}

static bool is_unmatched(const struct pattern *pattern)
{
	return !pattern->matched && !pattern->items && applies(pattern);
}

static const char *subject_of(const struct pattern *pattern)
{
	if (pattern->path)
		return "cgroup";
	return pattern->or_unit ? "container or unit" : label_name(pattern->label);
}

/* A name may turn up later, but one under the wrong option should not cost a whole run. */
static void warn_of_wrong_options(struct selection *selection)
{
	size_t tried = 0;

	for (size_t i = selection->first_label; i < selection->patterns.len; i++) {
		struct pattern *pattern = &selection->patterns.at[i];
		char *advice =
			is_unmatched(pattern) && tried++ < SUGGESTIONS_MAX
				? advice_of_option(pattern, selection->tree, selection->namer)
				: NULL;

		pattern->warned = advice;
		if (advice)
			log_warn("no %s matches '%s' so far; %s", subject_of(pattern),
				 pattern->typed, advice);
		free(advice);
	}
}

void selection_update(struct selection *selection, uint64_t since_ns)
{
	struct cgroup *fresh = cgroup_tree_since(selection->tree, selection->serial);
	uint64_t now = now_ns();

	/* A later cgroup may turn a glob or a list into an exact path, or name its pod. */
	for (struct cgroup *cgroup = fresh; cgroup; cgroup = cgroup->next) {
		match_exact(selection, cgroup);
		if (has_labels(selection))
			namer_labels(selection->namer, cgroup, now);
	}
	recheck_unnamed(selection, since_ns, now);
	recheck_renamed(selection, now);
	for (struct cgroup *cgroup = fresh; cgroup; cgroup = cgroup->next)
		select_if_matching(selection, cgroup, now);
	if (!selection->serial)
		warn_of_wrong_options(selection);
	selection->serial = selection->tree->serial;
	recheck_removed(selection, since_ns, now);
	compact_chosen(selection);
}

void selection_catch_up(struct selection *selection)
{
	selection_update(selection, selection->since_ns);
}

const struct chosen *selection_chosen(const struct selection *selection, size_t *count)
{
	*count = selection->chosen.len;
	return selection->chosen.at;
}

const struct chosen *selection_covering(const struct selection *selection,
					const struct cgroup *cgroup)
{
	for (; cgroup; cgroup = cgroup->parent) {
		const struct member *member = find_member(selection, cgroup);

		if (member)
			return &selection->chosen.at[member->index];
	}
	return NULL;
}

size_t selection_warn_unmatched(const struct selection *selection)
{
	size_t unmatched = 0;

	vec_each(pattern, &selection->patterns) {
		char *advice;

		unmatched += is_unmatched(pattern);
		if (!is_unmatched(pattern) || pattern->warned)
			continue;
		advice = unmatched <= SUGGESTIONS_MAX
				 ? advice_for(pattern, selection->tree, selection->namer)
				 : NULL;
		log_warn("no %s matches '%s'%s%s", subject_of(pattern), pattern->typed,
			 advice ? "; " : "", advice ?: "");
		free(advice);
	}
	if (!unmatched && !selection->ever_chose && selection->patterns.len) {
		log_warn("each name matches something, but no cgroup matches them all at once");
		unmatched++;
	}
	return unmatched;
}
