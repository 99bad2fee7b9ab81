#include "profile/hide.h"

#include "profile/idle.h"

static bool matches(const struct hidden *hidden, const char *name)
{
	vec_each(pattern, &hidden->patterns)
		if (regex_search(*pattern, name))
			return true;
	return false;
}

enum { HIDES = 1, IS_NOT_IDLE = 2 };

/* `traits` has those two for each frame, by its index. */
static struct weight hidden_part(const struct stack *stack, const struct hidden *hidden,
				 const char *traits)
{
	int found = matches(hidden, stack->comm) ? HIDES : 0;

	for (size_t i = 0; i < stack->depth; i++)
		found |= traits[stack->frames[i]->index];
	if (found & HIDES)
		return stack->weight;
	if (!hidden->idle || found & IS_NOT_IDLE || !stack->idle.period)
		return (struct weight){ 0 };
	return stack->idle.period == stack->weight.period ? stack->weight : stack->idle;
}

struct weight profile_hide(struct profile *profile, const struct hidden *hidden)
{
	struct weight removed = { 0 };
	char *traits;

	if (!hidden->idle && !hidden->patterns.len)
		return removed;
	traits = xcalloc(HASH_COUNT(profile->table.frames), sizeof(*traits));
	for (const struct frame *frame = profile->table.frames; frame; frame = frame->hh.next)
		traits[frame->index] =
			(char)((matches(hidden, frame->label) ? HIDES : 0) |
			       (hidden->idle && idle_is_ruled_out(frame) ? IS_NOT_IDLE : 0));
	vec_each(each, &profile->stacks) {
		struct weight part = hidden_part(*each, hidden, traits), *left = &(*each)->weight;

		weight_add(&removed, part);
		*left = (struct weight){ left->samples - part.samples, left->period - part.period,
					 left->baseline - part.baseline };
	}
	free(traits);
	profile_seal(profile);
	return removed;
}

void hidden_free(struct hidden *hidden)
{
	vec_each(pattern, &hidden->patterns)
		regex_free(*pattern);
	vec_free(&hidden->patterns);
}
