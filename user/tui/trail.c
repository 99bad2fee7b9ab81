#include "tui/trail.h"

#include "tui/subject.h"

static size_t tally_bytes(const struct tally *tally)
{
	size_t columns = tally->columns->len;

	return HASH_COUNT(tally->cells) * (sizeof(struct cell) + columns * sizeof(struct count)) +
	       columns * sizeof(struct column_cpus);
}

static void step_free(struct trail_step *step)
{
	tally_free(step->tally);
	free(step->values);
}

void trail_free(struct trail *trail)
{
	vec_each(step, &trail->steps)
		step_free(step);
	vec_free(&trail->steps);
	if (trail->subject)
		cgroup_release(trail->subject);
	*trail = (struct trail){ 0 };
}

void trail_take(struct trail *trail, struct tally *tally)
{
	vec_push(&trail->steps, (struct trail_step){ .tally = tally });
	trail->bytes += tally_bytes(tally);
	while (trail->steps.len > TRAIL_STEPS ||
	       (trail->steps.len > 1 && trail->bytes > TRAIL_BYTES)) {
		struct trail_step *oldest = trail->steps.at;

		trail->bytes -= tally_bytes(oldest->tally);
		step_free(oldest);
		memmove(oldest, oldest + 1, --trail->steps.len * sizeof(*oldest));
	}
}

struct focus {
	const struct report_request *request;
	struct cgroup *subject;
};

static struct cgroup *to_root(const void *context, const struct cell *cell)
{
	const struct focus *focus = context;

	if (!subject_covers(focus->request, focus->subject, cell->key.cgroup))
		return NULL;
	return focus->request->feed->tree->root;
}

/* Throttling and pressure do not add up, so a group has them only if it is one cgroup's subtree. */
static const struct cgroup *keeper_of_files(const struct focus *focus)
{
	const struct shape *shape = &focus->request->shape;
	struct cgroup *top = focus->subject;

	if (!shape->grouped)
		return top;
	while (top->parent && subject_covers(focus->request, focus->subject, top->parent))
		top = top->parent;
	if (top->parent && (shape->group_by == LABEL_POD || shape->group_by == LABEL_UNIT))
		return top;
	return focus->request->feed->tree->idle;
}

/* With the subject's counts put at the root, the report has one row to work out, not thousands. */
static double *evaluate(const struct tally *tally, const struct focus *focus,
			const struct fields *fields)
{
	struct feed *feed = focus->request->feed;
	struct report_request request = { .plan = focus->request->plan, .feed = feed };
	struct tally *alone = tally_new(tally->columns, PLACE_ALL, feed->topology);
	double *values = xcalloc(fields->len + 1, sizeof(*values));
	struct report report;

	tally_regroup(alone, tally, to_root, focus, keeper_of_files(focus));
	tally_counts(alone, feed->tree->root, cpuset_next(&feed->topology->known, 0));
	report_build(&report, &request, alone);
	vec_each(row, &report.rows) {
		for (size_t i = 0; row->cgroup == feed->tree->root && i < fields->len; i++)
			values[i] = field_value(&fields->at[i], &report, row);
	}
	report_free(&report);
	tally_free(alone);
	return values;
}

void trail_evaluate(struct trail *trail, const struct report_request *request,
		    const struct fields *fields, struct cgroup *subject)
{
	const struct focus focus = { request, subject };
	const struct shape *shape = &request->shape;
	bool same = subject == trail->subject && shape->own == trail->shape.own &&
		    shape->grouped == trail->shape.grouped &&
		    shape->group_by == trail->shape.group_by;

	cgroup_hold(subject);
	if (trail->subject)
		cgroup_release(trail->subject);
	trail->subject = subject;
	trail->shape = *shape;
	vec_each(step, &trail->steps) {
		if (same && step->values)
			continue;
		free(step->values);
		step->values = evaluate(step->tally, &focus, fields);
	}
}
