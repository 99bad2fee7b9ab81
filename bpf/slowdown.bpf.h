/*
 * How much a neighbour on the core's other thread slows a cgroup down.
 *
 * A *sample* is a victim's instructions from one reading of its CPU to the next, and the share of
 * that time which it spent beside one neighbour. Two samples that follow each other closely, are of
 * like length and differ by half in that share are a *pair*. The line through them gives the rates
 * alone and beside the neighbour. A victim's own phases are longer than a pair, and so cancel.
 */
#pragma once

#include "count_sample.bpf.h"
#include "wait_rows.bpf.h"

enum { SHORTEST_SAMPLE_NS = 20000, TICK_SAMPLE_NS = 1000000, LONGEST_PAIR_NS = 50000000 };
enum { WHOLE_SHARE = 256 };

/* A sample may have this small a part of other neighbours, or of time without a counter. */
enum { IMPURITY_ONE_IN = 16 };

/* `other` has been at work beside `own` for so long. */
static __always_inline void expose(struct exposure *exposure, __u64 own, __u64 other, __u64 ns)
{
	if (other == exposure->neighbour) {
		exposure->neighbour_ns += ns;
	} else if (other == own || other == OWNER_LOST || ns <= exposure->neighbour_ns) {
		exposure->others_ns += ns;
	} else {
		exposure->others_ns += exposure->neighbour_ns;
		exposure->neighbour = other;
		exposure->neighbour_ns = ns;
	}
}

static __always_inline __u64 excess(__u64 a, __u64 b)
{
	return a > b ? a - b : 0;
}

static __always_inline struct past_sample *past_sample_of(struct row_head *row)
{
	return (struct past_sample *)&row
		->words[layout.words - ROW_SAMPLE_WORDS - PAST_SAMPLE_WORDS];
}

/* A pair that finds no room is left out, which only widens the interval. */
__noinline int add_pair(__u32 cpu, __u64 neighbour, __u64 alone, __u64 beside)
{
	struct cpu_state *state = active_state(cpu);
	struct wait_row *row;

	if (!layout.estimates_slowdown || !state)
		return 0;
	row = find_wait_row(state, wait_table_start(state, cpu), state->sample.owner,
			    KEY_OF(REASON_SIBLING_PAIRS, neighbour), false);
	if (!row)
		return 0;
	row->sums[PAIR_COUNT]++;
	row->sums[PAIR_ALONE] += alone;
	row->sums[PAIR_BESIDE] += beside;
	row->sums[PAIR_SQUARES] += (alone - beside) * (alone - beside);
	return 0;
}

static __always_inline bool are_alike(const struct past_sample *a, const struct past_sample *b)
{
	__u64 shorter = smaller(a->length, b->length);

	return a->end && b->end - a->end + a->length <= LONGEST_PAIR_NS &&
	       (shorter >= TICK_SAMPLE_NS || larger(a->length, b->length) <= 2 * shorter);
}

/* Returns whether they are one. */
static __always_inline bool pair_up(__u32 cpu, const struct past_sample *low,
				    const struct past_sample *high)
{
	__u64 step = high->share - low->share;

	if (step < WHOLE_SHARE / 2 || (low->neighbour && low->neighbour != high->neighbour))
		return false;
	add_pair(cpu, high->neighbour,
		 excess(low->rate * high->share, high->rate * low->share) / step,
		 excess(high->rate * (WHOLE_SHARE - low->share),
			low->rate * (WHOLE_SHARE - high->share)) /
			 step);
	return true;
}

/* No sample is in two pairs, so that pairs err independently. */
__noinline int end_sample(__u32 cpu, __u64 instructions, __u64 running)
{
	struct cpu_state *state = layout.estimates_slowdown ? active_state(cpu) : 0;
	struct row_head *row = state ? find_row(state, cpu, state->sample.row_owner) : 0;
	const struct exposure *exposure;
	struct past_sample now, *past;
	__u64 slack;

	if (!row || row->owner == OWNER_LOST)
		return 0;
	exposure = &state->sample.exposure;
	now = (struct past_sample){ state->sampler.since,
				    .length = state->sampler.since - state->sample.since };
	slack = now.length / IMPURITY_ONE_IN;
	if (now.length < SHORTEST_SAMPLE_NS || running < now.length - slack ||
	    exposure->others_ns > slack)
		return 0;
	now.rate = (instructions << PAIR_RATE_BITS) / running;
	if (exposure->neighbour_ns > slack) {
		now.neighbour = exposure->neighbour;
		now.share = smaller(exposure->neighbour_ns * WHOLE_SHARE / now.length, WHOLE_SHARE);
	}
	past = past_sample_of(row);
	if (are_alike(past, &now) &&
	    (past->share < now.share ? pair_up(cpu, past, &now) : pair_up(cpu, &now, past)))
		now.end = 0;
	*past = now;
	return 0;
}

/* The hardware counters have just been read, unless this slice and the last are both left out. */
static __always_inline void next_sample(struct cpu_state *state, __u32 cpu)
{
	struct open_sample *sample = &state->sample;
	__u64 instructions = state->words[layout.instructions].last;
	__u64 running = state->words[layout.instructions_leader + 2].last;

	if (sample->since)
		end_sample(cpu, instructions - sample->instructions, running - sample->running);
	sample->since =
		state->sampler.weight && state->owner < OWNER_LOST ? state->sampler.since : 0;
	sample->owner = state->owner;
	sample->row_owner = row_owner(state);
	sample->instructions = instructions;
	sample->running = running;
}

/* At a timer's interrupt. These readings take a small part of the budget, while it has room. */
static __always_inline bool is_sample_due(const struct cpu_state *state)
{
	__u64 now;

	if (!layout.estimates_slowdown || !state->sample.since)
		return false;
	now = bpf_ktime_get_ns();
	return now - state->sample.since >=
		       larger(TICK_SAMPLE_NS, 3 * sample_period(&state->sampler)) &&
	       debt(state->sampler.spent_until, now) < CREDIT_NS / 2;
}
