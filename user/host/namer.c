#include "host/namer.h"

#include "host/layout.h"

struct namer {
	uint64_t revisions;
};

struct namer *namer_new(const struct host_paths *paths __attribute__((unused)))
{
	return xcalloc(1, sizeof(struct namer));
}

void namer_free(struct namer *namer)
{
	free(namer);
}

uint64_t namer_revisions(const struct namer *namer)
{
	return namer ? namer->revisions : 0;
}

const struct labels *namer_labels(struct namer *namer, struct cgroup *cgroup, uint64_t now)
{
	struct labels *labels = cgroup->labels;
	const char *type = layout_unit_type(cgroup->name);
	struct layout layout;

	if (labels)
		return labels;
	labels = cgroup->labels = xcalloc(1, sizeof(*labels));
	labels->settled = true;
	if (!namer || !cgroup->parent)
		return labels;
	for (int i = LABEL_UNIT; i < LABEL_COUNT; i++)
		labels_set(labels, &labels->value[i], namer_labels(namer, cgroup->parent, now)->value[i]);
	labels_set(labels, &labels->value[LABEL_KIND], type ?: "cgroup");
	if (type && strcmp(type, "slice") != 0)
		labels_set(labels, &labels->value[LABEL_UNIT], cgroup->name);
	if (layout_match(&layout, cgroup->path) && layout.rule->role == LAYOUT_WORKLOAD &&
	    !layout.rule->unproven) {
		layout.id[12] = '\0';
		labels_set(labels, &labels->value[LABEL_KIND], layout.rule->kind);
		labels_set(labels, &labels->value[LABEL_CONTAINER], *layout.name ? layout.name : layout.id);
	}
	return labels;
}
