#include "profile/recorder.h"

void recorder_init(struct recorder *recorder, struct profile *profile,
		   const struct symbolizer_options *options)
{
	*recorder = (struct recorder){
		.profile = profile,
		.unknown = profile_add_marker(profile, "[unknown]"),
		.cpu_wait = profile->stacks_of_cpu_waits
				    ? profile_add_marker(profile, RECORDER_CPU_WAIT)
				    : NULL,
	};
	symbolizer_init(&recorder->symbolizer, &profile->table, options);
}

struct stack *recorder_add(struct recorder *recorder, struct cgroup *cgroup,
			   const struct sample *sample)
{
	struct walked_stack *walked = &recorder->symbolizer.walked;

	symbolizer_walk(&recorder->symbolizer, sample);
	if (!walked->frames.len)
		vec_push(&walked->frames, recorder->unknown);
	return profile_stack(recorder->profile, cgroup, sample->comm, walked->end,
			     walked->frames.at, walked->frames.len);
}

struct stack *recorder_add_user_stack(struct recorder *recorder, struct cgroup *cgroup,
				      const struct sample *sample)
{
	const struct walked_stack *walked = &recorder->symbolizer.walked;

	symbolizer_walk(&recorder->symbolizer, sample);
	return profile_stack(recorder->profile, cgroup, sample->comm, walked->end,
			     walked->frames.at, walked->frames.len);
}

struct stack *recorder_add_wait(struct recorder *recorder, struct cgroup *cgroup,
				const struct sample *sample, const struct stack *user)
{
	struct walked_stack *walked = &recorder->symbolizer.walked;
	struct profile *profile = recorder->profile;

	symbolizer_walk(&recorder->symbolizer, sample);
	for (size_t i = 0; user && i < user->depth; i++)
		vec_push(&walked->frames, user->frames[i]);
	if (!user || !walked->frames.len)
		vec_push(&walked->frames, user ? recorder->unknown : profile->merged_frame);
	return profile_stack(profile, cgroup, user ? user->comm : PROFILE_MERGED,
			     user && !sample->kernel_truncated ? user->end : walked->end,
			     walked->frames.at, walked->frames.len);
}

static struct stack *with_leaf(struct recorder *recorder, const struct stack *stack,
			       struct frame *leaf)
{
	recorder->frames.len = 0;
	vec_push(&recorder->frames, leaf);
	for (size_t i = 0; i < stack->depth; i++)
		vec_push(&recorder->frames, stack->frames[i]);
	return profile_stack(recorder->profile, stack->cgroup, stack->comm, stack->end,
			     recorder->frames.at, recorder->frames.len);
}

struct frame *recorder_reply_frame(struct recorder *recorder, uint64_t key, const char *server)
{
	struct frame_table *table = &recorder->profile->table;
	struct frame *frame = pointer_map_find(&recorder->replies, key);
	char *name;

	if (frame)
		return frame;
	name = xasprintf("[reply from %s]", server);
	frame = frame_table_get_inlined(
		table, frame_table_add_module(table, MODULE_UNKNOWN, PROFILE_REPLY), name);
	pointer_map_put(&recorder->replies, key, frame);
	free(name);
	return frame;
}

void recorder_count(struct recorder *recorder, struct stack *stack, struct recorded counts)
{
	struct weight idle = { .samples = counts.idle_ns == counts.period ? counts.samples : 0,
			       .period = counts.idle_ns };
	struct weight rest = { .samples = counts.samples - idle.samples,
			       .period = counts.period - idle.period };
	struct profile *profile = recorder->profile;

	if (!profile->off_cpu)
		profile_count(
			profile, stack,
			(struct weight){ .samples = counts.samples, .period = counts.period });
	else if (rest.period)
		profile_count(profile,
			      counts.reply ? with_leaf(recorder, stack, counts.reply) : stack,
			      rest);
	if (idle.period) {
		profile_count(profile, stack, idle);
		weight_add(&stack->idle, idle);
	}
	stack->cpu_wait_ns += counts.cpu_wait_ns;
	if (counts.cpu_wait_ns && recorder->cpu_wait)
		profile_count(
			profile, with_leaf(recorder, stack, recorder->cpu_wait),
			(struct weight){ .samples = counts.samples, .period = counts.cpu_wait_ns });
}

/* musl has no unwinding tables, so a walk ends just past main(), with nothing of interest left. */
static void accept_walks_past_main(struct profile *profile)
{
	vec_each(each, &profile->stacks) {
		struct stack *stack = *each;

		if (stack->depth >= 2 &&
		    strcmp(stack->frames[stack->depth - 2]->symbol, "main") == 0)
			stack->end = STACK_WHOLE;
	}
}

void recorder_finish(struct recorder *recorder)
{
	profile_seal(recorder->profile);
	symbolizer_finish(&recorder->symbolizer);
	accept_walks_past_main(recorder->profile);
	profile_expand_inlines(recorder->profile);
	profile_seal(recorder->profile);
}

void recorder_free(struct recorder *recorder)
{
	symbolizer_free(&recorder->symbolizer);
	vec_free(&recorder->frames);
	pointer_map_free(&recorder->replies);
}
