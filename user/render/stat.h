/* The formats of `stat`. */
#pragma once

#include "render/json.h"
#include "render/output.h"
#include "rows/report.h"

struct stat_style {
	const char *separator; /* of -x */
	bool timed;	       /* one of a series of intervals */
	bool past;	       /* recalled from history */
	const char *from;      /* --from, or NULL */
	bool first;	       /* nothing has been written yet */
	bool summary;	       /* the sum that follows a series of intervals */
	bool unmarked_summary; /* with -x, it lacks the first field */
	bool grouped_digits;   /* 1,234,567, where a count is shown in full */
	bool metrics_only;
	size_t causes;	  /* how many of a row blame names; 0 leaves it to the format */
	bool one_command; /* the only cgroup is the command's own, which perf's formats do not name
			   */
};

/* Some figures are worked out only when a renderer asks for them, so the report is not const. */
typedef void stat_renderer(const struct output *output, struct report *report,
			   const struct stat_style *style);

stat_renderer render_stat_table, render_stat_json, render_stat_csv;

/* perf's -x and -j. They expect rows in the order that shape.as_listed gives. */
stat_renderer render_perf_csv, render_perf_json;

/* Begins a table's heading with when its report was, unless that goes without saying. */
void put_report_time(FILE *file, const struct report *report, const struct stat_style *style);

/* The fields that say which row a line of JSON is about. */
json_t *json_row_head(const struct report *report, const struct row *row);

/* The fields that say which process or thread. In CSV, task may be NULL to leave them empty. */
void json_put_task(json_t *object, const struct row_task *task);
void csv_put_task(FILE *file, const struct row_task *task);
const char *csv_task_titles(const struct report *report); /* "" if it has no tasks */
