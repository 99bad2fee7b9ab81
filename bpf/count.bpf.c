// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Charges each CPU's counters to the cgroup that had the CPU. include/count_maps.h has the layout.
 *
 * A CPU's state is touched only on that CPU, and never from two programs at once: the switch and
 * attach hooks run with interrupts off, and a flush runs in an interrupt or with preemption off.
 */
#include "hierarchy.bpf.h"

#include "count_maps.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#ifndef NO_CAST
/* Linux 6.2 and later. The verifier turns the call into a move, and the load needs no helper. */
extern void *bpf_rdonly_cast(void *object, __u32 type) __ksym;
#endif

enum { MAX_PROBES = 24 };

const volatile struct count_layout layout;
struct located_event located;

/* User space sets the sizes of these three. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
} states SEC(".maps"), rows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} wakeups SEC(".maps");

static __always_inline void wake_reader(int reason, __u32 tgid)
{
	struct wakeup wakeup = { reason, tgid };

	bpf_ringbuf_output(&wakeups, &wakeup, sizeof(wakeup), 0);
}

static __always_inline struct cpu_state *active_state(__u32 cpu)
{
	struct cpu_state *state = bpf_map_lookup_elem(&states, &cpu);

	return state && state->active ? state : 0;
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
static __always_inline struct row_head *owner_row(struct cpu_state *state, __u32 cpu)
{
	__u32 size = 1U << layout.table_bits, base = (cpu * 2 + state->table) * (size + 1), index;
	__u64 owner = state->owner;
	__u32 hash = owner * 0x9e3779b97f4a7c15ULL >> (64 - layout.table_bits);
	struct row_head *row;

#pragma nounroll
	for (int probe = 0; probe <= MAX_PROBES; probe++) {
		if (probe == MAX_PROBES)
			owner = OWNER_LOST;
		index = base + (probe == MAX_PROBES ? size : (hash + probe) & (size - 1));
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

/* A reading below the last means that a tick was credited early and has not come yet. */
static __always_inline void advance(struct word_state *word, __u64 *sum, __u64 now, __u32 ticks)
{
	__s64 growth = now + !!(word->ticks & ticks) - word->last;

	growth &= ~(growth >> 63);
	word->last += growth;
	*sum += growth;
}

/* Only the switch hook's kind of program may cast. */
static __always_inline __u64 load_count(__u64 address, bool may_cast __attribute__((unused)))
{
	struct perf_event *event = (struct perf_event *)address;
	__u64 count = 0;

#ifndef NO_CAST
	if (may_cast) {
		event = bpf_rdonly_cast(event, bpf_core_type_id_kernel(struct perf_event));
		return *(__u64 *)&event->count;
	}
#endif
	bpf_probe_read_kernel(&count, sizeof(count), &event->count);
	return count;
}

/* To give the times the kernel reads a clock, so only a group's leader asks for them. */
static __always_inline bool call_helper(__u32 index, bool timed, struct bpf_perf_event_value *value)
{
	if (timed && layout.helper_has_times)
		return !bpf_perf_event_read_value(&events, index, value, sizeof(*value));
	*value = (struct bpf_perf_event_value){ .counter = bpf_perf_event_read(&events, index) };
	if (timed)
		value->running = bpf_perf_event_read(&events, index + GROUP_CLOCK_SLOT);
	return (__s64)(value->counter | value->running) >= 0;
}

static __always_inline void read_words(struct word_state *word, __u64 *sum, __u32 index, bool timed,
				       __u32 ticks)
{
	struct bpf_perf_event_value value;

	if (!word->source)
		return;
	if (!call_helper(index, timed, &value)) {
		word->errors++;
		word->stale = 1;
	} else if (word->stale) {
		/* Whose the growth since the last good read was is unknown. `errors` says so. */
		word->stale = 0;
		word->last = value.counter;
		if (timed) {
			word[1].last = value.enabled;
			word[2].last = value.running;
		}
	} else {
		advance(word, sum, value.counter, timed ? 0 : ticks);
		if (timed) {
			advance(word + 1, sum + 1, value.enabled, 0);
			advance(word + 2, sum + 2, value.running, 0);
		}
	}
}

/* Gives the owner all that was counted since it got the CPU, or since the last flush. */
static __always_inline void credit(struct cpu_state *state, __u32 cpu, __u32 ticks, bool may_cast)
{
	struct row_head *row = owner_row(state, cpu);
	__u64 first = cpu * layout.words, i = 0;

	if (!row)
		return;
	if (layout.needs_clock) {
		__u64 now = bpf_ktime_get_ns();

		row->ns += now - state->last_ns;
		state->last_ns = now;
	}
	row->switches += state->switches;
	state->switches = 0;
	for (; i < layout.direct; i++)
		if (state->words[i].source)
			advance(&state->words[i], &row->words[i],
				load_count(state->words[i].source, may_cast), ticks);
	for (; i < layout.direct + layout.plain; i++)
		read_words(&state->words[i], &row->words[i], first + i, false, ticks);
	for (; i < layout.words; i += 3)
		read_words(&state->words[i], &row->words[i], first + i, true, ticks);
}

