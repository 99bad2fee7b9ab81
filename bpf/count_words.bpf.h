/* Reads each kind of counter, and adds its growth, times a weight, to a row. */
#pragma once

#include "count_rows.bpf.h"

/* User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} events SEC(".maps");

/* A reading below the last means that a tick was credited early and has not come yet. */
static __always_inline void advance(struct word_state *word, __u64 *sum, __u64 now, __u32 ticks,
				    __u64 weight)
{
	__s64 growth = now + !!(word->ticks & ticks) - word->last;

	growth &= ~(growth >> 63);
	word->last += growth;
	*sum += growth * weight;
}

static __always_inline __u64 load_count(__u64 event)
{
	return probe_word(&((struct perf_event *)event)->count);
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
				       __u32 ticks, __u64 weight)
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
		advance(word, sum, value.counter, timed ? 0 : ticks, weight);
		if (timed) {
			advance(word + 1, sum + 1, value.enabled, 0, weight);
			advance(word + 2, sum + 2, value.running, 0, weight);
		}
	}
}

static __always_inline __u64 end_of_plain_words(void)
{
	return layout.direct + layout.plain;
}

static __always_inline void read_plain(struct cpu_state *state, __u32 cpu, struct row_head *row,
				       __u64 from, __u64 to, __u32 ticks, __u64 weight)
{
	for (__u64 i = from; i < to; i++)
		read_words(&state->words[i], &row->words[i], (__u64)cpu * layout.words + i, false,
			   ticks, weight);
}

static __always_inline void read_leaders(struct cpu_state *state, __u32 cpu, struct row_head *row,
					 __u64 weight)
{
	for (__u64 i = end_of_plain_words(); i < end_of_plain_words() + 3ULL * layout.timed; i += 3)
		read_words(&state->words[i], &row->words[i], (__u64)cpu * layout.words + i, true, 0,
			   weight);
}

/* After the leaders, because it is the read of slots that brings the top-down members up to date.
 */
static __always_inline void read_direct(struct cpu_state *state, struct row_head *row, __u64 from,
					__u64 to, __u32 ticks, __u64 weight)
{
	for (__u64 i = from; i < to; i++)
		if (state->words[i].source)
			advance(&state->words[i], &row->words[i],
				load_count(state->words[i].source), ticks, weight);
}
