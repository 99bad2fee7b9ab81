#include "rows/repeats.h"

#include <inttypes.h>
#include <math.h>

#include "tally/task_tally.h"

/* One path in one place, over all runs. */
struct series {
	char *key;
	UT_hash_handle hh;
	double squares[]; /* per event: the sum of the squares of its value in each run */
};

struct repeats {
	struct report_request request;
	struct tally *sum;
	struct series *series;
};

struct repeats *repeats_new(const struct report_request *request, enum place_kind places)
{
	struct repeats *repeats = xcalloc(1, sizeof(*repeats));

	repeats->request = *request;
	repeats->request.shape.by_path = true;
	repeats->sum = tally_new(request->feed->columns, places, request->feed->topology);
	return repeats;
}

static void series_free(struct series *series)
{
	free(series->key);
	free(series);
}

void repeats_free(struct repeats *repeats)
{
	if (!repeats)
		return;
	hash_release(repeats->series, series_free);
	tally_free(repeats->sum);
	free(repeats);
}

/* A listed task has one row, whichever cgroups it has been in. */
static char *key_of(const struct repeats *repeats, const struct row *row)
{
	const char *name = row->cgroup ? row->name : row->group->title;
	const struct row_task *task = row->task;

	if (!task)
		return xasprintf("%s %s", row->place->name, name);
	if (repeats->request.shape.tasks.listed)
		return xasprintf("%s:%u/%u", row->place->name, task->id.pid, task->id.tid);
	return xasprintf("%s:%u/%u/%" PRIu64 " %s", row->place->name, task->id.pid, task->id.tid,
			 task->id.thread_start ?: task->id.process_start, name);
}

static struct series *series_of(struct repeats *repeats, const struct row *row, size_t events)
{
	char *key = key_of(repeats, row);
	struct series *series;

	HASH_FIND_STR(repeats->series, key, series);
	if (series) {
		free(key);
		return series;
	}
	series = xcalloc(1, sizeof(*series) + events * sizeof(*series->squares));
	series->key = key;
	HASH_ADD_STR(repeats->series, key, series);
	return series;
}

void repeats_add(struct repeats *repeats, struct tally *run)
{
	struct report_request request = repeats->request;
	struct report report;

	request.runs = 1;
	request.shape.limit = 0;
	/* From the start of the first run, so that the selection keeps what was removed since. */
	run->start_ns = repeats->sum->start_ns ?: run->start_ns;
	report_build(&report, &request, run);
	tally_merge(repeats->sum, run);
	task_tally_merge(repeats->sum, run);
	vec_each(row, &report.rows) {
		struct series *series = series_of(repeats, row, report.events);

		for (size_t i = 0; i < report.events; i++)
			if (status_has_value(row->figures[i].status))
				series->squares[i] += row->figures[i].value * row->figures[i].value;
	}
	report_free(&report);
	repeats->request.runs++;
}

static double standard_error(double mean, double squares, double runs)
{
	double variance = (squares - runs * mean * mean) / (runs - 1);

	return mean > 0 && variance > 0 ? sqrt(variance / runs) / mean : 0;
}

void repeats_report(struct repeats *repeats, struct report *report)
{
	report_build(report, &repeats->request, repeats->sum);
	if (report->runs < 2)
		return;
	vec_each(row, &report->rows) {
		const struct series *series = series_of(repeats, row, report->events);

		for (size_t i = 0; i < report->events; i++)
			row->figures[i].spread = standard_error(row->figures[i].value,
								series->squares[i], report->runs);
	}
}
