/* Adds waits to a CPU's table. include/wait_maps.h has the layout. */
#pragma once

#include "run_queue.bpf.h"
#include "wait_maps.h"

/* A table has 2^wait_table_bits rows. */
const volatile __u32 wait_table_bits;

/* The verifier drops the code of the others. */
const volatile reason_set wanted_reasons;

/* User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct wait_row));
} wait_rows SEC(".maps");

static __always_inline bool wants(reason_set reasons)
{
	return wanted_reasons & reasons;
}

static __always_inline bool measures_waits(void)
{
	return wants(REASONS_CPU_WAIT) && has_stamps((struct task_struct *)0);
}

static __always_inline void add_wait_row(struct cpu_state *state, struct wait_row *row, __u32 index)
{
	row->older = state->newest_wait;
	state->newest_wait = index + 1;
	if (++state->used_waits == (1U << wait_table_bits) / 2)
		wake_reader(WAKE_TABLE_FILLING, 0);
}

static __always_inline __u32 wait_row_hash(__u64 victim, __u64 key)
{
	const __u64 golden = 0x9e3779b97f4a7c15ULL;

	return ((victim * golden >> 17) + key + (key >> 47)) * golden >> (64 - wait_table_bits);
}

enum { NEEDED_ROW_PROBES = 2 * MAX_PROBES };

/*
 * Once a table is 5/8 full, only the rows that are `needed` for a victim's totals are made. Hashes
 * of pairs fall at random, so each probe goes further than the last, lest long runs of rows form.
 */
static __always_inline struct wait_row *find_wait_row(struct cpu_state *state, __u32 base,
						      __u64 victim, __u64 key, bool needed)
{
	__u32 size = 1U << wait_table_bits, hash = wait_row_hash(victim, key);

#pragma nounroll
	for (int probe = 0; probe < (needed ? NEEDED_ROW_PROBES : MAX_PROBES); hash += ++probe) {
		__u32 index = base + (hash & (size - 1));
		struct wait_row *row = bpf_map_lookup_elem(&wait_rows, &index);

		if (!row || (row->victim == victim && row->key == key))
			return row;
		if (row->victim)
			continue;
		if (!needed && state->used_waits >= size / 8 * 5)
			return 0;
		row->victim = victim;
		row->key = key;
		add_wait_row(state, row, index);
		return row;
	}
	return 0;
}

static __always_inline __u32 wait_table_start(const struct cpu_state *state, __u32 cpu)
{
	return (cpu * 2 + state->table) * ((1U << wait_table_bits) + EXTRA_WAIT_ROWS);
}

static __always_inline struct wait_row *lost_wait_row(struct cpu_state *state, __u32 base,
						      reason_set missed)
{
	__u32 index = base + (1U << wait_table_bits) + LOST_WAIT_ROW;
	struct wait_row *row = bpf_map_lookup_elem(&wait_rows, &index);

	if (row && !row->victim) {
		row->victim = row->key = OWNER_LOST;
		add_wait_row(state, row, index);
	}
	if (row)
		row->missed |= missed;
	return row;
}

/* Makes these reasons partial on this CPU. */
__noinline int note_missed(__u32 cpu, reason_set reasons)
{
	struct cpu_state *state = active_state(cpu);

	if (wants(REASONS_ALL) && state)
		lost_wait_row(state, wait_table_start(state, cpu), reasons);
	return 0;
}

static __always_inline void note_missed_waits(__u32 cpu)
{
	if (measures_waits())
		note_missed(cpu, REASONS_CPU_WAIT);
}

static __always_inline void add_to_cause(struct wait_row *row, __u64 ns, __u64 length)
{
	__u64 class = 0;

	if (length >= WAIT_CLASS_1_NS)
		class = 1 + (length >= WAIT_CLASS_2_NS) + (length >= WAIT_CLASS_3_NS);
	opaque(class);
	row->sums[class % WAIT_ROW_SUMS] += ns;
}

