#include "rows/figures.h"

#include <math.h>

#include "base/clock.h"

static bool needs_files(const struct plan *plan, const struct plan_metric *metric)
{
	for (size_t i = 0; i < metric->metric->value_operands; i++)
		if (plan->columns.at[metric->columns[i]].kind == COLUMN_CGROUP_FILE)
			return true;
	return false;
}

void headings_fill(struct report *report, const struct plan *plan)
{
	struct heading *next = xcalloc(plan->columns.len + plan->metrics.len, sizeof(*next));

	report->headings = next;
	vec_each(column, &plan->columns)
		if (column->listed)
			*next++ =
				(struct heading){ .name = column->name,
						  .unit = column->unit,
						  .integral = column->scale == 1,
						  .clock = column->role == ROLE_CLOCK,
						  .optional = column->optional,
						  .from_files = column->kind == COLUMN_CGROUP_FILE,
						  .unsupported = column->unsupported,
						  .column = column };
	report->events = next - report->headings;
	vec_each(metric, &plan->metrics)
		*next++ = (struct heading){ .name = metric->metric->name,
					    .unit = metric->metric->unit,
					    .implied = metric->implied,
					    .rate = metric->rate,
					    .optional = metric->implied &&
							needs_files(plan, metric) && !metric->rate,
					    .from_files = needs_files(plan, metric),
					    .unsupported = metric->unsupported,
					    .metric = metric };
	report->metrics = plan->metrics.len;
}

int headings_find(const struct report *report, const char *name)
{
	for (size_t i = 0; i < report->events + report->metrics; i++)
		if (strcasecmp(report->headings[i].name, name) == 0)
			return (int)i;
	return -1;
}

struct figure_source figure_source_of(const struct report *report, const struct row *row)
{
	return (struct figure_source){
		.plan = report->request.plan,
		.counts = row->counts,
		.self = row->self,
		.cpus = &report->place_cpus[row->place_index * report->tally->columns->len],
		.elapsed_ns = report->tally->elapsed_ns,
		.runs = report->runs,
		.uncore = row->cgroup == report->request.feed->tree->uncore,
		.task = row->task,
		.incomplete = row->task && report->tally->tasks_incomplete,
	};
}

/* A column that does not apply has no CPUs and has not failed, which reads as not supported. */
static struct aggregate aggregate_of(const struct figure_source *source, size_t index)
{
	const struct column *column = &source->plan->columns.at[index];
	struct aggregate aggregate = source->cpus[index];
	uint64_t ns = source->elapsed_ns;

	if (column->kind == COLUMN_DURATION)
		return (struct aggregate){ { ns, ns, ns, 0, 0 }, .cpus = 1 };
	if (column->unsupported || source->uncore != (column->kind == COLUMN_UNCORE) ||
	    (source->task && column->kind == COLUMN_CGROUP_FILE))
		return (struct aggregate){ 0 };
	aggregate.count = source->counts[index];
	aggregate.failed |= source->incomplete && aggregate.cpus;
	/* A cgroup can be stalled without running, so a file that was not read is no 0. */
	if (column->kind == COLUMN_CGROUP_FILE && aggregate.cpus && !aggregate.count.enabled)
		return (struct aggregate){ .failed = true };
	/* Nor is any share of the time negligible, since a burst can hold all of a total. */
	aggregate.failed |= column->kind == COLUMN_CGROUP_FILE && aggregate.count.uncounted;
	return aggregate;
}

enum status status_of_reasons(const struct figure_source *source, size_t index, reason_set reasons)
{
	const struct column *column = &source->plan->columns.at[index];
	struct aggregate aggregate = aggregate_of(source, index);
	enum status status = aggregate_status(&aggregate);

	if (!status_has_value(status) || column->reasons & reasons & ~column->missing)
		return status;
	return STATUS_NOT_SUPPORTED;
}

struct figure figure_of_column(const struct figure_source *source, size_t index)
{
	const struct column *column = &source->plan->columns.at[index];
	struct aggregate total = aggregate_of(source, index);
	bool summed = column->merge == MERGE_ADD || column->merge == MERGE_SUBTREE;
	uint64_t self = source->self ? source->self[index].value : 0,
		 runs = summed ? source->runs : 1;
	struct figure figure = { aggregate_status(&total), .value = NAN, .self_value = NAN };

	if (!status_has_value(figure.status))
		return figure;
	if (column->missing)
		figure.status = STATUS_PARTIAL;
	if (column->kind == COLUMN_DURATION || column_includes_descendants(column))
		self = total.count.value;
	figure.value = (double)total.count.value * column->scale / (double)runs;
	figure.self_value = (double)self * column->scale / (double)runs;
	figure.doubt = (double)total.count.doubt * column->scale / (double)runs;
	figure.count = (total.count.value + runs / 2) / runs;
	figure.self_count = (self + runs / 2) / runs;
	figure.coverage = count_coverage(&total.count);
	figure.running_ns = column_includes_descendants(column) ? 0 : total.count.running / runs;
	return figure;
}

