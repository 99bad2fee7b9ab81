/*
 * Who had each CPU lately. Times are on the clock of the CPU's run queue.
 *
 * The first ring has every slice. A CPU can switch a million times a second, so the others have
 * only the slices that hold a multiple of 2^16 and of 2^22 ns. They reach back at least 67 ms and
 * 4 s, and tell exactly who ran at each such instant.
 */
#pragma once

#include "wait_rows.bpf.h"

enum { RINGS = 3, RING_BITS = 10, RING_SLICES = 1 << RING_BITS };

struct owner_slice {
	__u64 start, owner;
};

/* One wait, as far as it has got. */
struct wait {
	__u64 victim, task;
	__u64 earlier, earlier_key; /* before it came to this run queue */
	__u64 queued, now;	    /* on this one; `queued` is 0 if it is not known */
	__u64 held_until, charged;
	__u64 group, above; /* its se.cfs_rq and se.parent, which a migration changes */
	bool may_be_throttled;
};

static __always_inline __u64 length_of(const struct wait *wait)
{
	return wait->earlier + wait->now - wait->queued;
}

/* When the task became runnable. */
static __always_inline __u64 start_of(const struct wait *wait)
{
	return wait->queued && wait->queued <= wait->now ? wait->queued - wait->earlier : wait->now;
}

struct timeline {
	__u64 began;	   /* when this CPU was first counted; 0 until then */
	__u64 offset;	   /* the run queue's clock less the monotonic one, as of the last slice */
	__u64 spent_until; /* the steps that were taken have used up the allowance until then */
	__u64 newest[RINGS];

	/* Scratch state, which only programs on this CPU use. The stack of Linux 5.10 is too small.
	 */
	struct wait wait;
	struct {
		__u64 slice, start; /* how far the blaming of that wait has got */
		__u64 ready;	    /* since when nothing but the CPU has held the task back */
		bool may_be_passed_over;
	} walk;

	struct owner_slice slices[RINGS][RING_SLICES];
};

/* User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct timeline));
} timelines SEC(".maps");

static __always_inline struct timeline *timeline_of(__u32 cpu)
{
	return measures_waits() ? bpf_map_lookup_elem(&timelines, &cpu) : 0;
}

static __always_inline int grid_bits(int ring)
{
	return ring ? 10 + 6 * ring : 0;
}

static __always_inline struct owner_slice *slice_at(struct timeline *line, int ring, __u64 index)
{
	opaque(index);
	return &line->slices[ring][index % RING_SLICES];
}

static __always_inline struct owner_slice *newest_slice(struct timeline *line)
{
	return slice_at(line, 0, line->newest[0]);
}

/*
 * The run queue's clock was read a little before the monotonic one, so the largest recent
 * difference is the truest. An earlier one fades by more than the clocks can drift.
 */
static __always_inline void set_offset(struct timeline *line, __u64 now, __u64 monotonic)
{
	enum { DRIFT_BITS = 10, LONGEST_LAG_NS = 1000000 };
	__u64 offset = now - monotonic;
	__u64 lag = line->offset - 1 - ((now - newest_slice(line)->start) >> DRIFT_BITS) - offset;

	line->offset = offset + (lag < LONGEST_LAG_NS ? lag : 0);
}

static __always_inline void begin_slice(struct timeline *line, __u64 now, __u64 owner)
{
	struct owner_slice ended = *newest_slice(line);

	if (ended.owner == owner)
		return;
	/* An estimate of the time must not put the ring out of order. */
	if (now < ended.start)
		now = ended.start;
#pragma unroll
	for (int ring = 1; ring < RINGS; ring++)
		if ((now - 1) >> grid_bits(ring) != (ended.start - 1) >> grid_bits(ring))
			*slice_at(line, ring, ++line->newest[ring]) = ended;
	*slice_at(line, 0, line->newest[0] + 1) = (struct owner_slice){ now, owner };
	in_order();
	line->newest[0]++;
}

/*
 * An idle CPU is the cause only while it wakes up. One that went idle though the task was `ready`
 * has a reason that cannot be seen from here. With 0, that goes for all its idle time.
 */
static __always_inline __u64 key_of_slice(const struct owner_slice *slice, __u64 ready)
{
	return slice->owner == OWNER_IDLE && slice->start >= ready ? OWNER_LOST : slice->owner;
}

static __always_inline __u64 ready_since(const struct timeline *line)
{
	return line->walk.may_be_passed_over ? 0 : line->walk.ready;
}

/* A binary search. Returns 0 if the ring does not reach back that far. */
static __always_inline __u64 search_ring(struct timeline *line, int ring, __u64 when, __u64 ready)
{
	__u64 at = line->newest[ring] + 1;

	if (slice_at(line, ring, at)->start > when)
		return 0;
#pragma unroll
	for (int step = RING_SLICES / 2; step; step /= 2) {
		__s64 later = (__s64)(when - slice_at(line, ring, at + step)->start);

		opaque(later);
		at += step & ~(later >> 63);
	}
	return key_of_slice(slice_at(line, ring, at), ready);
}

