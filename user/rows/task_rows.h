/* The rows of processes and threads. They follow the row whose `self` they add up to. */
#pragma once

#include "rows/row.h"
#include "tally/task_scope.h"

/* What is left of a row's own counts after those of the tasks that have rows. */
#define OTHER_TASKS "[other]"

/* What a source must count for this request, which is borrowed. */
struct task_scope task_scope_of(const struct report_request *request);

/* Gives a new row its place and its key. */
typedef void row_preparer(struct report *report, struct row *row, int key);

/* The other rows are in their final order by now. */
void task_rows_add(struct report *report, row_preparer *prepare);

/* "nginx (812)", or "worker (812/815)" for a thread; untrusted. The caller frees it. */
char *row_task_title(const struct row_task *task);
