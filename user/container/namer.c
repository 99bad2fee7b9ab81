#include "container/namer.h"

#include <sys/param.h>

#include "base/clock.h"
#include "container/metadata.h"

/* Missing metadata is looked for again after half the time waited so far, within these. */
#define RETRY_FIRST_NS (100 * NS_PER_MS)
#define RETRY_UNTIL_NS (60 * NS_PER_SEC)

#define BIT(label) (1U << (label))
#define CONTAINER_LABELS \
	(BIT(LABEL_CONTAINER) | BIT(LABEL_CONTAINER_ID) | BIT(LABEL_IMAGE) | BIT(LABEL_RUNTIME))
#define POD_LABELS (BIT(LABEL_POD) | BIT(LABEL_POD_UID) | BIT(LABEL_NAMESPACE) | BIT(LABEL_QOS))

enum { SHORT_ID = 12, SHORT_UID = 8 };

struct namer {
	struct metadata *metadata;
	uint64_t revisions;
};

struct namer *namer_new(const struct host_paths *paths)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	namer->metadata = metadata_new(paths->root, paths->runtime_dirs);
	return namer;
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	metadata_free(namer->metadata);
	free(namer);
}

uint64_t namer_revisions(const struct namer *namer)
{
	return namer ? namer->revisions : 0;
}

static void set_own(struct labels *labels, enum label label, const char *text)
{
	labels->own |= BIT(label);
	labels_set(labels, &labels->value[label], text && *text ? text : NULL);
}

static bool is_kind(const struct cgroup *cgroup, const char *kind)
{
	return cgroup->labels && labels_equal(cgroup->labels->value[LABEL_KIND], kind);
}

static struct cgroup *ancestor_of_kind(const struct cgroup *cgroup, const char *kind)
{
	struct cgroup *above = cgroup->parent;

	while (above && !is_kind(above, kind))
		above = above->parent;
	return above;
}

/*
 * A sum over one kind must count nothing twice, so only the outermost keeps the plain word. That is
 * decided once, before any cgroup below relies on it.
 */
static void set_outermost_kind(struct cgroup *cgroup, const char *kind)
{
	char *nested = xasprintf("nested-%s", kind);

	if (!cgroup->labels->value[LABEL_KIND])
		set_own(cgroup->labels, LABEL_KIND, ancestor_of_kind(cgroup, kind) ? nested : kind);
	free(nested);
}

/* A container with pods in it is a Kubernetes node, and the ones that people mean are theirs. */
static void mark_nodes(struct namer *namer, const struct cgroup *pod)
{
	for (struct cgroup *above = pod->parent; above; above = above->parent) {
		if (is_kind(above, "container") || is_kind(above, "nested-container")) {
			set_own(above->labels, LABEL_KIND, "node");
			namer->revisions++;
		}
	}
}

static uid_t rootless_user(const char *path)
{
	const char *at = strstr(path, "/user.slice/user-");

	return at ? (uid_t)strtoul(strchr(at, '-') + 1, NULL, 10) : 0;
}

/* The runtime of a container within a Docker container has its files in there. */
static bool find_inside(const struct namer *namer, const struct cgroup *outer,
			const struct metadata_query *query, struct facts *facts)
{
	struct metadata_query ask = { FROM_DOCKER, outer->labels->value[LABEL_CONTAINER_ID], 0,
				      query->now };
	struct facts about = { 0 };
	bool found = ask.id && metadata_find(namer->metadata, &ask, &about) && about.pid &&
		     metadata_find_inside(namer->metadata, about.pid, query, facts);

	facts_free(&about);
	return found;
}

