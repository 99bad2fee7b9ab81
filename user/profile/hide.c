#include "profile/hide.h"

#include "profile/idle.h"

static bool matches(const struct hidden *hidden, const char *name)
{
	vec_each(pattern, &hidden->patterns)
		if (regex_search(*pattern, name))
			return true;
	return false;
}

struct weight profile_hide(struct profile *profile, const struct hidden *hidden)
{
	struct weight removed = { 0 };
	struct idle_traits *traits;
	bool *hides;

	if (!hidden->idle && !hidden->patterns.len)
		return removed;
	hides = xcalloc(HASH_COUNT(profile->table.frames), sizeof(*hides));
	traits = xcalloc(HASH_COUNT(profile->table.frames), sizeof(*traits));
	for (const struct frame *frame = profile->table.frames; frame; frame = frame->hh.next) {
		hides[frame->index] = matches(hidden, frame->label);
		if (hidden->idle)
			traits[frame->index] = idle_traits_of(frame);
	}
	vec_each(each, &profile->stacks) {
		struct stack *stack = *each;
		bool hide = matches(hidden, stack->comm) || idle_is_certain(stack, traits);

		for (size_t i = 0; i < stack->depth && !hide; i++)
			hide = hides[stack->frames[i]->index];
		if (hide) {
			weight_add(&removed, stack->weight);
			stack->cgroup = NULL;
		}
	}
	free(traits);
	free(hides);
	profile_seal(profile);
	return removed;
}

void hidden_free(struct hidden *hidden)
{
	vec_each(pattern, &hidden->patterns)
		regex_free(*pattern);
	vec_free(&hidden->patterns);
}