/* `ns` of a wait of `length` in all. Without room the cause is unknown, and then the victim too. */
__noinline int add_cause(__u32 cpu, __u64 victim, __u64 key, __u64 ns, __u64 length)
{
	struct cpu_state *state = active_state(cpu);
	struct wait_row *row;
	__u32 base;

	if (!measures_waits() || !state || !ns)
		return 0;
	base = wait_table_start(state, cpu);
	row = find_wait_row(state, base, victim, key, false)
		      ?: find_wait_row(state, base, victim, OWNER_LOST, true)
				 ?: lost_wait_row(state, base, REASONS_CPU_WAIT);
	if (row)
		add_to_cause(row, ns, length);
	return 0;
}

/*
 * The same for any other reason, with a key from KEY_OF(). Without room the other cgroup is
 * unknown, and then the reason is partial. Call it on `cpu`, where no switch or flush can
 * interrupt.
 */
__noinline int add_share(__u32 cpu, __u64 victim, __u64 key, __u64 amount, __u64 length)
{
	struct cpu_state *state = active_state(cpu);
	struct wait_row *row;
	__u32 base;

	if (!wants(REASONS_ALL) || !state || !amount)
		return 0;
	base = wait_table_start(state, cpu);
	row = find_wait_row(state, base, victim, key, false)
		      ?: find_wait_row(state, base, victim, key & ~KEY_CGROUP_MASK, true);
	if (row)
		add_to_cause(row, amount, length);
	else
		lost_wait_row(state, base, REASON_BIT(reason_of_key(key) % 64));
	return 0;
}

/* The position of the highest bit of a number that is not 0, with no branch to mispredict. */
static __always_inline __u64 highest_bit(__u64 number)
{
	__u64 bit = 0;

#pragma unroll
	for (int step = 16; step; step /= 2) {
		__s64 fits = (__s64)((1ULL << step) - 1 - number);

		opaque(fits);
		fits = fits >> 63 & step;
		bit += fits;
		number >>= fits;
	}
	return bit;
}

struct bucket {
	__u64 key, quarter;
};

static __always_inline struct bucket bucket_of(__u64 length)
{
	__u64 bounded = smaller(length, (1ULL << (FIRST_OCTAVE_BITS + WAIT_OCTAVES - 1)) - 1);
	__u64 octave = highest_bit(bounded >> (FIRST_OCTAVE_BITS - 1) | 1);

	return (struct bucket){ KEY_OCTAVE | octave,
				bounded >> (FIRST_OCTAVE_BITS - 3 + (octave ?: 1)) };
}

static __always_inline void add_to_octave(struct wait_row *row, __u64 quarter, __u64 length,
					  __u32 ended)
{
	opaque(quarter);
	row->sums[quarter % WAIT_ROW_SUMS] += ended;
	if (length > row->longest)
		row->longest = length;
}

/* A wait that has not `ended` only raises the longest. */
__noinline int add_length(__u32 cpu, __u64 victim, __u64 length, __u32 ended)
{
	struct cpu_state *state = active_state(cpu);
	struct bucket bucket = bucket_of(length);
	struct wait_row *row;

	if (!measures_waits() || !state)
		return 0;
	row = find_wait_row(state, wait_table_start(state, cpu), victim, bucket.key, true);
	if (row)
		add_to_octave(row, bucket.quarter, length, ended);
	else
		lost_wait_row(state, wait_table_start(state, cpu), REASONS_CPU_WAIT);
	return 0;
}

static __always_inline struct wait_row *row_at_first_probe(__u32 base, __u64 victim, __u64 key)
{
	__u32 index = base + wait_row_hash(victim, key);
	struct wait_row *row = bpf_map_lookup_elem(&wait_rows, &index);

	return row && row->victim == victim && row->key == key ? row : 0;
}

/*
 * Adds a whole wait that had one cause, with no call and no loop. Returns false, and does nothing,
 * unless both its rows are found at once, as they nearly always are when a CPU switches often.
 */
static __always_inline bool add_simple_wait(const struct cpu_state *state, __u32 cpu, __u64 victim,
					    __u64 key, __u64 length)
{
	__u32 base = wait_table_start(state, cpu);
	struct wait_row *cause = row_at_first_probe(base, victim, key), *octave;
	struct bucket bucket = bucket_of(length);

	if (!cause || !(octave = row_at_first_probe(base, victim, bucket.key)))
		return false;
	add_to_cause(cause, length, length);
	add_to_octave(octave, bucket.quarter, length, 1);
	return true;
}
