#include "container/namer.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "container/lasting_name.h"
#include "container/metadata.h"
#include "container/name_files.h"

/* Missing metadata is looked for again after half the time waited so far, within these. */
#define RETRY_FIRST_NS (100 * NS_PER_MS)
#define RETRY_UNTIL_NS (60 * NS_PER_SEC)

#define BIT(label) (1U << (label))
#define CONTAINER_LABELS \
	(BIT(LABEL_CONTAINER) | BIT(LABEL_CONTAINER_ID) | BIT(LABEL_IMAGE) | BIT(LABEL_RUNTIME))
#define POD_LABELS                                                                     \
	(BIT(LABEL_POD) | BIT(LABEL_POD_UID) | BIT(LABEL_NAMESPACE) | BIT(LABEL_QOS) | \
	 BIT(LABEL_WORKLOAD))

enum { SHORT_ID = 12, SHORT_UID = 8 };

struct namer {
	struct metadata *metadata;
	struct name_files files;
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
	name_files_free(&namer->files);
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

static void inherit(struct cgroup *cgroup)
{
	struct labels *labels = cgroup->labels;

	for (int label = 0; label < LABEL_COUNT; label++)
		if (!(labels->own & BIT(label)))
			labels_set(labels, &labels->value[label],
				   cgroup->parent->labels->value[label]);
}

/* After a change to top. Its descendants follow it in the tree, each after its parent. */
static void hand_down(const struct cgroup *top)
{
	for (struct cgroup *later = top->next; later; later = later->next) {
		const struct cgroup *above = later;

		while (above->depth > top->depth)
			above = above->parent;
		/* One with no kind is waiting for its ancestors to be named, and inherits after
		 * that. */
		if (above == top && later->labels && later->labels->value[LABEL_KIND] &&
		    later->parent->labels)
			inherit(later);
	}
}

/* A sum over one kind must count nothing twice, so inner ones are "nested-". It is set once. */
static void set_outermost_kind(struct cgroup *cgroup, const char *kind)
{
	char *nested = xasprintf("nested-%s", kind);

	if (!cgroup->labels->value[LABEL_KIND])
		set_own(cgroup->labels, LABEL_KIND, ancestor_of_kind(cgroup, kind) ? nested : kind);
	free(nested);
}

/* A container with pods in it is a Kubernetes node, and those of its pods are the containers. */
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
			const struct metadata_query *query, struct runtime_info *info)
{
	struct metadata_query ask = { FROM_DOCKER, outer->labels->value[LABEL_CONTAINER_ID],
				      .now = query->now };
	struct runtime_info about = { 0 };
	bool found = ask.id && metadata_find(namer->metadata, &ask, &about) && about.pid &&
		     metadata_find_inside(namer->metadata, about.pid, query, info);

	info_free(&about);
	return found;
}

static bool is_podman_infra(const struct cgroup *cgroup, const struct runtime_info *info)
{
	const struct labels *pod = cgroup->parent->labels;
	const char *name = info->value[LABEL_CONTAINER];

	if (!is_kind(cgroup->parent, "pod") || !labels_equal(pod->value[LABEL_RUNTIME], "podman") ||
	    !name)
		return false;
	return strstr(info->value[LABEL_IMAGE] ?: "", "/podman-pause:") ||
	       (text_ends_with(name, "-infra") &&
		!strncmp(name, pod->value[LABEL_POD_UID], SHORT_ID));
}

static void take_podman_infra(const struct namer *namer, struct metadata_query query,
			      struct runtime_info *info)
{
	struct runtime_info about = { 0 };

	info->pause = true;
	free(info->value[LABEL_CONTAINER]);
	info->value[LABEL_CONTAINER] = xstrdup("pause");
	query.sources = FROM_PODMAN_INFRA;
	/* In a pod that shares no host name, it is the start of the container's id. */
	if (metadata_find(namer->metadata, &query, &about) &&
	    !text_after(query.id, about.value[LABEL_POD]))
		info_set_once(info, LABEL_POD, about.value[LABEL_POD]);
	info_free(&about);
}

static bool find_info(const struct namer *namer, const struct cgroup *cgroup,
		      const struct path_match *match, uint64_t now, struct runtime_info *info)
{
	const struct path_rule *rule = match->rule;
	struct metadata_query query = { rule->sources, *match->id ? match->id : match->name,
					rootless_user(cgroup->path), now,
					.fresh = cgroup->labels->value[LABEL_KIND] != NULL };
	const struct cgroup *outer;

	if (!rule->sources)
		return false;
	if (rule->role == PATH_IS_POD)
		query.id = match->pod_uid;
	if (rule->sources == FROM_CTR)
		query.id = cgroup->path + 1;
	if (metadata_find(namer->metadata, &query, info)) {
		if (is_podman_infra(cgroup, info))
			take_podman_infra(namer, query, info);
		return true;
	}
	outer = ancestor_of_kind(cgroup, "container") ?: ancestor_of_kind(cgroup, "node");
	return outer && find_inside(namer, outer, &query, info);
}

