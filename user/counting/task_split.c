#include "counting/task_split.h"

#include "base/clock.h"
#include "base/log.h"

#include "count.skel.h"

/* A wait is charged when it ends, which can be some time after its culprit last ran. */
#define TASK_AFTERLIFE_NS (3 * NS_PER_SEC)

static struct split_rule *rule_of(const struct task_split *split)
{
	return &split->program->bpf->bss->split;
}

/* Returns the highest id that was judged. */
static uint64_t mark_cgroups(const struct task_split *split, uint64_t *bitmap)
{
	const struct task_scope *scope = &split->scope;
	uint64_t newest = 0;

	scope->update(scope->context);
	cgroup_each(cgroup, split->tree) {
		if (!cgroup_is_real(cgroup))
			continue;
		newest = MAX(newest, cgroup->id);
		if (scope->wants(scope->context, cgroup))
			bitmap[split_word(cgroup->id)] |= split_bit(cgroup->id);
	}
	return newest;
}

static void mark_listed(const struct task_list *listed, uint64_t *bitmap)
{
	vec_each(task, listed)
		bitmap[split_word(task->tid ?: task->pid)] |= split_bit(task->tid ?: task->pid);
}

/* BPF reads the rule meanwhile. Each word changes at once, and the bitmap before the newest id. */
static void update_bitmap(const struct task_split *split)
{
	struct split_rule *rule = rule_of(split);
	uint64_t *bitmap = xcalloc(SPLIT_WORDS, sizeof(*bitmap)), newest = 0;

	if (split->scope.listed)
		mark_listed(split->scope.listed, bitmap);
	else if (split->scope.wants)
		newest = mark_cgroups(split, bitmap);
	for (size_t i = 0; i < SPLIT_WORDS; i++)
		if (rule->bitmap[i] != bitmap[i])
			__atomic_store_n(&rule->bitmap[i], bitmap[i], __ATOMIC_SEQ_CST);
	__atomic_store_n(&rule->newest_cgroup, newest, __ATOMIC_SEQ_CST);
	free(bitmap);
}

void task_split_set_scope(struct task_split *split, const struct task_scope *scope)
{
	struct split_rule *rule = rule_of(split);

	split->scope = *scope;
	if (scope->level) {
		rule->threads = scope->level == TASKS_THREADS;
		rule->culprits = scope->culprits;
		rule->by_pid = scope->listed != NULL;
		update_bitmap(split);
	}
	__atomic_store_n(&rule->on, scope->level != TASKS_OFF, __ATOMIC_SEQ_CST);
}

void task_split_read_note(struct task_split *split, const struct row_head *row)
{
	const void *note = &row->words[split->program->layout.words];

	if (owner_is_task(row->owner) && !tasks_note(&split->tasks, row->owner, note, now_ns()))
		split->confused = true;
}

/* BPF also gives keys to tasks that merely share a bit, and to those of new cgroups. */
static bool is_in_scope(const struct task_split *split, const struct task *task)
{
	const struct task_scope *scope = &split->scope;

	if (scope->listed)
		return task_list_has(scope->listed, &task->id);
	return scope->level && (!scope->wants || scope->wants(scope->context, task->node.parent));
}

/* `unknown` takes the place of a key that no note has explained. */
static struct task *resolve(const struct task_split *split, uint64_t *owner, uint64_t unknown)
{
	struct task *task;

	if (!owner_is_task(*owner))
		return NULL;
	task = tasks_find(split->tasks, *owner);
	*owner = task ? task->cgroup_id : unknown;
	return task && task_find_cgroup(task, split->tree) && is_in_scope(split, task) ? task
										       : NULL;
}

static void check_refusals(struct task_split *split, struct snapshot *snapshot)
{
	uint64_t refused =
		__atomic_load_n(&split->program->bpf->bss->tasks_refused, __ATOMIC_RELAXED);

	snapshot->tasks_incomplete = refused != split->refused || split->confused;
	split->confused = false;
	split->refused = refused;
	if (!snapshot->tasks_incomplete || split->warned)
		return;
	split->warned = true;
	log_warn("more tasks ran than could be read in time, so their counts are partial; "
		 "those of their cgroups are whole");
}

void task_split_resolve(struct task_split *split, struct snapshot *snapshot)
{
	/* First, because a snapshot does not hold its tasks. */
	tasks_prune(&split->tasks, split->resolved_ns - MIN(split->resolved_ns, TASK_AFTERLIFE_NS));
	split->resolved_ns = snapshot->end_ns;
	if (split->scope.level)
		update_bitmap(split);
	vec_each(slice, &snapshot->slices) {
		struct task *task = resolve(split, &slice->owner, CGROUP_ID_LOST);

		slice->task = split->scope.culprits ? NULL : task;
	}
	vec_each(wait, &snapshot->waits) {
		wait->victim_task = resolve(split, &wait->victim, CGROUP_ID_LOST);
		wait->culprit_task = resolve(split, &wait->culprit, 0);
	}
	check_refusals(split, snapshot);
}

void task_split_free(struct task_split *split)
{
	tasks_free(&split->tasks);
}
