#include "why/stories.h"

enum { EPISODES_OF_A_CAUSE = 2 };

static int by_worst(const void *left, const void *right)
{
	const struct finding *a = ((const struct story *)left)->finding;
	const struct finding *b = ((const struct story *)right)->finding;

	return a->is_standing - b->is_standing
		       ?: (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns)
				  ?: (a->via_len > b->via_len) - (a->via_len < b->via_len);
}

static bool is_same_story(const struct story *a, const struct story *b)
{
	return a->subject != b->subject && a->finding->trouble == b->finding->trouble &&
	       a->finding->where == b->finding->where &&
	       a->finding->since_ns < b->finding->until_ns &&
	       b->finding->since_ns < a->finding->until_ns;
}

static void add_victim(struct story *story, const struct service *victim)
{
	const struct finding *finding = story->finding;

	for (size_t i = 0; i < finding->via_len; i++)
		if (finding->via[i] == victim)
			return;
	vec_each(other, &story->others)
		if (*other == victim)
			return;
	vec_push(&story->others, victim);
}

void stories_gather(struct stories *stories, const struct answer *answer)
{
	struct stories all = { 0 };

	vec_each(subject, &answer->subjects)
		vec_each(finding, &subject->findings)
			vec_push(&all, (struct story){ subject, .finding = finding });
	vec_sort(&all, by_worst);
	vec_each(story, &all) {
		size_t told = 0;

		while (told < stories->len && !is_same_story(&stories->at[told], story))
			told++;
		if (told == stories->len)
			vec_push(stories, *story);
		else
			add_victim(&stories->at[told], story->subject->service);
	}
	vec_free(&all);
}

static bool has_same_cause(const struct finding *a, const struct finding *b)
{
	return a->trouble == b->trouble && a->where == b->where && a->culprit == b->culprit;
}

/* The last of the first few stories with this cause; NULL if there are not so many. */
static struct story *last_told(const struct stories *told, const struct finding *finding)
{
	int count = 0;

	vec_each(story, told)
		if (has_same_cause(story->finding, finding) && ++count == EPISODES_OF_A_CAUSE)
			return story;
	return NULL;
}

void stories_fold_repeats(struct stories *stories)
{
	struct stories told = { .at = stories->at };

	vec_each(story, stories) {
		struct story *into = last_told(&told, story->finding);

		if (!into) {
			told.at[told.len++] = *story;
			continue;
		}
		into->first_ns = MIN(into->first_ns ?: UINT64_MAX, story->finding->since_ns);
		into->last_ns = MAX(into->last_ns, story->finding->since_ns);
		into->repeats++;
		vec_free(&story->others);
	}
	stories->len = told.len;
}

void stories_free(struct stories *stories)
{
	vec_each(story, stories)
		vec_free(&story->others);
	vec_free(stories);
}
