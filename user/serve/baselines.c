#include "serve/baselines.h"

/* Prometheus refuses samples that are over an hour old. */
enum { OLDEST_MS = 45 * 60 * 1000 };

/* In place of the labels of a counter that was not on the page. */
#define WITHHELD UINT64_MAX

void baselines_start_page(struct baselines *baselines, uint64_t epoch, uint64_t wall_ms)
{
	uint64_t last_ms = baselines->current_ms;
	bool comparable =
		epoch == baselines->epoch && last_ms < wall_ms && wall_ms - last_ms < OLDEST_MS;

	baselines->previous_ms = comparable ? last_ms : 0;
	baselines->current_ms = wall_ms;
	baselines->epoch = epoch;
	baselines->next = 0;
	vec_reserve(&baselines->current, baselines->previous.len);
}

void baselines_end_page(struct baselines *baselines)
{
	pointer_map_free(&baselines->by_counter);
	vec_free(&baselines->previous);
	baselines->previous = baselines->current;
	baselines->current = (typeof(baselines->current)){ 0 };
}

void baselines_free(struct baselines *baselines)
{
	vec_free(&baselines->previous);
	*baselines = (struct baselines){ 0 };
}

static const struct baseline *find_previous(struct baselines *baselines, uint64_t counter)
{
	const struct baseline *found;

	if (baselines->next < baselines->previous.len &&
	    baselines->previous.at[baselines->next].counter == counter)
		return &baselines->previous.at[baselines->next++];
	if (!baselines->by_counter.len)
		vec_each(each, &baselines->previous)
			pointer_map_put(&baselines->by_counter, each->counter, each);
	found = pointer_map_find(&baselines->by_counter, counter);
	if (found)
		baselines->next = found + 1 - baselines->previous.at;
	return found;
}

uint64_t baselines_pass(struct baselines *baselines, struct baseline *sample)
{
	const struct baseline *previous =
		baselines->previous_ms ? find_previous(baselines, sample->counter) : NULL;
	bool is_new = previous ? previous->labels != sample->labels && previous->labels != WITHHELD
			       : baselines->previous_ms;

	if (is_new)
		sample->value = previous ? previous->value : (union sample_value){ 0 };
	vec_push(&baselines->current, *sample);
	/* One later, because the scraper may have ended a series of these labels at that time. */
	return is_new ? baselines->previous_ms + 1 : 0;
}

void baselines_withhold(struct baselines *baselines, uint64_t counter)
{
	vec_push(&baselines->current, (struct baseline){ counter, .labels = WITHHELD });
}
