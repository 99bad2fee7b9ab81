#include "stat/tasks.h"

#include <limits.h>

#include "counting/counting.h"
#include "rows/task_rows.h"

static int check(const struct options *options, unsigned int runs, struct error *err)
{
	const struct shape *shape = &options->shape;

	if (options->from || options->baseline || options_ask_about_past(options))
		return error_usage(err, "a collector keeps cgroups only, so processes and threads "
					"must be counted now; leave out --from, --baseline and the "
					"options that ask about the past");
	if (shape->tasks.level == TASKS_PROCESSES && task_list_has_threads(&options->listed))
		return error_usage(err, "-t names threads, so it cannot go with --per-process; "
					"give -p, or --per-thread");
	if (options->listed.len && (shape->grouped || shape->has_depth))
		return error_usage(err, "-p and -t give no rows for cgroups, so they take no "
					"--group-by or --depth");
	if (runs && shape->limit)
		return error_usage(err, "with -r, --limit cannot cut processes or threads; "
					"leave one of them out");
	return 0;
}

int stat_tasks_choose(struct options *options, bool perf_layout, unsigned int runs,
		      struct error *err)
{
	struct shape *shape = &options->shape;
	struct task_shape *tasks = &shape->tasks;
	int ret;

	if (!tasks->level && !options->listed.len)
		return 0;
	ret = check(options, runs, err);
	if (ret)
		return ret;
	options->splits_tasks = true;
	tasks->listed = options->listed.len ? &options->listed : NULL;
	tasks->alone = perf_layout;
	tasks->summed = perf_layout && !tasks->level;
	tasks->limit = shape->limit;
	if (!tasks->level)
		tasks->level =
			task_list_has_threads(&options->listed) ? TASKS_THREADS : TASKS_PROCESSES;
	/* A pod or a slice has no processes of its own; they are in the cgroups below it. */
	if (!shape->has_depth && !tasks->in_causes) {
		shape->has_depth = true;
		shape->depth = INT_MAX;
	}
	return 0;
}

int stat_tasks_start(struct session *session, const struct options *options, struct error *err)
{
	struct task_scope scope = task_scope_of(&session->request);
	int ret = 0;

	if (!scope.level)
		return 0;
	if (scope.listed)
		ret = task_list_look_up(session->request.shape.tasks.listed, &options->paths,
					&session->mount, session->tree, err);
	if (!ret)
		counting_split_tasks(session->source, &scope);
	return ret;
}
