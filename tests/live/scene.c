#include "live/scene.h"

#include <inttypes.h>
#include <stdio.h>

void play(struct live *t, struct scene *scene, int ms, const char *tasks)
{
	struct truth *task = scene->tasks;

	*scene = (struct scene){ 0 };
	if (strstr(tasks, "$B") && first_cpu() == last_cpu()) {
		print_message("needs two CPUs\n");
		skip();
	}
	if (strstr(tasks, "fifo=") && finish(start(t, "cgwait 0 fifo=1"), ANY_STATUS)->status) {
		print_message("real-time tasks are not allowed here\n");
		skip();
	}
	setenv("A", text(t, "%d", last_cpu()), 1);
	setenv("B", text(t, "%d", first_cpu()), 1);
	for (char **line = split(t, run_ok(t, "cgwait %d %s", ms, tasks)->out, '\n'); *line;
	     line++, task++)
		assert_int_equal(sscanf(*line,
					"%" SCNd64 "%" SCNd64 "%" SCNd64 "%" SCNd64 "%" SCNd64
					"%" SCNd64 "%" SCNd64,
					&task->waited, &task->runs, &task->ran, &task->median,
					&task->p99, &task->worst, &task->throttled),
				 7);
}

struct run *blame_start(struct live *t, const char *options)
{
	struct run *run = start(
		t, "cgperf blame -v --format json --duration 1h -G $TREE --depth 9 %s", options);

	await_text(run, &run->err, COUNTING);
	return run;
}

void watch(struct live *t, struct scene *scene, int ms, const char *tasks)
{
	struct run *blame = blame_start(t, "");

	play(t, scene, ms, tasks);
	scene->rows = stat_stop(blame);
}

void make_cgroups(struct live *t, const char *names)
{
	for (char **name = split(t, names, ' '); *name; name++)
		make_cgroup(t, "%s", *name);
}

int64_t number(const json_t *object, const char *key)
{
	assert_true(json_is_integer(json_object_get(object, key)));
	return json_integer_value(json_object_get(object, key));
}

int64_t time_from_class(struct live *t, const json_t *row, const char *kind, const char *name,
			size_t first)
{
	int64_t ns = 0;
	json_t *cause;
	size_t i;

	json_array_foreach(json_object_get(row, "causes") ?: json_object_get(row, "victims"), i,
			   cause) {
		const char *path = json_string_value(json_object_get(cause, "cgroup"));

		if (strcmp(row_text(cause, "kind"), kind) != 0 ||
		    (name && (!path || strcmp(path, text(t, "%s/%s", t->tree, name)) != 0)))
			continue;
		for (size_t class = first; class < 4; class ++)
			ns += json_integer_value(
				json_array_get(json_object_get(cause, "by_length"), class));
	}
	return ns;
}

json_t *victim(struct live *t, const struct scene *scene, const char *name, int64_t waited)
{
	json_t *row = row_in(t, scene->rows, name), *cause;
	int64_t sum = 0, last = INT64_MAX;
	size_t i;

	print_message("%s: %+.3f%% against run_delay; %s\n", name,
		      100.0 * (double)(number(row, "wait") - waited) / (double)waited,
		      (char *)keep(t, json_dumps(json_object_get(row, "causes"), JSON_COMPACT)));
	assert_string_equal(row_text(row, "status"), "ok");
	assert_near(number(row, "wait"), waited, TOTAL_MARGIN * waited);
	json_array_foreach(json_object_get(row, "causes"), i, cause) {
		assert_true(number(cause, "wait") <= last);
		sum += last = number(cause, "wait");
	}
	assert_int_equal(sum, number(row, "wait"));
	assert_true(number(row, "p50") <= number(row, "p99") &&
		    number(row, "p99") <= number(row, "max"));
	return row;
}
