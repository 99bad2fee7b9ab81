/*
 * Keeps the reading of hardware counters within a share of each CPU's time.
 *
 * A *slice* lasts from one change of owner to the next. While reading at every one would exceed the
 * budget, a slice is read with a chance of one in its *weight*, and its counts are multiplied by
 * that. The weight depends only on the past, so the sums are unbiased however the load changes.
 * user/tally/estimate.c makes counts of them.
 */
#pragma once

#include "count_words.bpf.h"

/* Costs are kept as the time that must pass to pay for them. A CPU may be this far in debt. */
enum { CREDIT_NS = 1 << 28, MOST_DEMAND_NS = CREDIT_NS + CREDIT_NS / 4 };

/* Each 2^24 ns of debt beyond the credit halves every chance. */
enum { HALVING_BITS = 24, MOST_HALVINGS = 16, MOST_WEIGHT = 1 << 20 };

/* So many slices of each owner are read first in each interval, however short they are. */
enum { FREE_SAMPLES = 8 };

enum { CALIBRATE_ONE_IN = 32 };

/* What read_hardware() takes for the rows that have no owner. The scratch row's is 0. */
#define OWNER_READING (OWNER_LOST - 1)

static __always_inline bool has_budget(void)
{
	return layout.ns_per_cost;
}

static __always_inline __u64 time_to_pay(__u64 cost_ns)
{
	return cost_ns * layout.ns_per_cost >> BUDGET_FRACTION_BITS;
}

static __always_inline __u64 debt(__u64 paid_at, __u64 now)
{
	return paid_at > now ? paid_at - now : 0;
}

static __always_inline __u64 usual_cost(const struct sampler *sampler)
{
	return sampler->usual_cost >> COST_FRACTION_BITS;
}

/* An owner earns a sample with so much time. It takes two readings, and a third is kept spare. */
static __always_inline __u64 sample_period(const struct sampler *sampler)
{
	return 3 * time_to_pay(usual_cost(sampler)) + 1;
}

static __always_inline struct row_sample *sample_of(struct row_head *row)
{
	return (struct row_sample *)&row->words[layout.words - ROW_SAMPLE_WORDS];
}

/* Adds the growth of each hardware counter, times the weight, to the owner's row. */
__noinline int read_hardware(__u32 cpu, __u64 owner, __u64 weight)
{
	struct cpu_state *state = active_state(cpu);
	struct row_head *row;

	if (!has_budget() || !state)
		return 0;
	if (!owner || owner == OWNER_READING)
		row = extra_row(state, cpu, owner ? READING_ROW : SCRATCH_ROW);
	else
		row = find_row(state, cpu, owner);
	if (!row)
		return 0;
	read_plain(state, cpu, row, layout.direct + layout.exact_plain, end_of_plain_words(), 0,
		   weight);
	read_leaders(state, cpu, row, weight);
	read_direct(state, row, layout.exact_direct, layout.direct, 0, weight);
	return 0;
}

/* A virtual CPU may be stopped in mid-reading. Believing that would start sampling for nothing. */
static __always_inline __u64 highest_credible_cost(const struct sampler *sampler)
{
	const __u64 slack_ns = 1000;

	return 4 * usual_cost(sampler) + slack_ns;
}

/* Returns the time at which the reading has ended. */
static __always_inline __u64 pay_for_reading(struct sampler *sampler, __u64 start)
{
	__u64 now = bpf_ktime_get_ns(), cost = now - start;

	sampler->reading_ns += cost;
	if (cost > highest_credible_cost(sampler))
		cost = highest_credible_cost(sampler);
	sampler->usual_cost += cost - usual_cost(sampler);
	sampler->spent_until = now + debt(sampler->spent_until, now) + time_to_pay(cost);
	return now;
}

