#include "doctor/comparisons.h"

#include <math.h>

/* The sides read at different points of a switch, so the switch's own time may go either way. */
#define EXACT_TOLERANCE 0.01
#define CLOCK_TOLERANCE 0.05
#define SCALED_TOLERANCE 0.1
#define TOPDOWN_POINTS 5.0
/* A task may not have been quite asleep while one side started or stopped. */
#define STRAY_EVENTS 2

static double coverage_of(const struct count *count)
{
	return count->enabled ? (double)count->running / (double)count->enabled : 0;
}

static double value_of(const struct side_by_side *both, enum side side, int task, size_t column)
{
	const struct count *count = &both->counts[side][task][column];

	/* With no time at all, cgperf charged the cgroup nothing. That is an answer, and is judged.
	 */
	if (!count->running && (count->enabled || side == SIDE_KERNEL))
		return NAN;
	return (double)count->value * both->plans[side].columns.at[column].scale;
}

void comparisons_judge(struct comparisons *all, struct comparison *comparison)
{
	double difference = fabs(comparison->values[SIDE_CGPERF] - comparison->values[SIDE_KERNEL]);

	comparison->verdict = difference <= comparison->allowed ? VERDICT_OK : VERDICT_FAIL;
	if (isnan(difference))
		comparison->verdict = VERDICT_UNKNOWN;
	vec_push(all, *comparison);
}

void compare_column(struct comparisons *all, const struct comparison *like,
		    const struct side_by_side *both, int task, const size_t columns[SIDES])
{
	const struct column *column = &both->plans[SIDE_CGPERF].columns.at[columns[SIDE_CGPERF]];
	double tolerance = column->role == ROLE_CLOCK ? CLOCK_TOLERANCE : EXACT_TOLERANCE;
	struct comparison result = *like;

	result.figure = xstrdup(column->name);
	result.unit = xstrdup(column->unit);
	for (int side = 0; side < SIDES; side++) {
		result.values[side] = value_of(both, side, task, columns[side]);
		result.coverage[side] = coverage_of(&both->counts[side][task][columns[side]]);
		if (result.coverage[side] < 1)
			tolerance = SCALED_TOLERANCE;
	}
	result.allowed = tolerance * result.values[SIDE_KERNEL] + STRAY_EVENTS +
			 (double)both->counts[SIDE_CGPERF][task][columns[SIDE_CGPERF]].doubt;
	comparisons_judge(all, &result);
	/* A hypervisor that filters an event lets it run and count nothing. */
	if (result.values[SIDE_KERNEL] == 0 && result.verdict == VERDICT_OK)
		all->at[all->len - 1].verdict = VERDICT_UNKNOWN;
}

/* How far the value moves if each count is off by as much as a scaled count may be. */
static double scaling_error(const struct metric *metric, double *operands)
{
	double value = metric_evaluate(metric, operands).value, error = 0;

	for (size_t i = 0; i < metric->value_operands; i++) {
		double count = operands[i];

		operands[i] = count * (1 + SCALED_TOLERANCE);
		error += fabs(metric_evaluate(metric, operands).value - value);
		operands[i] = count;
	}
	return error;
}

static void evaluate(struct comparison *result, const struct side_by_side *both, enum side side,
		     int task, const struct plan_metric *metric)
{
	double *operands = xcalloc(metric->metric->operands.len, sizeof(*operands));

	result->coverage[side] = 1;
	for (size_t i = 0; i < metric->metric->value_operands; i++) {
		const struct count *count = &both->counts[side][task][metric->columns[i]];

		operands[i] = value_of(both, side, task, metric->columns[i]);
		result->coverage[side] = fmin(result->coverage[side], coverage_of(count));
	}
	result->values[side] = metric_evaluate(metric->metric, operands).value;
	/* Within a group such errors cancel. Before Ice Lake, level 1 takes several groups. */
	if (side == SIDE_KERNEL && metric->groups.len > 1 && result->coverage[side] < 1)
		result->allowed = fmax(result->allowed, scaling_error(metric->metric, operands));
	free(operands);
}

void compare_topdown(struct comparisons *all, const struct comparison *like,
		     const struct side_by_side *both, int task)
{
	vec_each(metric, &both->plans[SIDE_CGPERF].metrics) {
		struct comparison result = *like;

		if (metric->metric->role == METRIC_OTHER || metric->unsupported)
			continue;
		result.figure = xstrdup(metric->metric->name);
		result.unit = xstrdup(metric->metric->unit);
		result.allowed = TOPDOWN_POINTS;
		for (int side = 0; side < SIDES; side++)
			evaluate(&result, both, side, task, metric);
		comparisons_judge(all, &result);
	}
}

size_t comparisons_count(const struct comparisons *all, enum verdict verdict)
{
	size_t count = 0;

	vec_each(comparison, all)
		count += comparison->verdict == verdict;
	return count;
}

void comparisons_free(struct comparisons *all)
{
	vec_each(comparison, all) {
		free(comparison->figure);
		free(comparison->unit);
	}
	vec_free(all);
}
