/* --group-by. Each cgroup's own counts go to one group, so nothing is counted twice. */
#include "rows/pending.h"

#define UNLABELLED "(none)"

struct group {
	char *key;
	size_t draft;
	struct count *counts;
	const struct cgroup *top; /* the one cgroup that holds all members, or NULL */
	UT_hash_handle hh;
};

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static const char *keep(struct report *report, const char *text)
{
	strings_add(&report->owned, text);
	return report->owned.at[report->owned.len - 1];
}

/* Two namespaces may each have a pod of one name. The caller frees the result. */
static char *title_of(const struct labels *labels, enum label label)
{
	const char *value = labels->value[label], *space = labels->value[LABEL_NAMESPACE];

	if (value && space && label == LABEL_POD)
		return xasprintf("%s/%s", space, value);
	return xstrdup(value ? value : UNLABELLED);
}

static struct group *new_group(struct drafting *drafting, const struct labels *labels, int place)
{
	enum label by = drafting->request->shape.group_by;
	struct report *report = drafting->report;
	struct group *group = xcalloc(1, sizeof(*group));
	struct draft *draft = draft_add(drafting, NULL, place);
	char *title = title_of(labels, by);

	group->draft = drafting->drafts.len - 1;
	group->counts = draft_sums(drafting);
	draft->total = draft->self = group->counts;
	draft->row.name = keep(report, labels->value[by] ? labels->value[by] : UNLABELLED);
	draft->row.labels.title = (char *)keep(report, title);
	for (int label = 0; label < LABEL_COUNT; label++)
		if (labels->value[label])
			draft->row.labels.value[label] = (char *)keep(report, labels->value[label]);
	free(title);
	return group;
}

/* The highest of cgroup and its ancestors that have its value of the label. */
static const struct cgroup *top_of(struct cgroup *cgroup, enum label by)
{
	const char *value = namer_labels(NULL, cgroup, 0)->value[by];

	while (cgroup->parent && same_text(namer_labels(NULL, cgroup->parent, 0)->value[by], value))
		cgroup = cgroup->parent;
	return value ? cgroup : NULL;
}

/* Throttling and pressure do not add up: a group has them only if it is one cgroup's subtree. */
static void add_member(struct drafting *drafting, struct group *group, const struct cell *cell,
		       const struct labels *labels)
{
	const struct columns *columns = drafting->rollup.tally->columns;
	struct labels *common = &drafting->drafts.at[group->draft].row.labels;

	if (group->top != top_of(cell->key.cgroup, drafting->request->shape.group_by))
		group->top = NULL;
	for (int label = 0; label < LABEL_COUNT; label++)
		if (!same_text(common->value[label], labels->value[label]))
			common->value[label] = NULL;
	for (size_t i = 0; i < columns->len; i++) {
		if (columns->at[i].kind != COLUMN_CGROUP_FILE || cell->key.cgroup == group->top)
			count_add(&group->counts[i], &cell->counts[i]);
		else if (!group->top)
			group->counts[i] = (struct count){ 0 };
	}
}

static void group_free(struct group *group)
{
	free(group->key);
	free(group);
}

static void place_cell(struct drafting *drafting, struct group **groups, const struct cell *cell)
{
	const struct report_request *request = drafting->request;
	const struct labels *labels = namer_labels(request->feed->namer, cell->key.cgroup,
						   drafting->rollup.tally->end_ns);
	enum label by = request->shape.group_by;
	char *title = title_of(labels, by);
	char *key = xasprintf("%d %d %s", (int)cell->key.place, !labels->value[by], title);
	struct group *group;

	HASH_FIND_STR(*groups, key, group);
	if (!group) {
		group = new_group(drafting, labels, (int)cell->key.place);
		group->key = xstrdup(key);
		group->top = top_of(cell->key.cgroup, by);
		HASH_ADD_STR(*groups, key, group);
	}
	add_member(drafting, group, cell, labels);
	free(key);
	free(title);
}

void choose_groups(struct drafting *drafting)
{
	const struct selection *selection = drafting->request->selection;
	struct group *groups = NULL;

	cell_each(cell, drafting->rollup.tally)
		if (cgroup_is_real(cell->key.cgroup) &&
		    (!selection || selection_covering(selection, cell->key.cgroup)))
			place_cell(drafting, &groups, cell);
	hash_release(groups, group_free);
}