static bool find_facts(const struct namer *namer, const struct cgroup *cgroup,
		       const struct layout *layout, uint64_t now, struct facts *facts)
{
	const struct layout_rule *rule = layout->rule;
	struct metadata_query query = { rule->sources, *layout->id ? layout->id : layout->name,
					rootless_user(cgroup->path), now };
	const struct cgroup *outer;

	if (!rule->sources)
		return false;
	if (rule->role == LAYOUT_POD)
		query.id = layout->pod_uid;
	if (rule->sources == FROM_CTR)
		query.id = cgroup->path + 1;
	if (metadata_find(namer->metadata, &query, facts))
		return true;
	outer = ancestor_of_kind(cgroup, "container") ?: ancestor_of_kind(cgroup, "node");
	return outer && find_inside(namer, outer, &query, facts);
}

/* Until the name is known, the start of uid stands in. */
static void set_pod(struct labels *labels, const char *uid, const struct facts *facts)
{
	char *stand_in = xstrndup(uid, strlen(uid) == 64 ? SHORT_ID : SHORT_UID);

	set_own(labels, LABEL_POD, facts->value[LABEL_POD] ?: stand_in);
	set_own(labels, LABEL_POD_UID, uid);
	set_own(labels, LABEL_NAMESPACE, facts->value[LABEL_NAMESPACE]);
	free(stand_in);
}

static void set_pod_title(struct labels *labels)
{
	const char *space = labels->value[LABEL_NAMESPACE];
	char *title =
		xasprintf("%s%s%s", space ?: "pod", space ? "/" : " ", labels->value[LABEL_POD]);

	labels_set(labels, &labels->title, title);
	free(title);
}

static void name_pod(struct cgroup *cgroup, const struct layout *layout, const struct facts *facts)
{
	struct labels *labels = cgroup->labels;

	labels->own |= CONTAINER_LABELS | POD_LABELS;
	set_outermost_kind(cgroup, layout->rule->kind);
	set_own(labels, LABEL_RUNTIME, layout->rule->runtime);
	set_pod(labels, *layout->pod_uid ? layout->pod_uid : layout->id, facts);
	set_pod_title(labels);
}

/* Without the kubelet's log directories, a pod has its name only from its containers. */
static void teach_pod(struct namer *namer, const struct cgroup *pod, const struct facts *facts)
{
	struct labels *labels = pod->labels;

	if (labels->value[LABEL_NAMESPACE] || !facts->value[LABEL_POD])
		return;
	set_own(labels, LABEL_POD, facts->value[LABEL_POD]);
	set_own(labels, LABEL_NAMESPACE, facts->value[LABEL_NAMESPACE]);
	set_pod_title(labels);
	namer->revisions += labels->settled;
	labels->retry_ns = 0;
	labels->settled = pod->parent->labels->settled;
}

static void name_workload(struct namer *namer, struct cgroup *cgroup, const struct layout *layout,
			  const struct facts *facts)
{
	const char *uid = *layout->pod_uid ? layout->pod_uid : facts->value[LABEL_POD_UID];
	char *stand_in = *layout->name ? xstrdup(layout->name) : xstrndup(layout->id, SHORT_ID);
	struct labels *labels = cgroup->labels;

	set_outermost_kind(cgroup, layout->rule->kind);
	if (facts->pause)
		set_own(labels, LABEL_KIND, "pause");
	set_own(labels, LABEL_CONTAINER, facts->value[LABEL_CONTAINER] ?: stand_in);
	set_own(labels, LABEL_CONTAINER_ID, layout->id);
	set_own(labels, LABEL_IMAGE, facts->value[LABEL_IMAGE]);
	set_own(labels, LABEL_RUNTIME, layout->rule->runtime ?: facts->value[LABEL_RUNTIME]);
	if (is_kind(cgroup->parent, "pod") || is_kind(cgroup->parent, "nested-pod"))
		teach_pod(namer, cgroup->parent, facts);
	else if (uid || facts->value[LABEL_POD])
		set_pod(labels, uid ?: "", facts);
	else if (facts->value[LABEL_NAMESPACE])
		set_own(labels, LABEL_NAMESPACE, facts->value[LABEL_NAMESPACE]);
	free(stand_in);

	/* With no pod above it in the tree, its own name would say too little. */
	if (labels->own & BIT(LABEL_POD)) {
		char *title = xasprintf("%s/%s", labels->value[LABEL_POD],
					labels->value[LABEL_CONTAINER]);

		labels_set(labels, &labels->title, title);
		free(title);
	} else {
		labels_set(labels, &labels->title, labels->value[LABEL_CONTAINER]);
	}
}

