#include "profile/sample_reader.h"

#include <stddef.h>
#include <sys/sysmacros.h>

#include "symbol/unwind.h"
#include "wait_maps.h"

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

/* What the waits that bear this id were called by. */
struct user_stack {
	uint64_t id;
	const struct stack *stack;
	UT_hash_handle hh;
};

static struct frame *reply_frame(struct sample_reader *reader, uint64_t key)
{
	struct cgroup *server = cgroup_tree_find(reader->scope->tree, key & KEY_CGROUP_MASK);

	if (reason_of_key(key) == REASON_REPLY_REMOTE)
		return recorder_reply_frame(reader->recorder, key, "another host");
	if (reason_of_key(key) != REASON_REPLY)
		return NULL;
	if (!server)
		return recorder_reply_frame(reader->recorder, key, "an unknown server");
	return recorder_reply_frame(reader->recorder, key,
				    namer_labels(reader->scope->namer, server, reader->now)->title
					    ?: server->path);
}

static void count_slot(struct sample_reader *reader, struct stack *stack,
		       const struct profile_slot *slot)
{
	if (stack && slot->samples)
		recorder_count(reader->recorder, stack,
			       (struct recorded){
				       slot->samples, slot->period, slot->cpu_wait, slot->idle,
				       slot->reason ? reply_frame(reader, slot->reason) : NULL });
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

/* The chain of a precise event is the kernel's own, in which each part starts with a marker. */
static void drop_marker(const uint64_t **frames, size_t *depth)
{
	while (*depth && **frames >= (uint64_t)PERF_CONTEXT_MAX) {
		++*frames;
		--*depth;
	}
}

/* The chain starts where the interrupt came, which can be past the event, even in the kernel. */
static void use_precise_address(struct profile_record *raw, struct sample *sample)
{
	const uint64_t *frames = (const uint64_t *)raw->frames;

	drop_marker(&sample->kernel, &sample->kernel_depth);
	drop_marker(&sample->user, &sample->user_depth);
	if ((int64_t)raw->precise_address > 0) {
		sample->kernel_depth = 0;
		if (sample->user_depth)
			raw->frames[sample->user - frames] = raw->precise_address;
	} else if (sample->kernel_depth) {
		raw->frames[sample->kernel - frames] = raw->precise_address;
	} else {
		sample->kernel = (const uint64_t *)&raw->precise_address;
		sample->kernel_depth = 1;
	}
}

static void describe(const struct sample_reader *reader, struct profile_record *raw,
		     struct sample *sample)
{
	sample->mount_ns = raw->mount_ns;
	sample->stack_start = raw->stack_start;
	sample->started_ns = raw->started_ns + reader->epoch_ns;
	sample->comm = raw->comm;
	sample->kernel = (const uint64_t *)raw->frames;
	sample->kernel_depth = raw->kernel_depth;
	sample->kernel_truncated = is_full(reader, raw->kernel_depth, PROFILE_KERNEL_FRAMES);
	sample->user = sample->kernel + raw->kernel_depth;
	sample->user_depth = raw->user_depth;
	if (raw->walk == PROFILE_WALK_POINTERS) {
		sample->truncated = is_full(reader, raw->user_depth, PROFILE_USER_FRAMES);
	} else {
		sample->walked_by =
			raw->walk == PROFILE_WALK_GUESS ? WALKED_BY_GUESS : WALKED_BY_RULES;
		sample->truncated =
			raw->walk == PROFILE_WALK_STUCK || raw->user_depth >= PROFILE_USER_FRAMES;
	}
	if (raw->precise_address)
		use_precise_address(raw, sample);
}

/* A new rule takes its key's own place, and moves the rule that was there to the one beside it. */
static void store_rule(struct profile_rule *rules, uint64_t key, uint64_t rule)
{
	struct profile_rule *own = &rules[key % PROFILE_RULES];
	struct profile_rule *beside = &rules[(key ^ 1) % PROFILE_RULES];

	if ((own->check ^ own->rule) == key || (beside->check ^ beside->rule) == key)
		return;
	if (own->rule)
		*beside = *own;
	*own = (struct profile_rule){ .check = key ^ rule, .rule = rule };
}

static void store_rules(struct sample_reader *reader, const struct profile_record *raw)
{
	uint64_t process = profile_process_key(raw, *reader->salt);

	vec_each(found, &reader->recorder->symbolizer.walked.rules)
		if (reader->rules && found->rule.base != UNWIND_NO_RULE)
			store_rule(reader->rules, profile_mix(process, found->address),
				   found->rule.bits);
}

static void keep_user_stack(struct sample_reader *reader, uint64_t id, const struct stack *stack)
{
	struct user_stack *known;

	HASH_FIND(hh, reader->user_stacks, &id, sizeof(id), known);
	/* Those for a single use are no more than the threads. */
	if (known || (!(id & PROFILE_SINGLE_USE) &&
		      !profile_reserve(reader->recorder->profile, sizeof(*known))))
		return;
	known = xcalloc(1, sizeof(*known));
	*known = (struct user_stack){ .id = id, .stack = stack };
	HASH_ADD(hh, reader->user_stacks, id, sizeof(id), known);
}

static const struct stack *take_user_stack(struct sample_reader *reader, uint64_t id)
{
	const struct stack *stack;
	struct user_stack *known;

	HASH_FIND(hh, reader->user_stacks, &id, sizeof(id), known);
	stack = known ? known->stack : NULL;
	if (known && id & PROFILE_SINGLE_USE) {
		HASH_DEL(reader->user_stacks, known);
		free(known);
	}
	return stack;
}

struct cgroup *sample_reader_owner(struct sample_reader *reader, uint64_t cgroup_id)
{
	struct cgroup *owner = scope_owner(reader->scope, cgroup_id, reader->now);

	if (!owner)
		reader->ignored[cgroup_id % PROFILE_IGNORED] = cgroup_id;
	return owner;
}

/* A wait can outlast its cgroup, so it goes to the owner that its user stack had. */
static struct stack *stack_of_wait(struct sample_reader *reader, const struct profile_record *raw,
				   const struct sample *sample)
{
	const struct stack *user = take_user_stack(reader, raw->stack_id);
	struct cgroup *owner = user ? user->cgroup : sample_reader_owner(reader, raw->cgroup_id);

	return owner ? recorder_add_wait(reader->recorder, owner, sample, user) : NULL;
}

/* Returns the stack that the record's repeats are to be counted for, if any. */
static struct stack *add_record(struct sample_reader *reader, struct profile_record *raw,
				struct sample sample)
{
	struct cgroup *owner =
		raw->kind == PROFILE_WAIT ? NULL : sample_reader_owner(reader, raw->cgroup_id);
	struct stack *stack = NULL;

	describe(reader, raw, &sample);
	if (raw->kind == PROFILE_WAIT)
		stack = stack_of_wait(reader, raw, &sample);
	else if (owner && raw->kind == PROFILE_SAMPLE)
		stack = recorder_add(reader->recorder, owner, &sample);
	else if (owner)
		keep_user_stack(reader, raw->stack_id,
				recorder_add_user_stack(reader->recorder, owner, &sample));
	if (owner)
		store_rules(reader, raw);
	count_slot(
		reader, stack,
		&(struct profile_slot){ 0, raw->reason, 1, raw->period, raw->cpu_wait, raw->idle });
	return stack;
}

void sample_reader_add(struct sample_reader *reader, struct profile_record *raw,
		       struct sample sample)
{
	add_record(reader, raw, sample);
}

static void on_sample(struct sample_reader *reader, const struct sample_ring *ring,
		      const struct sample_record *outer)
{
	struct sample sample = { .pid = (pid_t)outer->pid > 0 ? (pid_t)outer->pid : 0,
				 .tid = (pid_t)outer->tid,
				 .taken_ns = outer->time + reader->epoch_ns };
	struct stack *stack, **held;
	struct profile_record raw;

	memcpy(&raw, outer->raw, outer->raw_size < sizeof(raw) ? outer->raw_size : sizeof(raw));
	if (ring->has_stacks)
		decode_user_state((const void *)(outer->raw + outer->raw_size), &sample);
	stack = add_record(reader, &raw, sample);
	if (ring->has_stacks || raw.kind == PROFILE_USER_STACK)
		return;
	held = &reader->slot_stacks[(size_t)ring->cpu * PROFILE_SLOTS + raw.slot];
	count_slot(reader, *held, &raw.evicted);
	*held = stack;
}

static void on_mmap(struct sample_reader *reader, const struct mmap2_record *record)
{
	struct mapped mapped = { .start = record->start,
				 .end = record->start + record->len,
				 .offset = record->offset,
				 .device = makedev(record->major, record->minor),
				 .inode = record->inode,
				 .path = record->path };

	if (processes_map(&reader->recorder->symbolizer.processes, (pid_t)record->pid, &mapped))
		++*reader->salt;
}

static void on_task(struct sample_reader *reader, const struct task_record *record)
{
	struct processes *processes = &reader->recorder->symbolizer.processes;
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

void sample_reader_invalidate(struct sample_reader *reader)
{
	processes_invalidate(&reader->recorder->symbolizer.processes);
	++*reader->salt;
}

void sample_reader_handle(void *context, const struct sample_ring *ring,
			  struct perf_event_header *record)
{
	struct sample_reader *reader = context;
	/* The records that have a pid start with it. It is 0 outside our namespace. */
	bool visible = (pid_t)((const struct task_record *)record)->pid > 0;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		on_sample(reader, ring, (const void *)record);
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
		if (!ring->has_stacks)
			sample_reader_invalidate(reader);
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
		if (reader->slot_stacks[i])
			count += reader->cpus[i / PROFILE_SLOTS].slots[i % PROFILE_SLOTS].samples;
	return count;
}

void sample_reader_finish(struct sample_reader *reader)
{
	struct profile *profile = reader->recorder->profile;

	for (int cpu = 0; cpu < reader->cpu_limit; cpu++) {
		profile->lost += reader->cpus[cpu].lost;
		for (int slot = 0; slot < PROFILE_SLOTS; slot++)
			count_slot(reader, reader->slot_stacks[(size_t)cpu * PROFILE_SLOTS + slot],
				   &reader->cpus[cpu].slots[slot]);
	}
}

void sample_reader_free(struct sample_reader *reader)
{
	hash_release(reader->user_stacks, free);
}
