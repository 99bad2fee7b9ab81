#include "rows/cause_tasks.h"

#include "rows/row_key.h"
#include "rows/task_rows.h"

struct search {
	struct report *report;
	const struct row *row;
	const struct row_cause *cause;
	VEC(const struct cause *) found; /* each is a task's */
};

/* Whether a cgroup on the other side of one of the row's waits is a part of the cause. */
static bool is_in_cause(const struct search *search, struct cgroup *cgroup)
{
	const struct report_request *request = &search->report->request;

	if (row_covers(request, search->row->anchor, cgroup))
		return search->cause->whose == WHOSE_SELF;
	return search->cause->identity == (group_of(search->report, cgroup) ?: (void *)cgroup);
}

static bool is_of_cause(const struct search *search, const struct cause *cause)
{
	return cause->reason == search->cause->reason && cause->cgroup && !cause->several;
}

/* culprit is NULL for any cgroup of the cause. */
static void search_victim(struct search *search, struct cgroup *victim, int cpu,
			  const struct cgroup *culprit)
{
	struct tally *tasks = search->report->tasks;
	const struct cell *cell = tally_find(tasks, victim, places_of_cpu(&tasks->places, cpu));

	if (!cell)
		return;
	vec_each(cause, &cell->waits.causes)
		if (is_of_cause(search, cause) &&
		    (culprit ? cause->cgroup->parent == culprit
			     : is_in_cause(search, cause->cgroup->parent)))
			vec_push(&search->found, cause);
}

static void search_cell(struct search *search, const struct cell *cell)
{
	int cpu = cell_cpu(search->report->tally, cell);

	if (!search->report->request.shape.culprits) {
		search_victim(search, cell->key.cgroup, cpu, NULL);
		return;
	}
	vec_each(victim, &cell->waits.causes)
		if (is_of_cause(search, victim) && is_in_cause(search, victim->cgroup))
			search_victim(search, victim->cgroup, cpu, cell->key.cgroup);
}

static int by_id(const void *left, const void *right)
{
	return task_id_compare(&task_of_node((*(const struct cause *const *)left)->cgroup)->id,
			       &task_of_node((*(const struct cause *const *)right)->cgroup)->id);
}

static int by_wait(const void *left, const void *right)
{
	const struct cause_task *a = left, *b = right;

	return (a->wait < b->wait) - (a->wait > b->wait)
		       ?: task_id_compare(&a->task.id, &b->task.id);
}

/* One task can be behind the waits of several of the row's cgroups. */
static struct cause_tasks sum_by_task(struct search *search, enum task_level level)
{
	struct cause_tasks tasks = { 0 };
	struct cause_task *sum = NULL;

	vec_sort(&search->found, by_id);
	vec_each(each, &search->found) {
		const struct task *task = task_of_node((*each)->cgroup);

		if (!sum || task_id_compare(&sum->task.id, &task->id))
			sum = vec_add(&tasks);
		sum->task = (struct row_task){ task->id, task_comm_at(task, level) };
		wait_add(sum->by_length, (*each)->by_length);
		sum->wait = wait_sum(sum->by_length, 0);
	}
	vec_sort(&tasks, by_wait);
	return tasks;
}

/* A cause may have been cut where its tasks were not, so each task takes no more than is left. */
static void add_rest(struct cause_tasks *tasks, const struct row_cause *cause)
{
	struct cause_task rest = { .task.comm = OTHER_TASKS };

	memcpy(rest.by_length, cause->by_length, sizeof(rest.by_length));
	vec_each(task, tasks) {
		for (int i = 0; i < WAIT_CLASSES; i++) {
			task->by_length[i] = MIN(task->by_length[i], rest.by_length[i]);
			rest.by_length[i] -= task->by_length[i];
		}
		task->wait = wait_sum(task->by_length, 0);
	}
	rest.wait = wait_sum(rest.by_length, 0);
	if (rest.wait)
		vec_push(tasks, rest);
}

struct cause_tasks cause_tasks_of(struct report *report, const struct row *row,
				  const struct row_cause *cause, size_t keep)
{
	const struct task_shape *shape = &report->request.shape.tasks;
	struct search search = { report, row, .cause = cause };
	struct cause_tasks tasks = { 0 };

	if (!shape->in_causes || !shape->level ||
	    reason_info(cause->reason)->party != PARTY_CULPRIT || !cause->name)
		return tasks;
	for (size_t i = 0; report->tasks && i < row->waiting_len; i++)
		search_cell(&search, row->waiting[i]);
	tasks = sum_by_task(&search, shape->level);
	tasks.len = MIN(tasks.len, keep);
	add_rest(&tasks, cause);
	vec_free(&search.found);
	return tasks;
}
