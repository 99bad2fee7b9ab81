/* Which cgroups get rows. */
#include "rows/pending.h"

static void add_cgroup(struct drafting *drafting, struct cgroup *cgroup, int place,
		       const struct total *total, size_t pattern)
{
	struct draft *draft = draft_add(drafting, cgroup, place);

	draft->pattern = pattern;
	if (total) {
		draft->self = total->self;
		draft->total = drafting->request->shape.own ? total->self : total->counts;
	}
}

/* With a count of 0 where it did not run. */
static void add_everywhere(struct drafting *drafting, struct cgroup *cgroup, size_t pattern)
{
	vec_each(place, &drafting->places)
		add_cgroup(drafting, cgroup, *place, rollup_find(&drafting->rollup, cgroup, *place),
			   pattern);
}

/* Adds a row for a cgroup that ran below the root, or below a chosen one, if the shape has room. */
static void consider(struct drafting *drafting, const struct total *total)
{
	const struct report_request *request = drafting->request;
	struct cgroup *cgroup = total->key.cgroup;
	const struct chosen top = { request->feed->tree->root, 0 };
	const struct chosen *above =
		request->selection ? selection_covering(request->selection, cgroup) : &top;
	bool deeper = request->shape.has_depth ? above && cgroup->depth - above->cgroup->depth <=
								  request->shape.depth
					       : !request->selection;

	if (above && deeper && cgroup != above->cgroup && (total->self || !request->shape.own))
		add_cgroup(drafting, cgroup, (int)total->key.place, total, above->pattern);
}

static void add_selected(struct drafting *drafting)
{
	const struct report_request *request = drafting->request;
	size_t count;
	const struct chosen *chosen = selection_chosen(request->selection, &count);

	for (size_t i = 0; i < count; i++) {
		struct cgroup *cgroup = chosen[i].cgroup;

		if (cgroup != request->feed->tree->uncore &&
		    !(request->shape.grouped && cgroup_is_real(cgroup)))
			add_everywhere(drafting, cgroup, chosen[i].pattern);
	}
}

static int by_place_and_path(const void *left, const void *right)
{
	const struct draft *a = left, *b = right;

	if (a->place != b->place)
		return a->place - b->place;
	return strcmp(a->row.name, b->row.name);
}

static const struct count *sum_of(struct drafting *drafting, const struct count *a,
				  const struct count *b)
{
	const struct columns *columns = drafting->rollup.tally->columns;
	struct count *sum;

	if (!a || !b)
		return a ? a : b;
	sum = draft_sums(drafting);
	counts_merge(sum, a, columns);
	counts_merge(sum, b, columns);
	return sum;
}

/* The newest cgroup at each path stands for the others. */
static void merge_paths(struct drafting *drafting)
{
	struct draft *kept = NULL;

	vec_sort(&drafting->drafts, by_place_and_path);
	vec_each(draft, &drafting->drafts) {
		if (!kept || by_place_and_path(kept, draft)) {
			kept = kept ? kept + 1 : draft;
			*kept = *draft;
			continue;
		}
		kept->total = sum_of(drafting, kept->total, draft->total);
		kept->self = sum_of(drafting, kept->self, draft->self);
		if (draft->row.cgroup->serial > kept->row.cgroup->serial)
			kept->row = draft->row;
	}
	drafting->drafts.len = kept ? kept + 1 - drafting->drafts.at : 0;
}

static bool is_all_uncore(const struct columns *columns)
{
	bool uncore = false, other = false;

	vec_each(column, columns) {
		uncore |= column->kind == COLUMN_UNCORE && !column->unsupported;
		other |= column->kind == COLUMN_COUNTER || column->kind == COLUMN_CGROUP_FILE;
	}
	return uncore && !other;
}

void choose_rows(struct drafting *drafting)
{
	const struct report_request *request = drafting->request;
	const struct cgroup_tree *tree = request->feed->tree;
	bool cgroups = !is_all_uncore(&request->plan->columns);

	if (cgroups && request->selection) {
		add_selected(drafting);
	} else if (cgroups) {
		if (!request->shape.grouped)
			add_everywhere(drafting, tree->root, 0);
		add_everywhere(drafting, tree->idle, 0);
		add_everywhere(drafting, tree->lost, 0);
	}
	total_each(total, &drafting->rollup) {
		struct cgroup *cgroup = total->key.cgroup;

		/* No selection hides these: they were asked for, and belong to no cgroup. */
		if (cgroup == tree->uncore)
			add_cgroup(drafting, cgroup, (int)total->key.place, total, SIZE_MAX);
		else if (cgroups && cgroup_is_real(cgroup) && !request->shape.grouped)
			consider(drafting, total);
	}
	if (request->shape.by_path && !request->shape.grouped)
		merge_paths(drafting);
}
