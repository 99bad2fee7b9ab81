#include "live/rows.h"

#include <linux/perf_event.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

const char *numbered_events(struct live *t, int count)
{
	char *list;
	size_t size;
	FILE *file = open_memstream(&list, &size);

	for (int i = 0; i < count; i++)
		fprintf(file, "%ssoftware/config=%d,name=e%d/", i ? "," : "",
			i % 3 == 2 ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_PAGE_FAULTS, i);
	fclose(file);
	return keep(t, list);
}

struct run *stat_start(struct live *t, const char *format, ...)
{
	struct run *run;
	va_list args;

	va_start(args, format);
	run = start(t, "cgperf stat -v --format json %s", vtext(t, format, args));
	va_end(args);
	await_text(run, &run->err, COUNTING);
	return run;
}

json_t *stat_stop(struct run *run)
{
	if (!run->pid)
		fail_run(run, "it ended early");
	kill(run->pid, SIGINT);
	finish(run, 0);
	return rows_of(run, run->out);
}

json_t *rows_of(struct run *run, const char *stream)
{
	json_decref(run->rows);
	run->rows = json_array();
	for (const char *end; *stream; stream = end + (*end != '\0')) {
		json_error_t error;
		json_t *row;

		end = strchrnul(stream, '\n');
		row = json_loadb(stream, end - stream, JSON_REJECT_DUPLICATES, &error);
		if (!row || !*end)
			fail_run(run, "not a line of JSON (%s): %.300s", error.text, stream);
		json_array_append_new(run->rows, row);
	}
	return run->rows;
}

static void fail_row(const json_t *row, const char *problem, const char *name)
{
	char *dump = json_dumps(row, 0);

	print_error("%s '%s' in %.800s\n", problem, name, dump);
	free(dump);
	fail();
}

const char *row_text(const json_t *row, const char *key)
{
	const char *value = json_string_value(json_object_get(row, key));

	if (!value)
		fail_row(row, "no string", key);
	return value ?: "";
}

size_t count_rows(const json_t *rows, const char *cgroup)
{
	size_t i, count = 0;
	json_t *row;

	json_array_foreach(rows, i, row)
		count += !strcmp(row_text(row, "cgroup"), cgroup);
	return count;
}

json_t *row_at(const json_t *rows, const char *cgroup, const char *place)
{
	json_t *row, *found = NULL;
	size_t i;

	json_array_foreach(rows, i, row) {
		if (strcmp(row_text(row, "cgroup"), cgroup) != 0 ||
		    strcmp(row_text(row, "place"), place ?: "all") != 0)
			continue;
		if (found)
			fail_row(row, "a second row for", cgroup);
		found = row;
	}
	if (!found)
		fail_row(rows, "no row for", cgroup);
	return found;
}

json_t *row_in(struct live *t, const json_t *rows, const char *name)
{
	return row_at(rows, text(t, "%s%s%s", t->tree, *name ? "/" : "", name), NULL);
}

json_t *event_of(const json_t *row, const char *event)
{
	json_t *found = json_object_get(json_object_get(row, "events"), event);

	if (!found)
		fail_row(row, "no event", event);
	return found;
}

int64_t doubt_of(const json_t *row, const char *event)
{
	return json_integer_value(json_object_get(event_of(row, event), "doubt"));
}

static int64_t count_of(const json_t *row, const char *event, const char *key)
{
	json_t *found = event_of(row, event), *number = json_object_get(found, key);
	bool doubtful =
		doubt_of(row, event) > json_integer_value(json_object_get(found, "value")) / 100;

	if (strcmp(row_text(found, "status"), doubtful ? "partial" : "ok") != 0 ||
	    !json_is_integer(number))
		fail_row(row, "no exact count of", event);
	return json_integer_value(number);
}

int64_t value_of(const json_t *row, const char *event)
{
	return count_of(row, event, "value");
}

int64_t self_of(const json_t *row, const char *event)
{
	return count_of(row, event, "self");
}

void check_count(const json_t *row, const char *event, const char *key, int64_t low, int64_t high,
		 const char *file, int line)
{
	int64_t count = count_of(row, event, key), doubt = doubt_of(row, event);

	if (count + doubt >= low && count - doubt <= high)
		return;
	print_error("%s of %s in %s is %jd +- %jd, not within %jd to %jd\n", key, event,
		    row_text(row, "cgroup"), (intmax_t)count, (intmax_t)doubt, (intmax_t)low,
		    (intmax_t)high);
	_fail(file, line);
}

void check_near(double value, double wanted, double margin, const char *what, const char *file,
		int line)
{
	if (fabs(value - wanted) <= margin)
		return;
	print_error("%s is %.12g, not within %.12g of %.12g\n", what, value, margin, wanted);
	_fail(file, line);
}
