/* Running `cgperf stat --format json`, and judging its rows. */
#pragma once

#include "live/live.h"

/* A task of `cgload faults` takes about 16 faults of its own; more where it has to move itself. */
enum { OWN_FAULTS = 48 };

/* The tracepoint that `cgload faults` fires once for each page. */
#define MARK_TRACEPOINT "syscalls:sys_enter_sched_get_priority_min"

/* How the line starts that `cgperf stat -v` prints once its counters are on. */
#define COUNTING "cgperf: counting"

/* A list of events named e0, e1 and so on. Every third never counts; the rest are page faults. */
const char *numbered_events(struct live *t, int count);

/* Starts it with these options too, and waits until it is counting. */
PRINTF_LIKE(2) struct run *stat_start(struct live *t, const char *format, ...);

/* Ends it with SIGINT, and returns the rows that it printed. */
json_t *stat_stop(struct run *run);

/* An array of the JSON lines in stream, which is run->out or run->err. Every line must parse. */
json_t *rows_of(struct run *run, const char *stream);

const char *row_text(const json_t *row, const char *key);
size_t count_rows(const json_t *rows, const char *cgroup);

/* The one row of a cgroup; place may be NULL for "all". */
json_t *row_at(const json_t *rows, const char *cgroup, const char *place);

/* The one row of a cgroup in the test's subtree; "" is the subtree itself. */
json_t *row_in(struct live *t, const json_t *rows, const char *name);

json_t *event_of(const json_t *row, const char *event);

/* How far cgperf says that the count may be off, as it is after a switch that was not traced. */
int64_t doubt_of(const json_t *row, const char *event);

/* These fail unless the event's status is "ok", or is "partial" for that reason. */
int64_t value_of(const json_t *row, const char *event);
int64_t self_of(const json_t *row, const char *event);

/* That the true count, which is within its doubt of the row's, can be from low to high. */
#define assert_count(row, event, low, high) \
	check_count(row, event, "value", low, high, __FILE__, __LINE__)
void check_count(const json_t *row, const char *event, const char *key, int64_t low, int64_t high,
		 const char *file, int line);

/* The same for the page faults of `tasks` tasks of cgload that touched `pages` pages in all. */
#define assert_row_faults(row, event, pages, tasks) \
	assert_count(row, event, pages, (pages) + (int64_t)OWN_FAULTS * (tasks))
#define assert_self_faults(row, event, pages, tasks)                                              \
	check_count(row, event, "self", pages, (pages) + (int64_t)OWN_FAULTS * (tasks), __FILE__, \
		    __LINE__)

/* For a bare number, in a guest: its kernel traces every switch. */
#define assert_faults(count, pages, tasks) \
	assert_in_range(count, pages, (pages) + OWN_FAULTS * (tasks))

#define assert_near(value, wanted, margin) \
	check_near(value, wanted, margin, #value, __FILE__, __LINE__)
void check_near(double value, double wanted, double margin, const char *what, const char *file,
		int line);
