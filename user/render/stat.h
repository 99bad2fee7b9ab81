/* The formats of `stat`. */
#pragma once

#include "render/output.h"
#include "rows/report.h"

struct stat_style {
	const char *separator; /* of -x */
	bool timed;	       /* one of a series of intervals */
	bool first;	       /* nothing has been written yet */
	bool metrics_only;
	bool one_command; /* the only cgroup is the command's own, which perf's formats do not name
			   */
};

typedef void stat_renderer(const struct output *output, const struct report *report,
			   const struct stat_style *style);

stat_renderer render_stat_table, render_stat_json, render_stat_csv;

/* perf's -x and -j. They expect rows in the order that shape.as_listed gives. */
stat_renderer render_perf_csv, render_perf_json;
