/* The row whose processes are shown in place of the table, or the threads of those. */
#pragma once

#include "rows/report.h"
#include "tally/task_scope.h"

/* A zeroed one is closed. It must not move while it is open. */
struct opened {
	struct report_request request; /* of the one row; `only` is held, and NULL while closed */
	char *name;		       /* of that row; untrusted */
	enum task_level level;
	struct task_list process; /* whose threads are shown; empty for those of all */
	uint64_t since_ns;	  /* tallies that began earlier lack some tasks */

	/* The line that the cursor follows at each level; none for the first line. */
	struct followed_task {
		bool any;
		struct task_id id;
	} followed[TASKS_THREADS + 1];
};

static inline bool opened_is_open(const struct opened *opened)
{
	return opened->request.only;
}

/* Shows the processes of the anchor's row. Takes over name. */
void opened_open(struct opened *opened, const struct report_request *request, struct cgroup *anchor,
		 char *name);

/* Shows the threads of a row: of one process, or of all if it is the opened row itself. */
void opened_show_threads(struct opened *opened, const struct row *row);

/* From threads to processes, and from those to closed. */
void opened_go_back(struct opened *opened);
void opened_close(struct opened *opened);

/* What the source must count. Threads are counted at both levels, so the second key is instant. */
struct task_scope opened_scope(const struct opened *opened);

/* Whether the tally was counted with that scope throughout. */
bool opened_has_tasks(const struct opened *opened, const struct tally *tally);

/* `request` with the view's sort order, narrowed to what is open. */
struct report_request opened_request(struct opened *opened, const struct report_request *request,
				     const struct tally *tally);

void opened_follow(struct opened *opened, const struct row *row);
bool opened_follows(const struct opened *opened, const struct row *row);

/* "processes of web", or "threads of nginx (812) in web"; untrusted. The caller frees it. */
char *opened_title(const struct opened *opened);
