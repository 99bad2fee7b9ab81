#include "top/sparklines.h"

static size_t tally_bytes(const struct tally *tally)
{
	size_t columns = tally->columns->len, bytes = columns * sizeof(struct column_cpus);

	cell_each(cell, tally)
		bytes += sizeof(*cell) + tally->width * sizeof(struct count) +
			 cell->waits.causes.cap * sizeof(struct cause) +
			 cell->waits.buckets.cap * sizeof(struct wait_bucket);
	return bytes;
}

static void step_free(struct sparkline_step *step)
{
	tally_free(step->tally);
	free(step->values);
}

void sparklines_free(struct sparklines *sparklines)
{
	vec_each(step, &sparklines->steps)
		step_free(step);
	vec_free(&sparklines->steps);
	if (sparklines->anchor)
		cgroup_release(sparklines->anchor);
	*sparklines = (struct sparklines){ 0 };
}

void sparklines_take(struct sparklines *sparklines, struct tally *tally)
{
	vec_push(&sparklines->steps, (struct sparkline_step){ .tally = tally });
	sparklines->bytes += tally_bytes(tally);
	while (sparklines->steps.len > SPARKLINE_STEPS ||
	       (sparklines->steps.len > 1 && sparklines->bytes > SPARKLINE_BYTES)) {
		struct sparkline_step *oldest = sparklines->steps.at;

		sparklines->bytes -= tally_bytes(oldest->tally);
		step_free(oldest);
		memmove(oldest, oldest + 1, --sparklines->steps.len * sizeof(*oldest));
	}
}

static double *evaluate(struct tally *tally, const struct report_request *request,
			const struct fields *fields)
{
	double *values = xcalloc(fields->len + 1, sizeof(*values));
	struct report report;

	report_build(&report, request, tally);
	for (size_t i = 0; report.rows.len && i < fields->len; i++)
		values[i] = field_value(&fields->at[i], &report, report.rows.at);
	report_free(&report);
	return values;
}

void sparklines_evaluate(struct sparklines *sparklines, const struct report_request *request,
			 const struct fields *fields, struct cgroup *anchor)
{
	struct report_request one_row = *request;
	const struct shape *shape = &request->shape;
	bool same = anchor == sparklines->anchor && shape->own == sparklines->shape.own &&
		    shape->grouped == sparklines->shape.grouped &&
		    shape->group_by == sparklines->shape.group_by;

	one_row.only = cgroup_hold(anchor);
	one_row.lazy = false;
	if (sparklines->anchor)
		cgroup_release(sparklines->anchor);
	sparklines->anchor = anchor;
	sparklines->shape = *shape;
	vec_each(step, &sparklines->steps) {
		if (same && step->values)
			continue;
		free(step->values);
		step->values = evaluate(step->tally, &one_row, fields);
	}
}
