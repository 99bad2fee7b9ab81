#include "tui/subject.h"

#include "base/clock.h"

const struct labels *subject_labels(const struct report_request *request, struct cgroup *cgroup)
{
	/* This is called for every cell, and most need no look at the clock. */
	if (cgroup->labels && cgroup->labels->settled)
		return cgroup->labels;
	return namer_labels(request->feed->namer, cgroup, now_ns());
}

static bool same_group(enum label by, const struct labels *a, const struct labels *b)
{
	return labels_equal(a->value[by], b->value[by]) &&
	       (by != LABEL_POD || !a->value[by] ||
		labels_equal(a->value[LABEL_NAMESPACE], b->value[LABEL_NAMESPACE]));
}

static bool is_chosen(const struct report_request *request, const struct cgroup *cgroup)
{
	return !request->selection || selection_covering(request->selection, cgroup);
}

struct cgroup *subject_owner(const struct report_request *request, struct cgroup *cgroup)
{
	const struct labels *labels = subject_labels(request, cgroup);

	while (labels->value[LABEL_CONTAINER] && cgroup->parent &&
	       is_chosen(request, cgroup->parent)) {
		const struct labels *above = subject_labels(request, cgroup->parent);

		if (!same_group(LABEL_CONTAINER, labels, above) ||
		    !same_group(LABEL_CONTAINER_ID, labels, above))
			break;
		cgroup = cgroup->parent;
	}
	return cgroup;
}

bool subject_covers(const struct report_request *request, struct cgroup *subject,
		    struct cgroup *cgroup)
{
	const struct shape *shape = &request->shape;

	if (!cgroup_is_real(subject) || !cgroup_is_real(cgroup))
		return subject == cgroup;
	if (shape->own)
		return subject_owner(request, cgroup) == subject;
	if (shape->grouped) {
		const struct labels *labels = subject_labels(request, cgroup);

		return is_chosen(request, cgroup) &&
		       same_group(shape->group_by, subject_labels(request, subject), labels);
	}
	while (cgroup->depth > subject->depth)
		cgroup = cgroup->parent;
	return cgroup == subject;
}

bool subject_has_row(const struct report_request *request, struct cgroup *subject,
		     const struct row *row)
{
	if (row->cgroup)
		return row->cgroup == subject;
	return cgroup_is_real(subject) &&
	       same_group(request->shape.group_by, subject_labels(request, subject), &row->labels);
}

struct cgroup *subject_of_row(const struct report_request *request, const struct row *row,
			      const struct tally *tally)
{
	if (row->cgroup)
		return row->cgroup;
	cell_each(cell, tally) {
		struct cgroup *cgroup = cell->key.cgroup;

		if (is_chosen(request, cgroup) && subject_has_row(request, cgroup, row))
			return cgroup;
	}
	return NULL;
}

void subject_paths(const struct report_request *request, struct cgroup *subject,
		   struct strings *paths)
{
	cgroup_each(each, request->feed->tree) {
		if (cgroup_is_real(each) && !each->removed_ns &&
		    subject_covers(request, subject, each) &&
		    !(each->parent && subject_covers(request, subject, each->parent)))
			strings_add(paths, each->path);
	}
}

void tally_regroup(struct tally *into, const struct tally *from,
		   struct cgroup *(*credit)(const void *context, const struct cell *cell),
		   const void *context, const struct cgroup *files_of)
{
	struct tally rest = *from;

	/* With no cells, this brings only the span and the state of the CPUs. */
	rest.cells = NULL;
	tally_merge(into, &rest);
	cell_each(cell, from) {
		struct cgroup *target = credit(context, cell);
		struct count *counts;
		bool files;

		if (!target)
			continue;
		files = cell->key.cgroup == (files_of ? files_of : target);
		counts =
			tally_counts(into, target, from->places.list.at[cell->key.place].first_cpu);
		for (size_t i = 0; i < from->columns->len; i++) {
			if (files || from->columns->at[i].kind != COLUMN_CGROUP_FILE)
				count_add(&counts[i], &cell->counts[i]);
		}
	}
}