/* How far the value moves when each operand in turn is off by its doubt, added up. */
static double metric_doubt(const struct metric *metric, double value, double *operands,
			   const double *doubts)
{
	double doubt = 0;

	for (size_t i = 0; i < metric->operands.len; i++) {
		double operand = operands[i], above, below;

		if (i >= metric->value_operands || !(doubts[i] > 0))
			continue;
		operands[i] = operand + doubts[i];
		above = metric_evaluate(metric, operands).value;
		operands[i] = fmax(operand - doubts[i], 0);
		below = metric_evaluate(metric, operands).value;
		operands[i] = operand;
		doubt += fmax(fmax(fabs(above - value), fabs(below - value)), 0);
	}
	return doubt;
}

/* Nothing can be set against an allowance that had no limit for over a tenth of the time. */
static bool is_unbounded(const struct figure_source *source, size_t index)
{
	const struct count *count = &source->counts[index];

	return source->plan->columns.at[index].accrues && count->uncounted > count->enabled / 10;
}

/* An operand without a value may be in a branch that was not taken, so the result decides. */
struct figure figure_of_metric(const struct figure_source *source,
			       const struct plan_metric *planned)
{
	const struct metric *metric = planned->metric;
	double operands[metric->operands.len + 1], doubts[metric->operands.len + 1];
	struct figure figure = { .coverage = 1 };
	enum status missing = STATUS_NOT_COUNTED;
	struct metric_result result;

	for (size_t i = 0; i < metric->operands.len; i++) {
		struct figure operand = figure_of_column(source, planned->columns[i]);
		bool seconds =
			source->plan->columns.at[planned->columns[i]].kind == COLUMN_DURATION;

		operands[i] = seconds ? operand.value / NS_PER_SEC : operand.value;
		if (is_unbounded(source, planned->columns[i]))
			operands[i] = NAN;
		doubts[i] = operand.doubt;
		/* The rest serve only the threshold. */
		if (i >= metric->value_operands)
			continue;
		if (operand.status == STATUS_NOT_SUPPORTED)
			missing = STATUS_NOT_SUPPORTED;
		if (!status_has_value(operand.status))
			continue;
		figure.status = MAX(operand.status, figure.status);
		figure.coverage = fmin(figure.coverage, operand.coverage);
	}
	result = metric_evaluate(metric, operands);
	if (!isfinite(result.value))
		return (struct figure){ missing, .value = NAN };
	figure.value = result.value;
	figure.doubt = metric_doubt(metric, result.value, operands, doubts);
	figure.over_threshold = result.over_threshold;
	return figure;
}

struct figure figure_of_heading(const struct figure_source *source, const struct heading *heading)
{
	return heading->metric
		       ? figure_of_metric(source, heading->metric)
		       : figure_of_column(source, heading->column - source->plan->columns.at);
}

static double value_of_role(const struct figure_source *source, enum event_role role)
{
	for (size_t i = 0; i < source->plan->columns.len; i++)
		if (source->plan->columns.at[i].role == role)
			return figure_of_column(source, i).value;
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
static struct remark remark_on(const struct figure_source *source, enum event_role role,
			       double value, double cpu_ns)
{
	struct remark remark = rate_remark(value / cpu_ns * NS_PER_SEC);

	if (role == ROLE_CLOCK)
		remark = (struct remark){ value * source->runs / (double)source->elapsed_ns,
					  "CPUs utilized" };
	else if (role == ROLE_CYCLES)
		remark = (struct remark){ value / cpu_ns, "GHz" };
	else if (role == ROLE_INSTRUCTIONS)
		remark = (struct remark){ value / value_of_role(source, ROLE_CYCLES),
					  "insn per cycle" };
	return isfinite(remark.value) ? remark : (struct remark){ 0 };
}

bool figures_fill(const struct figure_source *source, struct figure *figures)
{
	const struct plan *plan = source->plan;
	double cpu_ns = value_of_role(source, ROLE_CLOCK);
	bool untraced = false;

	for (size_t i = 0; i < plan->columns.len; i++) {
		const struct column *column = &plan->columns.at[i];

		untraced |= column->kind == COLUMN_COUNTER && source->counts[i].doubt;
		if (!column->listed)
			continue;
		*figures = figure_of_column(source, i);
		if (column->merge != MERGE_LEVEL && column->merge != MERGE_MAX)
			figures->remark = remark_on(source, column->role, figures->value, cpu_ns);
		figures++;
	}
	vec_each(metric, &plan->metrics)
		*figures++ = figure_of_metric(source, metric);
	return untraced;
}
