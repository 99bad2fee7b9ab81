/* What the guests' own tests share. They change the whole machine, so they run nowhere else. */
#pragma once

#include "live/rows.h"

#define guest_main(tests) (require_guest(), live_main(tests))
void require_guest(void);

/* How init mounted the cgroups: "v2", "hybrid" or "v1". */
bool cgroups_are(const char *mode);

/* Whether this is the kernel that is known to reject bpf_perf_event_read_value(). */
bool lacks_read_value(void);

PRINTF_LIKE(3) void write_file(struct live *t, const char *content, const char *path_format, ...);

/* The value of an event or a metric, whatever its status. Fails if it is null. */
double number_of(const json_t *cell);
json_t *metric_of(const json_t *row, const char *metric);

#define assert_status(cell, status) assert_string_equal(row_text(cell, "status"), status)

/* The check of this name in the output of `cgperf doctor --format json`. */
json_t *check_of(struct run *doctor, const char *name);

#define assert_check(doctor, name, status, value)       \
	(assert_status(check_of(doctor, name), status), \
	 assert_string_equal(row_text(check_of(doctor, name), "value"), value))
