/* Each CPU's state and its tables of rows, and how user space is woken. */
#pragma once

#include "hierarchy.bpf.h"

#include "count_maps.h"

enum { MAX_PROBES = 24 };

const volatile struct count_layout layout;

/* How many wake-ups found the ring full. User space then does all that any of them can ask for. */
__u64 wakeups_missed;

/* User space sets the sizes of these two. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
} states SEC(".maps"), rows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} wakeups SEC(".maps");

static __always_inline void wake_reader(int reason, __u32 tgid)
{
	struct wakeup wakeup = { reason, tgid };

	if (!bpf_ringbuf_output(&wakeups, &wakeup, sizeof(wakeup), 0))
		return;
	__sync_fetch_and_add(&wakeups_missed, 1);
	/* The reader may have emptied the ring and looked at that count just before it rose. */
	bpf_ringbuf_output(&wakeups, &wakeup, sizeof(wakeup), BPF_RB_FORCE_WAKEUP);
}

static __always_inline struct cpu_state *active_state(__u32 cpu)
{
	struct cpu_state *state = bpf_map_lookup_elem(&states, &cpu);

	return state && state->active ? state : 0;
}

static __always_inline __u64 probe_owner_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, tgid) ? probe_cgroup_of(task) ?: OWNER_LOST : OWNER_IDLE;
}

static __always_inline bool has_task_key(const struct cpu_state *state)
{
	return layout.tasks && state->task_key;
}

/* Whose row takes the counts of the running task. */
static __always_inline __u64 row_owner(const struct cpu_state *state)
{
	return has_task_key(state) ? state->task_key : state->owner;
}

static __always_inline __u32 table_start(const struct cpu_state *state, __u32 cpu)
{
	return (cpu * 2 + state->table) * ((1U << layout.table_bits) + EXTRA_ROWS);
}

static __always_inline struct row_head *extra_row(const struct cpu_state *state, __u32 cpu,
						  __u32 which)
{
	__u32 index = table_start(state, cpu) + (1U << layout.table_bits) + which;

	return bpf_map_lookup_elem(&rows, &index);
}

static __always_inline void add_row(struct cpu_state *state, struct row_head *row, __u32 index,
				    __u64 owner)
{
	row->owner = owner;
	row->older = state->newest;
	state->newest = index + 1;
	if (++state->used == (1U << layout.table_bits) / 4)
		wake_reader(WAKE_TABLE_FILLING, 0);
}

/* Ids come in sequence, and multiplying by the golden ratio spreads a sequence almost evenly. */
static __always_inline __u32 row_hash(__u64 owner)
{
	return owner * 0x9e3779b97f4a7c15ULL >> (64 - layout.table_bits);
}

/* The row of this owner, or that of [lost] if there is no room. */
static __always_inline struct row_head *find_row(struct cpu_state *state, __u32 cpu, __u64 owner)
{
	__u32 size = 1U << layout.table_bits, base = table_start(state, cpu), index;
	__u32 hash = row_hash(owner);
	struct row_head *row;

#pragma nounroll
	for (int probe = 0; probe <= MAX_PROBES; probe++) {
		if (probe == MAX_PROBES)
			owner = OWNER_LOST;
		index = base +
			(probe == MAX_PROBES ? size + LOST_ROW : (hash + probe) & (size - 1));
		row = bpf_map_lookup_elem(&rows, &index);
		if (!row || row->owner == owner)
			return row;
		if (!row->owner) {
			add_row(state, row, index, owner);
			return row;
		}
	}
	return 0;
}