/*
 * Some kernels leave a few switches untraced, and then the task on the CPU is not the one that we
 * saw arrive. The owner keeps the switch that we missed; what was counted goes to the task found.
 */
static __always_inline void catch_up(struct cpu_state *state, __u32 cpu, __u32 tgid, __u64 found)
{
	struct row_head *row = owner_row(state, cpu);

	/* Mostly it is the one that was interrupted, and it may have been moved only just now. */
	if (tgid == state->previous_tgid)
		found = state->previous_owner;
	if (row)
		row->switches += state->switches + 1;
	state->switches = 0;
	state->untraced++;
	if (found == state->owner)
		return;
	if (row)
		row->blurred = 1;
	state->owner = found ? found : OWNER_LOST;
	row = owner_row(state, cpu);
	if (row)
		row->blurred = 1;
}

SEC("tp_btf/sched_switch")
int cgperf_switch(__u64 *args)
{
	struct task_struct *prev = (void *)args[1], *next = (void *)args[2];
	__u32 cpu = bpf_get_smp_processor_id(), tgid = next->tgid, ticks = TICKS_AT_SWITCH;
	struct cpu_state *state = active_state(cpu);
	__u64 owner = tgid ? cgroup_of(next) : OWNER_IDLE;

	if (!state)
		return 0;
	if (state->tgid != (__u32)prev->tgid)
		catch_up(state, cpu, prev->tgid, prev->tgid ? cgroup_of(prev) : OWNER_IDLE);
	state->previous_tgid = prev->tgid;
	state->previous_owner = state->owner;
	state->tgid = tgid;
	state->switches++;
	if (owner == state->owner)
		return 0;
	if (layout.any_cgroup_switches && perf_css(prev) != perf_css(next))
		ticks |= TICKS_AT_CGROUP_SWITCH;
	credit(state, cpu, ticks, true);
	state->owner = owner ? owner : OWNER_LOST;
	return 0;
}

/* Credits the owner, and passes the CPU to the cgroup that the running task is in by now. */
static __always_inline void flush(struct cpu_state *state, __u32 cpu)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u32 tgid = BPF_CORE_READ(task, tgid);
	__u64 owner = tgid ? probe_cgroup_of(task) : OWNER_IDLE;

	if (state->tgid != tgid)
		catch_up(state, cpu, tgid, owner);
	credit(state, cpu, 0, false);
	state->previous_tgid = NO_TGID;
	state->tgid = tgid;
	state->owner = owner ? owner : OWNER_LOST;
}

/* Run by user space on one CPU. After a swap it returns the list of the table that was left. */
SEC("raw_tp")
int cgperf_flush(__u64 *args)
{
	__u32 cpu = bpf_get_smp_processor_id(), newest;
	struct cpu_state *state = active_state(cpu);

	if (!state)
		return 0;
	flush(state, cpu);
	if (args[0] != FLUSH_AND_SWAP)
		return 0;
	newest = state->newest;
	state->table ^= 1;
	state->newest = state->used = 0;
	return (int)newest;
}

/*
 * A running task changes cgroup with no switch. BPF cannot interrupt another CPU; user space can.
 */
SEC("tp_btf/cgroup_attach_task")
int cgperf_moved(__u64 *args)
{
	struct cgroup *to = (void *)args[0];
	struct task_struct *task = (void *)args[2];
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_state *state = active_state(cpu);

	if (to->root->hierarchy_id != hierarchy)
		return 0;
	if (state && state->tgid == (__u32)task->tgid)
		flush(state, cpu);
	wake_reader(WAKE_TASK_MOVED, task->tgid);
	return 0;
}

/* Once a CPU has been offline its counters stay frozen, though every read of them succeeds. */
SEC("tp_btf/cpuhp_exit")
int cgperf_hotplug(__u64 *args)
{
	__u32 cpu = args[0];
	struct cpu_state *state = bpf_map_lookup_elem(&states, &cpu);

	if (state && !state->hotplugged) {
		state->hotplugged = 1;
		wake_reader(WAKE_HOTPLUG, 0);
	}
	return 0;
}

/* Run by user space in its own context: finds the perf event behind one of its descriptors. */
SEC("raw_tp")
int cgperf_locate(__u64 *args)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct file **table = BPF_CORE_READ(task, files, fdt, fd), *file = 0;
	struct perf_event *event;

	bpf_probe_read_kernel(&file, sizeof(void *), table + args[0]);
	event = BPF_CORE_READ(file, private_data);
	located.address = (__u64)event;
	located.id = BPF_CORE_READ(event, id);
	located.count = load_count((__u64)event, false);
	return 0;
}