/* The units of a guest are not the host's: they belong to its container. */
static void name_unit(struct cgroup *cgroup)
{
	const struct labels *parent = cgroup->parent->labels;
	bool in_guest = parent->value[LABEL_CONTAINER] || ancestor_of_kind(cgroup, "node");
	const char *type = in_guest ? NULL : layout_unit_type(cgroup->name);
	struct labels *labels = cgroup->labels;

	if (type && strcmp(type, "slice") != 0)
		set_own(labels, LABEL_UNIT, cgroup->name);
	if (!labels->value[LABEL_KIND])
		set_own(labels, LABEL_KIND, type ?: "cgroup");
	if (!labels->title && strstr(cgroup->name, "\\x") && layout_unit_type(cgroup->name))
		labels->title = unit_decode(cgroup->name);
}

/* Returns whether metadata is still missing. */
static bool name_by_layout(struct namer *namer, struct cgroup *cgroup, uint64_t now)
{
	struct facts facts = { 0 };
	struct layout layout;
	bool found;

	if (!layout_match(&layout, cgroup->path))
		return false;
	found = find_facts(namer, cgroup, &layout, now, &facts);
	if (layout.rule->unproven && !found)
		return false;
	if (*layout.pod_uid) {
		mark_nodes(namer, cgroup);
		set_own(cgroup->labels, LABEL_QOS, *layout.qos ? layout.qos : "guaranteed");
	}
	if (layout.rule->role == LAYOUT_POD)
		name_pod(cgroup, &layout, &facts);
	else if (layout.rule->role == LAYOUT_WORKLOAD)
		name_workload(namer, cgroup, &layout, &facts);
	else
		set_own(cgroup->labels, LABEL_KIND, layout.rule->kind);
	facts_free(&facts);
	return layout.rule->sources && !found;
}

static void attempt(struct namer *namer, struct cgroup *cgroup, uint64_t now)
{
	struct labels *labels = cgroup->labels;
	uint64_t waited = now > labels->first_ns ? now - labels->first_ns : 0;
	bool missing = name_by_layout(namer, cgroup, now);

	labels->retry_ns = 0;
	if (missing && !cgroup->removed_ns && waited < RETRY_UNTIL_NS)
		labels->retry_ns = now + MAX(RETRY_FIRST_NS, waited / 2);
}

/* [idle] is of the kind "idle". */
static void name_top(struct cgroup *cgroup)
{
	char *kind = cgroup_is_real(cgroup) ? xstrdup("root")
					    : xstrndup(cgroup->path + 1, strlen(cgroup->path) - 2);

	set_own(cgroup->labels, LABEL_KIND, kind);
	cgroup->labels->settled = true;
	free(kind);
}

const struct labels *namer_labels(struct namer *namer, struct cgroup *cgroup, uint64_t now)
{
	struct labels *labels = cgroup->labels;
	const struct labels *parent;

	if (labels && labels->settled)
		return labels;
	if (!labels)
		labels = cgroup->labels = xcalloc(1, sizeof(*labels));
	if (!namer)
		return labels;
	if (!cgroup->parent) {
		name_top(cgroup);
		return labels;
	}
	parent = namer_labels(namer, cgroup->parent, now);
	if (!labels->value[LABEL_KIND]) {
		labels->first_ns = now;
		attempt(namer, cgroup, now);
		name_unit(cgroup);
	} else if (labels->retry_ns && (now >= labels->retry_ns || cgroup->removed_ns)) {
		attempt(namer, cgroup, now);
	}
	for (int label = 0; label < LABEL_COUNT; label++)
		if (!(labels->own & BIT(label)))
			labels_set(labels, &labels->value[label], parent->value[label]);
	labels->settled = !labels->retry_ns && parent->settled;
	return labels;
}
