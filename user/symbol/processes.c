#include "symbol/processes.h"

#include <unistd.h>

#include "base/clock.h"
#include "symbol/proc_maps.h"

#define LINGER_NS NS_PER_SEC

/* How far up a process that is gone is traced, in search of one with the same memory. */
enum { ANCESTORS_MAX = 8 };

static struct process *find(const struct processes *processes, pid_t pid)
{
	struct process *process;

	HASH_FIND_INT(processes->index, &pid, process);
	return process;
}

static struct process *find_or_add(struct processes *processes, pid_t pid)
{
	struct process *process = find(processes, pid);

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(processes->index, pid, process);
	}
	return process;
}

static void reset(struct process *process)
{
	jit_finish(process->jit);
	process->jit = NULL;
	process->mappings.len = 0;
	process->sampled = process->unreadable = false;
	process->exited_ns = 0;
}

static void process_free(struct process *process)
{
	jit_finish(process->jit);
	vec_free(&process->mappings);
	free(process);
}

static size_t first_ending_after(const struct process *process, uint64_t address)
{
	size_t low = 0, high = process->mappings.len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (process->mappings.at[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct mapping *process_mapping(const struct process *process, uint64_t address)
{
	size_t at = first_ending_after(process, address);

	if (at == process->mappings.len || process->mappings.at[at].start > address)
		return NULL;
	return &process->mappings.at[at];
}

static bool means_the_same(const struct mapping *a, const struct mapping *b)
{
	return a->binary == b->binary &&
	       (!a->binary || a->start - a->offset == b->start - b->offset);
}

/* Lays a mapping over the others. Returns whether it changed the meaning of any address. */
static bool overlay(struct process *process, const struct mapping *fresh)
{
	size_t first = first_ending_after(process, fresh->start), end = first, count = 0;
	struct mapping pieces[3], *all = process->mappings.at;
	bool changed = false;

	for (; end < process->mappings.len && all[end].start < fresh->end; end++)
		changed |= !means_the_same(&all[end], fresh);
	if (end > first && all[first].start < fresh->start) {
		pieces[count] = all[first];
		pieces[count++].end = fresh->start;
	}
	pieces[count++] = *fresh;
	if (end > first && all[end - 1].end > fresh->end) {
		pieces[count] = all[end - 1];
		pieces[count].offset += fresh->end - pieces[count].start;
		pieces[count++].start = fresh->end;
	}
	all = vec_reserve(&process->mappings, process->mappings.len + count);
	memmove(all + first + count, all + end, (process->mappings.len - end) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	process->mappings.len += first + count - end;
	return changed;
}

static bool add_mapped(struct processes *processes, struct process *process,
		       const struct mapped *mapped, bool beside_file)
{
	struct mapping mapping = { .start = mapped->start,
				   .end = mapped->end,
				   .offset = mapped->offset,
				   .beside_file = beside_file,
				   .binary = binaries_find(processes->binaries, mapped) };

	return overlay(process, &mapping);
}

bool processes_map(struct processes *processes, pid_t pid, const struct mapped *mapped)
{
	struct process *process = find_or_add(processes, pid);
	const struct mapping *old = process_mapping(process, mapped->start);

	return add_mapped(processes, process, mapped, old && (old->binary || old->beside_file)) &&
	       process->sampled;
}

void processes_fork(struct processes *processes, pid_t pid, pid_t parent)
{
	struct process *child = find_or_add(processes, pid), *source = find(processes, parent);

	reset(child);
	child->parent = parent;
	child->complete = source && source->complete && !source->unreadable;
	if (!source)
		return;
	vec_each(mapping, &source->mappings) {
		vec_push(&child->mappings, *mapping);
		child->mappings.at[child->mappings.len - 1].tried = false;
	}
}

void processes_exec(struct processes *processes, pid_t pid)
{
	struct process *process = find_or_add(processes, pid);

	reset(process);
	process->complete = true;
}

void processes_exit(struct processes *processes, pid_t pid, uint64_t now)
{
	struct process *process = find(processes, pid);

	if (!process)
		return;
	process->exited_ns = now;
	jit_reopen_map(process->jit);
}

static bool exists(const struct processes *processes, pid_t pid)
{
	char *path = xasprintf("%s/%d", processes->binaries->procfs, pid);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

void processes_sweep(struct processes *processes, uint64_t now)
{
	for (struct process *each = processes->index, *next; each; each = next) {
		next = each->hh.next;
		/* Other threads can outlive the main one. */
		if (each->exited_ns && each->exited_ns + LINGER_NS < now &&
		    !exists(processes, each->pid)) {
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misreads uthash */
			HASH_DEL(processes->index, each);
			process_free(each);
		}
	}
}

void processes_invalidate(struct processes *processes)
{
	for (struct process *each = processes->index; each; each = each->hh.next) {
		each->mappings.len = 0;
		each->complete = false;
		/* Its exit may be among the lost records. */
		each->exited_ns = each->exited_ns ?: 1;
	}
}

static bool touches_a_file(const struct proc_maps *maps, size_t i)
{
	const struct proc_map *map = &maps->all.at[i];

	return (i > 0 && map[-1].mapped.inode && map[-1].mapped.end == map->mapped.start) ||
	       (i + 1 < maps->all.len && map[1].mapped.inode &&
		map[1].mapped.start == map->mapped.end);
}

/* Puts what pid maps now beneath what the records told, unless proc_maps_read() refuses. */
static bool read_maps(struct processes *processes, struct process *process, pid_t pid,
		      uint64_t stack_start)
{
	struct proc_maps maps = proc_maps_read(processes->binaries->procfs, pid, stack_start);
	struct process seen = { 0 };

	if (!maps.all.len)
		return false;
	for (size_t i = 0; i < maps.all.len; i++)
		if (maps.all.at[i].executable)
			add_mapped(processes, &seen, &maps.all.at[i].mapped,
				   touches_a_file(&maps, i));
	proc_maps_free(&maps);
	vec_each(mapping, &process->mappings)
		overlay(&seen, mapping);
	free(process->mappings.at);
	process->mappings = seen.mappings;
	return true;
}

static void complete(struct processes *processes, struct process *process,
		     const struct sample *sample)
{
	/* The thread first, because procfs shows no memory for a main thread that has exited. */
	bool found = sample->tid != sample->pid &&
		     read_maps(processes, process, sample->tid, sample->stack_start);
	pid_t pid = process->pid;

	for (int i = 0; i < ANCESTORS_MAX && pid && !found; i++) {
		const struct process *relative = find(processes, pid);

		found = read_maps(processes, process, pid, sample->stack_start);
		pid = relative ? relative->parent : 0;
	}
	process->complete = true;
	process->unreadable = !found;
}

struct process *processes_sampled(struct processes *processes, const struct sample *sample)
{
	struct process *process = find_or_add(processes, sample->pid);

	if (!process->complete && sample->stack_start)
		complete(processes, process, sample);
	process->sampled = true;
	process->mount_ns = sample->mount_ns ?: process->mount_ns;
	return process;
}

void processes_free(struct processes *processes)
{
	hash_release(processes->index, process_free);
}