/* Only Kubernetes has a class of service. A static pod, whose UID is a hash, has no suffix. */
static void set_workload_label(struct labels *labels, const char *pod)
{
	bool is_static = !strchr(labels->value[LABEL_POD_UID] ?: "", '-');
	char *workload = NULL;

	if (pod && labels->value[LABEL_QOS])
		workload = is_static ? xstrdup(pod) : workload_of_pod(pod);
	set_own(labels, LABEL_WORKLOAD, workload);
	free(workload);
}

/* Until the name is known, the start of uid is shown. */
static void set_pod(struct labels *labels, const char *uid, const struct runtime_info *info)
{
	char *fallback = xstrndup(uid, strlen(uid) == 64 ? SHORT_ID : SHORT_UID);

	set_own(labels, LABEL_POD, info->value[LABEL_POD] ?: fallback);
	set_own(labels, LABEL_POD_UID, uid);
	set_own(labels, LABEL_NAMESPACE, info->value[LABEL_NAMESPACE]);
	set_workload_label(labels, info->value[LABEL_POD]);
	free(fallback);
}

static void set_pod_title(struct labels *labels)
{
	const char *space = labels->value[LABEL_NAMESPACE];
	char *title =
		xasprintf("%s%s%s", space ?: "pod", space ? "/" : " ", labels->value[LABEL_POD]);

	labels_set(labels, &labels->title, title);
	free(title);
}

static void name_pod(struct cgroup *cgroup, const struct path_match *match,
		     const struct runtime_info *info)
{
	struct labels *labels = cgroup->labels;

	labels->own |= CONTAINER_LABELS | POD_LABELS;
	set_outermost_kind(cgroup, match->rule->kind);
	set_own(labels, LABEL_RUNTIME, match->rule->runtime);
	set_pod(labels, *match->pod_uid ? match->pod_uid : match->id, info);
	set_pod_title(labels);
}

/* Without the kubelet's log directories, a pod has its name only from its containers. */
static void name_pod_from_container(struct namer *namer, const struct cgroup *pod,
				    const struct runtime_info *info)
{
	struct labels *labels = pod->labels;

	if (labels->value[LABEL_NAMESPACE] || !info->value[LABEL_POD])
		return;
	set_own(labels, LABEL_POD, info->value[LABEL_POD]);
	set_own(labels, LABEL_NAMESPACE, info->value[LABEL_NAMESPACE]);
	set_workload_label(labels, info->value[LABEL_POD]);
	set_pod_title(labels);
	if (labels->settled) {
		hand_down(pod);
		namer->revisions++;
	}
	labels->retry_ns = 0;
	labels->settled = pod->parent->labels->settled;
}

static void name_workload(struct namer *namer, struct cgroup *cgroup,
			  const struct path_match *match, const struct runtime_info *info)
{
	const char *uid = *match->pod_uid ? match->pod_uid : info->value[LABEL_POD_UID];
	char *fallback = *match->name ? xstrdup(match->name) : xstrndup(match->id, SHORT_ID);
	struct labels *labels = cgroup->labels;

	/* It may have been taken for a pause container while its file was missing. */
	if (is_kind(cgroup, "pause") && !info->pause)
		set_own(labels, LABEL_KIND, NULL);
	set_outermost_kind(cgroup, match->rule->kind);
	if (info->pause)
		set_own(labels, LABEL_KIND, "pause");
	set_own(labels, LABEL_CONTAINER, info->value[LABEL_CONTAINER] ?: fallback);
	set_own(labels, LABEL_CONTAINER_ID, match->id);
	set_own(labels, LABEL_IMAGE, info->value[LABEL_IMAGE]);
	set_own(labels, LABEL_RUNTIME, match->rule->runtime ?: info->value[LABEL_RUNTIME]);
	if (is_kind(cgroup->parent, "pod") || is_kind(cgroup->parent, "nested-pod"))
		name_pod_from_container(namer, cgroup->parent, info);
	else if (uid || info->value[LABEL_POD])
		set_pod(labels, uid ?: "", info);
	else if (info->value[LABEL_NAMESPACE])
		set_own(labels, LABEL_NAMESPACE, info->value[LABEL_NAMESPACE]);
	free(fallback);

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
	const char *type = in_guest ? NULL : systemd_unit_type(cgroup->name);
	struct labels *labels = cgroup->labels;

	if (type && strcmp(type, "slice") != 0)
		set_own(labels, LABEL_UNIT, cgroup->name);
	if (!labels->value[LABEL_KIND])
		set_own(labels, LABEL_KIND, type ?: "cgroup");
	if (!labels->title && strstr(cgroup->name, "\\x") && systemd_unit_type(cgroup->name))
		labels->title = unit_decode(cgroup->name);
}

