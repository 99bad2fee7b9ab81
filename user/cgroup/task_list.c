#include "cgroup/task_list.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU

static int add_id(struct task_list *list, const char *word, bool thread, struct error *err)
{
	const char *option = thread ? "-t" : "-p";
	struct listed_task task = { 0 };
	uint64_t id;

	if (parse_u64(word, &id) || !id || id >> TASK_ID_BITS)
		return error_usage(err, "%s takes %s ids such as 1234,5678, not '%s'", option,
				   thread ? "thread" : "process", word);
	*(thread ? &task.tid : &task.pid) = id;
	vec_each(known, list)
		if (known->pid == task.pid && known->tid == task.tid)
			return 0;
	if (list->len == MAX_LISTED_TASKS)
		return error_usage(err, "%s takes at most %d ids; use --per-%s for more", option,
				   MAX_LISTED_TASKS, thread ? "thread" : "process");
	vec_push(list, task);
	return 0;
}

int task_list_parse(struct task_list *list, const char *text, bool threads, struct error *err)
{
	static const char separators[] = ", \t\r\n";
	char *copy = xstrdup(text), *rest, *word = strtok_r(copy, separators, &rest);
	int ret = word ? 0 : add_id(list, text, threads, err);

	for (; word && !ret; word = strtok_r(NULL, separators, &rest))
		ret = add_id(list, word, threads, err);
	free(copy);
	return ret;
}

static char *read_file(const struct host_paths *paths, const struct listed_task *task,
		       const char *name)
{
	return file_read("%s/proc/%u/%s", paths->root, task->tid ?: task->pid, name);
}

/* The kernel escapes the newlines in a task's name there, so no name can pass for a field. */
static const char *status_field(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? line + strlen(label) : "";
}

/* [lost] if the cgroup cannot be seen, as from another cgroup namespace. */
static struct cgroup *find_cgroup(char *lines, const struct cgroup_mount *mount,
				  struct cgroup_tree *tree)
{
	while (lines) {
		char *line = strsep(&lines, "\n"), *number = strsep(&line, ":");

		strsep(&line, ":");
		if (!line || strtol(number, NULL, 10) != mount->hierarchy)
			continue;
		cgroup_each(cgroup, tree)
			if (!cgroup->removed_ns && strcmp(cgroup->path, line) == 0)
				return cgroup;
	}
	return tree->lost;
}

static int find_process(struct listed_task *task, const struct host_paths *paths, struct error *err)
{
	char *status = read_file(paths, task, "status");
	uint32_t pid = status ? strtoul(status_field(status, "\nTgid:\t"), NULL, 10) : 0;

	free(status);
	if (!pid)
		return error_set(err, -ESRCH, "there is no %s %u", task->tid ? "thread" : "process",
				 task->tid ?: task->pid);
	if (!task->tid && pid != task->pid)
		return error_usage(err, "%u is a thread of process %u; give -t %u or -p %u",
				   task->pid, pid, task->pid, pid);
	task->pid = pid;
	return 0;
}

/* BPF sees the host's ids, so an id from another namespace would select the wrong task. */
static bool shows_host_ids(const struct host_paths *paths)
{
	char *init = xasprintf("%s/proc/1/ns/pid", paths->root);
	char *self = xasprintf("%s/proc/self/ns/pid", paths->root);
	struct stat info;
	bool known = stat(init, &info) == 0 || stat(self, &info) == 0;

	free(init);
	free(self);
	return !known || info.st_ino == INITIAL_PID_NAMESPACE;
}

int task_list_look_up(struct task_list *list, const struct host_paths *paths,
		      const struct cgroup_mount *mount, struct cgroup_tree *tree, struct error *err)
{
	if (list->len && !shows_host_ids(paths))
		return error_usage(err, "-p and -t take the host's ids, which cannot be seen from "
					"here; run in its pid namespace, or give --host-root");
	vec_each(task, list) {
		int ret = find_process(task, paths, err);
		char *comm, *cgroups;

		if (ret)
			return ret;
		comm = read_file(paths, task, "comm");
		cgroups = read_file(paths, task, "cgroup");
		snprintf(task->comm, sizeof(task->comm), "%s", comm ?: "");
		task->cgroup = cgroup_hold(find_cgroup(cgroups, mount, tree));
		free(comm);
		free(cgroups);
	}
	return 0;
}

/* A process whose first thread has exited is a zombie too, while its other threads run on. */
static bool has_ended(const struct listed_task *task, const struct host_paths *paths)
{
	char *status = read_file(paths, task, "status");
	bool ended = !status ||
		     (*status_field(status, "\nState:\t") == 'Z' &&
		      (task->tid || strtol(status_field(status, "\nThreads:\t"), NULL, 10) < 2));

	free(status);
	return ended;
}

bool task_list_has_ended(const struct task_list *list, const struct host_paths *paths)
{
	vec_each(task, list)
		if (!has_ended(task, paths))
			return false;
	return true;
}

bool task_list_has_threads(const struct task_list *list)
{
	vec_each(task, list)
		if (task->tid)
			return true;
	return false;
}

bool task_list_has(const struct task_list *list, const struct task_id *id)
{
	vec_each(task, list)
		if (listed_task_is(task, id))
			return true;
	return false;
}
