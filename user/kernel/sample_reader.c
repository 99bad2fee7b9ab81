#include "kernel/sample_reader.h"

#include <stddef.h>
#include <sys/sysmacros.h>

#include "symbol/unwind.h"

/* Layouts from perf_event_open(2). */
struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, len, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent, tid, parent_tid;
};

struct sample_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time;
	uint32_t raw_size; /* padded, so that what follows is aligned again */
	char raw[];
};

static void count_slot(struct profile *profile, struct stack *stack,
		       const struct profile_slot *slot)
{
	if (stack)
		profile_count(profile, stack, (struct weight){ slot->samples, slot->period });
}

/* An ABI and registers, then the room for the stack, the stack, and how much of it was filled. */
static void decode_user_state(const uint64_t *words, struct sample *sample)
{
	uint64_t abi = *words++, room;

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	sample->regs = words;
	words += UNWIND_REGS;
	room = *words++;
	sample->stack = words;
	/* The unwinder knows only 64-bit frames. */
	if (room && abi == PERF_SAMPLE_REGS_ABI_64)
		sample->stack_size = words[room / sizeof(*words)];
}

static bool is_full(const struct sample_reader *reader, int depth, int room)
{
	return depth && (depth >= room || depth >= reader->max_stack);
}

static struct stack *record_stack(struct sample_reader *reader, struct cgroup *owner,
				  const struct sample_record *outer,
				  const struct profile_record *raw)
{
	struct sample sample = {
		.pid = (pid_t)outer->pid > 0 ? (pid_t)outer->pid : 0,
		.tid = (pid_t)outer->tid,
		.mount_ns = raw->mount_ns,
		.stack_start = raw->stack_start,
		.started_ns = raw->started_ns + reader->epoch_ns,
		.taken_ns = outer->time + reader->epoch_ns,
		.comm = raw->comm,
		.kernel = (const uint64_t *)raw->frames,
		.kernel_depth = raw->kernel_depth,
		.user = (const uint64_t *)raw->frames + raw->kernel_depth,
		.user_depth = raw->user_depth,
		.truncated = is_full(reader, raw->kernel_depth, PROFILE_KERNEL_FRAMES) ||
			     is_full(reader, raw->user_depth, PROFILE_USER_FRAMES),
	};

	if (reader->copies_stack)
		decode_user_state((const void *)(outer->raw + outer->raw_size), &sample);
	return recorder_add(reader->recorder, owner, &sample);
}

static void on_sample(struct sample_reader *reader, int cpu, const struct sample_record *outer)
{
	struct profile *profile = reader->recorder->profile;
	struct profile_record raw;
	struct stack **stack;
	struct cgroup *owner;

	memcpy(&raw, outer->raw, outer->raw_size < sizeof(raw) ? outer->raw_size : sizeof(raw));
	stack = &reader->tenants[(size_t)cpu * PROFILE_SLOTS + raw.slot];
	count_slot(profile, *stack, &raw.evicted);
	owner = scope_owner(reader->scope, raw.cgroup_id, reader->now);
	*stack = owner ? record_stack(reader, owner, outer, &raw) : NULL;
	if (owner)
		profile_count(profile, *stack, (struct weight){ 1, raw.period });
	else
		reader->ignored[raw.cgroup_id % PROFILE_IGNORED] = raw.cgroup_id;
}

static void on_mmap(struct sample_reader *reader, const struct mmap2_record *record)
{
	struct mapped mapped = { .start = record->start,
				 .end = record->start + record->len,
				 .offset = record->offset,
				 .device = makedev(record->major, record->minor),
				 .inode = record->inode,
				 .path = record->path };

	if (processes_map(&reader->recorder->processes, (pid_t)record->pid, &mapped))
		++*reader->salt;
}

static void on_task(struct sample_reader *reader, const struct task_record *record)
{
	struct processes *processes = &reader->recorder->processes;
	pid_t pid = (pid_t)record->pid;

	if (record->header.type == PERF_RECORD_COMM) {
		if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			processes_exec(processes, pid);
	} else if (record->pid != record->tid) {
		return;
	} else if (record->header.type == PERF_RECORD_FORK) {
		processes_fork(processes, pid, (pid_t)record->parent);
	} else {
		processes_exit(processes, pid, reader->now);
	}
}

void sample_reader_handle(void *context, int cpu, struct perf_event_header *record)
{
	struct sample_reader *reader = context;
	/* The records that have a pid start with it. It is 0 outside our namespace. */
	bool visible = (pid_t)((const struct task_record *)record)->pid > 0;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		on_sample(reader, cpu, (const void *)record);
		break;
	case PERF_RECORD_MMAP2:
		if (visible)
			on_mmap(reader, (const void *)record);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (visible)
			on_task(reader, (const void *)record);
		break;
	case PERF_RECORD_LOST:
		/* BPF counts the samples among them. */
		processes_invalidate(&reader->recorder->processes);
		++*reader->salt;
		break;
	case PERF_RECORD_THROTTLE:
		reader->recorder->profile->throttles++;
		break;
	}
}

uint64_t sample_reader_count(const struct sample_reader *reader)
{
	uint64_t count = reader->recorder->profile->total.samples;

	for (size_t i = 0; i < (size_t)reader->cpu_limit * PROFILE_SLOTS; i++)
		if (reader->tenants[i])
			count += reader->cpus[i / PROFILE_SLOTS].slots[i % PROFILE_SLOTS].samples;
	return count;
}

void sample_reader_finish(struct sample_reader *reader)
{
	struct profile *profile = reader->recorder->profile;

	for (int cpu = 0; cpu < reader->cpu_limit; cpu++) {
		profile->lost += reader->cpus[cpu].lost;
		for (int slot = 0; slot < PROFILE_SLOTS; slot++)
			count_slot(profile, reader->tenants[(size_t)cpu * PROFILE_SLOTS + slot],
				   &reader->cpus[cpu].slots[slot]);
	}
}