/*
 * A kubelet links to the log of every container but the pause container, which is the first of its
 * pod and outlives the others. CRI-O's pods usually have none.
 */
static bool looks_like_pause(const struct namer *namer, const struct cgroup *cgroup,
			     const struct path_rule *rule)
{
	const struct cgroup *pod = cgroup->parent;

	if (!(rule->sources & FROM_CONTAINER_LOGS) || labels_equal(rule->runtime, "cri-o") ||
	    !is_kind(pod, "pod") || !pod->labels->value[LABEL_QOS] ||
	    !metadata_has_container_logs(namer->metadata))
		return false;
	for (const struct cgroup *other = pod->next; other; other = other->next)
		if (other->parent == pod && other->id < cgroup->id &&
		    (!other->removed_ns || cgroup->removed_ns))
			return false;
	return true;
}

/* ctr puts a container at /NAMESPACE/NAME. */
static bool is_of_ctr(const struct path_rule *rule)
{
	return *rule->pattern == '/' && labels_equal(rule->runtime, "containerd");
}

static void add_what_its_place_says(const struct namer *namer, const struct cgroup *cgroup,
				    const struct path_rule *rule, bool found,
				    struct runtime_info *info)
{
	if (is_of_ctr(rule))
		info_set_once(info, LABEL_NAMESPACE, cgroup->parent->name);
	if (!found && looks_like_pause(namer, cgroup, rule)) {
		info->pause = true;
		info_set_once(info, LABEL_CONTAINER, "pause");
	}
}

static void name_plain(struct cgroup *cgroup, const struct path_match *match)
{
	set_own(cgroup->labels, LABEL_KIND, match->rule->kind);
	if (is_kind(cgroup, "user") && !cgroup->parent->labels->value[LABEL_CONTAINER])
		set_own(cgroup->labels, LABEL_USER, match->name);
}

/* Returns whether metadata is still missing. */
static bool name_by_path(struct namer *namer, struct cgroup *cgroup, uint64_t now)
{
	struct runtime_info info = { 0 };
	struct path_match match;
	bool found;

	if (!path_rules_match(&match, cgroup->path))
		return false;
	found = find_info(namer, cgroup, &match, now, &info);
	if (match.rule->needs_metadata && !found)
		return false;
	add_what_its_place_says(namer, cgroup, match.rule, found, &info);
	if (info.origin.path)
		name_files_add(&namer->files, cgroup->id, &info.origin);
	if (*match.pod_uid) {
		mark_nodes(namer, cgroup);
		set_own(cgroup->labels, LABEL_QOS, *match.qos ? match.qos : "guaranteed");
	}
	if (match.rule->role == PATH_IS_POD)
		name_pod(cgroup, &match, &info);
	else if (match.rule->role == PATH_IS_WORKLOAD)
		name_workload(namer, cgroup, &match, &info);
	else
		name_plain(cgroup, &match);
	info_free(&info);
	return match.rule->sources && !found;
}

static void try_naming(struct namer *namer, struct cgroup *cgroup, uint64_t now)
{
	struct labels *labels = cgroup->labels;
	uint64_t waited = now > labels->first_ns ? now - labels->first_ns : 0;
	bool missing = name_by_path(namer, cgroup, now);

	labels->retry_ns = 0;
	if (missing && !cgroup->removed_ns && waited < RETRY_UNTIL_NS)
		labels->retry_ns = now + MAX(RETRY_FIRST_NS, waited / 2);
}

/* [idle] is of the kind "idle". */
static void name_parentless(struct cgroup *cgroup)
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
		name_parentless(cgroup);
		return labels;
	}
	parent = namer_labels(namer, cgroup->parent, now);
	if (!labels->value[LABEL_KIND]) {
		labels->first_ns = now;
		try_naming(namer, cgroup, now);
		name_unit(cgroup);
	} else if (labels->retry_ns && (now >= labels->retry_ns || cgroup->removed_ns)) {
		try_naming(namer, cgroup, now);
	}
	inherit(cgroup);
	labels->settled = !labels->retry_ns && parent->settled;
	return labels;
}

static bool reread_name(void *context, struct cgroup *cgroup, uint64_t now)
{
	struct namer *namer = context;
	struct runtime_info info = { 0 };
	struct path_match match;
	bool renamed =
		path_rules_match(&match, cgroup->path) &&
		find_info(namer, cgroup, &match, now, &info) &&
		!labels_equal(info.value[LABEL_CONTAINER], cgroup->labels->value[LABEL_CONTAINER]);

	if (renamed) {
		name_workload(namer, cgroup, &match, &info);
		hand_down(cgroup);
		namer->revisions++;
	}
	info_free(&info);
	return renamed;
}

void namer_follow_renames(struct namer *namer, const struct cgroup_tree *tree, uint64_t now)
{
	if (namer)
		name_files_poll(&namer->files, namer->metadata, tree, now, reread_name, namer);
}
