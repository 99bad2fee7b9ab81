/*
 * From aggregates to the figures of a row: events, then metrics computed from the same aggregates.
 */
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "rows/pending.h"

void headings_fill(struct report *report, const struct plan *plan)
{
	struct heading *next = xcalloc(plan->columns.len + plan->metrics.len, sizeof(*next));

	report->headings = next;
	vec_each(column, &plan->columns)
		if (column->listed)
			*next++ = (struct heading){ .name = column->name,
						    .unit = column->unit,
						    .integral = column->scale == 1,
						    .clock = column->role == ROLE_CLOCK,
						    .unsupported = column->unsupported };
	report->events = next - report->headings;
	vec_each(metric, &plan->metrics)
		*next++ = (struct heading){ .name = metric->metric->name,
					    .unit = metric->metric->unit,
					    .implied = metric->implied,
					    .rate = metric->rate,
					    .unsupported = metric->unsupported };
	report->metrics = plan->metrics.len;
}

int headings_find(const struct report *report, const char *name)
{
	for (size_t i = 0; i < report->events + report->metrics; i++)
		if (strcasecmp(report->headings[i].name, name) == 0)
			return (int)i;
	return -1;
}

static struct figure column_figure(const struct drafting *drafting, const struct draft *draft,
				   size_t index)
{
	const struct column *column = &drafting->request->plan->columns.at[index];
	bool uncore = draft->row.cgroup == drafting->request->feed->tree->uncore;
	struct aggregate total =
		rollup_aggregate(&drafting->rollup, draft->total, draft->place, index, uncore);
	uint64_t self = draft->self ? draft->self[index].value : 0, runs = drafting->report->runs;
	struct figure figure = { aggregate_status(&total), .value = NAN, .self_value = NAN };

	if (!status_has_value(figure.status))
		return figure;
	if (column->kind == COLUMN_DURATION)
		self = total.count.value;
	figure.value = (double)total.count.value * column->scale / (double)runs;
	figure.self_value = (double)self * column->scale / (double)runs;
	figure.doubt = (double)total.count.doubt * column->scale / (double)runs;
	figure.count = (total.count.value + runs / 2) / runs;
	figure.self_count = (self + runs / 2) / runs;
	figure.coverage = count_coverage(&total.count);
	figure.running_ns = column->kind == COLUMN_CGROUP_FILE ? 0 : total.count.running / runs;
	return figure;
}

/* An operand without a value may be in a branch that was not taken, so the result decides. */
static struct figure metric_figure(const struct plan *plan, const struct plan_metric *metric,
				   const struct figure *columns, double *operands)
{
	struct figure figure = { .coverage = 1 };
	enum status missing = STATUS_NOT_COUNTED;
	struct metric_result result;

	for (size_t i = 0; i < metric->metric->operands.len; i++) {
		const struct figure *operand = &columns[metric->columns[i]];
		bool seconds = plan->columns.at[metric->columns[i]].kind == COLUMN_DURATION;

		operands[i] = seconds ? operand->value / NS_PER_SEC : operand->value;
		/* The rest serve only the threshold. */
		if (i >= metric->metric->value_operands)
			continue;
		if (operand->status == STATUS_NOT_SUPPORTED)
			missing = STATUS_NOT_SUPPORTED;
		if (!status_has_value(operand->status))
			continue;
		figure.status = operand->status > figure.status ? operand->status : figure.status;
		figure.coverage = fmin(figure.coverage, operand->coverage);
	}
	result = metric_evaluate(metric->metric, operands);
	if (!isfinite(result.value))
		return (struct figure){ missing, .value = NAN };
	figure.value = result.value;
	figure.over_threshold = result.over_threshold;
	return figure;
}

static double value_of_role(const struct columns *columns, const struct figure *figures,
			    enum column_role role)
{
	for (size_t i = 0; i < columns->len; i++)
		if (columns->at[i].role == role)
			return figures[i].value;
	return NAN;
}

static struct remark rate_remark(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t unit = 0;

	for (; per_second >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		per_second /= 1000;
	return (struct remark){ per_second, units[unit] };
}

/* As in perf, these rates are per second of the cgroup's CPU time. */
static void add_remarks(const struct columns *columns, struct figure *figures, double seconds)
{
	double cpu_ns = value_of_role(columns, figures, ROLE_CLOCK);
	double cycles = value_of_role(columns, figures, ROLE_CYCLES);

	for (size_t i = 0; i < columns->len; i++) {
		enum column_role role = columns->at[i].role;
		double value = figures[i].value;
		struct remark remark = rate_remark(value / cpu_ns * NS_PER_SEC);

		if (role == ROLE_CLOCK)
			remark = (struct remark){ value / NS_PER_SEC / seconds, "CPUs utilized" };
		else if (role == ROLE_CYCLES)
			remark = (struct remark){ value / cpu_ns, "GHz" };
		else if (role == ROLE_INSTRUCTIONS)
			remark = (struct remark){ value / cycles, "insn per cycle" };
		if (isfinite(remark.value))
			figures[i].remark = remark;
	}
}

void figures_fill(struct drafting *drafting)
{
	const struct plan *plan = drafting->request->plan;
	struct report *report = drafting->report;
	struct figure *columns = xcalloc(plan->columns.len, sizeof(*columns)), *next;
	size_t most_operands = 0;
	double *operands;

	vec_each(metric, &plan->metrics)
		most_operands = MAX(most_operands, metric->metric->operands.len);
	operands = xcalloc(most_operands, sizeof(*operands));
	next = report->figures =
		xcalloc(drafting->drafts.len * (report->events + report->metrics), sizeof(*next));
	vec_each(draft, &drafting->drafts) {
		for (size_t i = 0; i < plan->columns.len; i++)
			columns[i] = column_figure(drafting, draft, i);
		for (size_t i = 0; i < plan->columns.len; i++)
			draft->row.untraced |= columns[i].doubt > 0;
		add_remarks(&plan->columns, columns, report->seconds);
		draft->row.figures = next;
		for (size_t i = 0; i < plan->columns.len; i++)
			if (plan->columns.at[i].listed)
				*next++ = columns[i];
		vec_each(metric, &plan->metrics)
			*next++ = metric_figure(plan, metric, columns, operands);
	}
	free(operands);
	free(columns);
}