/* Who had the CPU then, or at the next instant that is still known. OWNER_LOST if none is. */
__noinline __u64 owner_at(__u32 cpu, __u64 when, __u64 ready)
{
	struct timeline *line = timeline_of(cpu);

	if (!line || when < line->began)
		return OWNER_LOST;
#pragma unroll
	for (int ring = 0; ring < RINGS; ring++) {
		__u64 step = (1ULL << grid_bits(ring)) - 1;
		__u64 owner = search_ring(line, ring, (when + step) & ~step, ready);

		if (owner)
			return owner;
	}
	return OWNER_LOST;
}

static __always_inline __u64 random_below(__u64 limit)
{
	__u64 fraction = bpf_get_prandom_u32();

	return (limit >> 32) * fraction + ((__u32)limit * fraction >> 32);
}

/*
 * A step is one slice or one sample. A wait may take one for each 2^18 ns of its length, since long
 * waits are few and each matters. Beyond MIN_STEPS, a CPU is allowed one for each 2^16 ns that
 * pass, and can save up MAX_STEPS.
 */
enum { MIN_STEPS = 4, MAX_STEPS = RING_SLICES - 1, MAX_SAMPLES = 256 };
enum { STEP_BITS = 18, ALLOWANCE_BITS = 16 };

static __always_inline __u64 allowed_steps(struct timeline *line, __u64 start, __u64 end)
{
	__u64 oldest = end - smaller((__u64)MAX_STEPS << ALLOWANCE_BITS, end), steps;

	if (line->spent_until < oldest)
		line->spent_until = oldest;
	steps = smaller((end - start) >> STEP_BITS,
			(end - smaller(line->spent_until, end)) >> ALLOWANCE_BITS);
	return steps > MIN_STEPS ? steps : MIN_STEPS;
}

/* Goes on from walk.start, and returns how many of the samples are left. */
__noinline __u64 blame_batch_of_samples(__u32 cpu, __u64 victim, __u64 samples, __u64 end,
					__u64 length)
{
	struct timeline *line = timeline_of(cpu);

	if (!line)
		return 0;
#pragma nounroll
	for (int i = 0; i < BATCH && samples; i++) {
		__u64 start = line->walk.start, part = (end - start) / samples;

		samples--;
		opaque(samples);
		line->walk.start += part;
		add_cause(cpu, victim, owner_at(cpu, start + random_below(part), ready_since(line)),
			  part, length);
	}
	return samples;
}

/* Cuts the span into equal parts, and gives each to whoever ran at one random instant in it. */
static __always_inline int blame_by_samples(__u32 cpu, struct timeline *line, __u64 victim,
					    __u64 start, __u64 end, __u64 length)
{
	__u64 samples;

	samples = allowed_steps(line, start, end);
	samples = samples == MIN_STEPS ? 1 : smaller(samples, MAX_SAMPLES);
	line->spent_until += (samples - 1) << ALLOWANCE_BITS;
	line->walk.start = start;
#pragma nounroll
	for (int i = 0; i < MAX_SAMPLES / BATCH && samples; i++)
		samples = blame_batch_of_samples(cpu, victim, samples, end, length);
	return 0;
}

/* Goes back through the ring from walk.slice. Returns where the rest of the span ends. */
__noinline __u64 blame_batch_of_slices(__u32 cpu, __u64 victim, __u64 start, __u64 end,
				       __u64 length)
{
	struct timeline *line = timeline_of(cpu);

	if (!line)
		return start;
#pragma nounroll
	for (int i = 0; i < BATCH && start < end; i++) {
		const struct owner_slice *slice = slice_at(line, 0, line->walk.slice--);
		__u64 from = smaller(slice->start > start ? slice->start : start, end);

		add_cause(cpu, victim, key_of_slice(slice, ready_since(line)) ?: OWNER_LOST,
			  end - from, length);
		end = from;
	}
	return end;
}

static __always_inline int blame_by_slices(__u32 cpu, struct timeline *line, __u64 victim,
					   __u64 start, __u64 end, __u64 length)
{
	__u64 steps;

	line->walk.slice = line->newest[0];
#pragma nounroll
	for (int i = 0; i < RING_SLICES / BATCH && start < end; i++)
		end = blame_batch_of_slices(cpu, victim, start, end, length);
	steps = line->newest[0] - line->walk.slice;
	if (steps > MIN_STEPS)
		line->spent_until += (steps - MIN_STEPS) << ALLOWANCE_BITS;
	return 0;
}

/*
 * Blames the span of a wait on those who had the CPU: exactly if it is allowed a step for each
 * slice since its start, and otherwise by samples, which is right on average.
 */
__noinline int blame_owners(__u32 cpu, __u64 victim, __u64 start, __u64 end, __u64 length)
{
	struct timeline *line = timeline_of(cpu);
	struct owner_slice *newest;

	if (!line || start >= end)
		return 0;
	newest = newest_slice(line);
	if (newest->start <= start)
		return add_cause(cpu, victim, key_of_slice(newest, ready_since(line)), end - start,
				 length);
	if (slice_at(line, 0, line->newest[0] + 1 - allowed_steps(line, start, end))->start > start)
		return blame_by_samples(cpu, line, victim, start, end, length);
	return blame_by_slices(cpu, line, victim, start, end, length);
}
