#include "cgroup/task.h"

int task_id_compare(const struct task_id *a, const struct task_id *b)
{
	const uint64_t left[] = { a->pid, a->process_start, a->tid, a->thread_start };
	const uint64_t right[] = { b->pid, b->process_start, b->tid, b->thread_start };

	for (size_t i = 0; i < ARRAY_SIZE(left); i++)
		if (left[i] != right[i])
			return left[i] < right[i] ? -1 : 1;
	return 0;
}

struct task *tasks_find(struct task *tasks, uint64_t key)
{
	struct task *task;

	HASH_FIND_BYHASHVALUE(hh, tasks, &key, sizeof(key), hash_number(key), task);
	return task;
}

static struct task *add_task(struct task **tasks, uint64_t key, const struct task_note *note)
{
	struct task *task = xcalloc(1, sizeof(*task));

	task->node.id = key;
	task->id =
		(struct task_id){ note->pid, note->tid, note->process_start, note->thread_start };
	task->cgroup_id = note->cgroup;
	HASH_ADD_BYHASHVALUE(hh, *tasks, node.id, sizeof(key), hash_number(key), task);
	return task;
}

static bool is_note_of(const struct task_note *note, const struct task *task)
{
	return note->cgroup == task->cgroup_id && note->process_start == task->id.process_start &&
	       note->thread_start == task->id.thread_start;
}

bool tasks_note(struct task **tasks, uint64_t key, const struct task_note *note, uint64_t now)
{
	struct task *task = tasks_find(*tasks, key);

	if (!task && !note->cgroup)
		return true;
	task = task ?: add_task(tasks, key, note);
	if (note->cgroup && !is_note_of(note, task))
		return false;
	task->seen_ns = now;
	/* CPUs are read one after another, so an older name can come after a newer one. */
	if (note->named_ns <= task->named_ns)
		return true;
	task->named_ns = note->named_ns;
	memcpy(task->process_comm, note->process_comm, TASK_COMM_BYTES - 1);
	memcpy(task->thread_comm, note->thread_comm, TASK_COMM_BYTES - 1);
	return true;
}

bool task_find_cgroup(struct task *task, const struct cgroup_tree *tree)
{
	struct cgroup *cgroup = task->node.parent ?: cgroup_tree_find(tree, task->cgroup_id);

	if (cgroup && !task->node.parent) {
		task->node.parent = cgroup_hold(cgroup);
		task->node.depth = cgroup->depth + 1;
	}
	return cgroup;
}

static void task_free(struct task *task)
{
	if (task->node.parent)
		cgroup_release(task->node.parent);
	free(task);
}

void tasks_prune(struct task **tasks, uint64_t before_ns)
{
	for (struct task *task = *tasks, *next; task; task = next) {
		next = task->hh.next;
		if (task->node.holds || task->seen_ns >= before_ns)
			continue;
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the head has no predecessor */
		HASH_DELETE(hh, *tasks, task);
		task_free(task);
	}
}

void tasks_free(struct task **tasks)
{
	struct task *task = *tasks;

	HASH_CLEAR(hh, *tasks);
	for (struct task *next; task; task = next) {
		next = task->hh.next;
		task_free(task);
	}
}