static __always_inline void end_slice(struct cpu_state *state, __u32 cpu, struct row_head *row,
				      __u64 now)
{
	struct sampler *sampler = &state->sampler;
	struct row_sample *sample = sample_of(row);
	__u64 net = now - sampler->since - sampler->reading_ns;

	sample->slices++;
	sample->estimated += sampler->weight != 1;
	sample->net_ns += net;
	sample->weighted_net_ns += sampler->weight * net;
	sample->weighted_cost_ns += sampler->weight * usual_cost(sampler);
	sampler->reading_ns = 0;
	if (sampler->weight) {
		sample->read_ns += now - sampler->since;
		read_hardware(cpu, row->owner, sampler->weight);
		pay_for_reading(sampler, now);
	}
	sampler->since = now;
}

/* Two readings in a row tell what a reading itself adds to each counter. */
__noinline int calibrate(__u32 cpu, __u64 start)
{
	struct cpu_state *state = active_state(cpu);
	struct row_head *row = state ? extra_row(state, cpu, READING_ROW) : 0;

	if (!has_budget() || !row || (row->ns && bpf_get_prandom_u32() % CALIBRATE_ONE_IN))
		return 0;
	read_hardware(cpu, OWNER_READING, 1);
	row->ns += pay_for_reading(&state->sampler, start) - start;
	return 0;
}

/* What grew during slices that were not read is thrown away. */
__noinline int begin_read_slice(__u32 cpu, __u64 weight)
{
	struct cpu_state *state = active_state(cpu);

	if (!has_budget() || !state)
		return 0;
	if (!state->sampler.weight) {
		__u64 start = bpf_ktime_get_ns(), end;

		read_hardware(cpu, OWNER_READING, 0);
		end = pay_for_reading(&state->sampler, start);
		if (end - start <= highest_credible_cost(&state->sampler))
			calibrate(cpu, end);
	}
	state->sampler.weight = weight;
	return 0;
}

/* The slices that the owner has had in this interval, for each sample that it has earned. */
__noinline __u64 weight_of_owner(__u32 cpu)
{
	struct cpu_state *state = active_state(cpu);
	struct row_head *row = has_budget() && state ? find_row(state, cpu, row_owner(state)) : 0;
	__u64 period, halvings, weight;

	if (!row)
		return 1;
	period = sample_period(&state->sampler);
	halvings =
		debt(state->sampler.spent_until, state->sampler.since + CREDIT_NS) >> HALVING_BITS;
	weight = (sample_of(row)->slices + 1)
		 << (halvings < MOST_HALVINGS ? halvings : MOST_HALVINGS);
	weight = weight * 16 / (row->ns * 16 / period + 16ULL * FREE_SAMPLES);
	return weight < MOST_WEIGHT ? weight ?: 1 : MOST_WEIGHT;
}

/* At a switch, once the arriving task is the owner. */
static __always_inline void choose_whether_to_read(struct cpu_state *state, __u32 cpu)
{
	struct sampler *sampler = &state->sampler;
	__u64 demand, weight = 1;

	if (!has_budget())
		return;
	demand = debt(sampler->wanted_until, sampler->since) + time_to_pay(usual_cost(sampler));
	sampler->wanted_until =
		sampler->since + (demand < MOST_DEMAND_NS ? demand : MOST_DEMAND_NS);
	if (demand > CREDIT_NS)
		weight = weight_of_owner(cpu);
	else if (sampler->weight == 1)
		return;
	if (weight > 1 && bpf_get_prandom_u32() % (__u32)weight)
		sampler->weight = 0;
	else
		begin_read_slice(cpu, weight);
}

/*
 * A long slice among an owner's many short ones would mostly be missed, and now and then count a
 * hundredfold. So a timer's interrupt cuts it, and what is left of it is always read.
 */
static __always_inline bool is_slice_too_long(const struct sampler *sampler)
{
	return sampler->weight != 1 &&
	       bpf_ktime_get_ns() - sampler->since >= 2 * sample_period(sampler);
}

static __always_inline void cut_slice(struct cpu_state *state, __u32 cpu)
{
	struct row_head *row = find_row(state, cpu, row_owner(state));

	if (!row)
		return;
	end_slice(state, cpu, row, bpf_ktime_get_ns());
	begin_read_slice(cpu, 1);
}
