#include "top/opened.h"

#include <stdio.h>

#include "rows/task_rows.h"

void opened_open(struct opened *opened, const struct report_request *request, struct cgroup *anchor,
		 char *name)
{
	*opened = (struct opened){
		.request = *request, .name = name, .level = TASKS_PROCESSES, .since_ns = UINT64_MAX
	};
	opened->request.only = cgroup_hold(anchor);
	opened->request.shape.tasks.level = TASKS_THREADS;
}

void opened_show_threads(struct opened *opened, const struct row *row)
{
	struct listed_task *process;

	opened_follow(opened, row);
	opened->level = TASKS_THREADS;
	opened->followed[TASKS_THREADS].any = false;
	if (!row->task || !row->task->id.pid)
		return;
	process = vec_add(&opened->process);
	process->pid = row->task->id.pid;
	process->cgroup = opened->request.only;
	snprintf(process->comm, sizeof(process->comm), "%s", row->task->comm);
}

void opened_close(struct opened *opened)
{
	if (opened_is_open(opened))
		cgroup_release(opened->request.only);
	vec_free(&opened->process);
	free(opened->name);
	*opened = (struct opened){ 0 };
}

void opened_go_back(struct opened *opened)
{
	if (opened->level != TASKS_THREADS) {
		opened_close(opened);
		return;
	}
	opened->level = TASKS_PROCESSES;
	vec_free(&opened->process);
}

struct task_scope opened_scope(const struct opened *opened)
{
	return task_scope_of(&opened->request);
}

bool opened_has_tasks(const struct opened *opened, const struct tally *tally)
{
	return opened_is_open(opened) && tally->start_ns >= opened->since_ns;
}

struct report_request opened_request(struct opened *opened, const struct report_request *request,
				     const struct tally *tally)
{
	struct report_request narrowed = *request;

	narrowed.only = opened->request.only;
	if (opened_has_tasks(opened, tally))
		narrowed.shape.tasks = (struct task_shape){
			opened->level, .listed = opened->process.len ? &opened->process : NULL
		};
	return narrowed;
}

void opened_follow(struct opened *opened, const struct row *row)
{
	opened->followed[opened->level] = row->task ? (struct followed_task){ true, row->task->id }
						    : (struct followed_task){ 0 };
}

bool opened_follows(const struct opened *opened, const struct row *row)
{
	const struct followed_task *followed = &opened->followed[opened->level];

	return followed->any && row->task && task_id_compare(&followed->id, &row->task->id) == 0;
}

char *opened_title(const struct opened *opened)
{
	const struct listed_task *process = opened->process.at;

	if (process)
		return xasprintf("threads of %s (%u) in %s", process->comm, process->pid,
				 opened->name);
	return xasprintf("%s of %s", opened->level == TASKS_THREADS ? "threads" : "processes",
			 opened->name);
}
