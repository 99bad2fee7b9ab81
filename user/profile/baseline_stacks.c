#include "profile/baseline_stacks.h"

void baseline_add_stack(struct baseline *baseline, const char *comm, double weight)
{
	baseline->total += weight;
	vec_push(&baseline->stacks,
		 (struct baseline_stack){ .comm = frame_table_intern(&baseline->names, comm),
					  .first = baseline->frames.len,
					  .weight = weight });
}

int baseline_add_frame(struct baseline *baseline, const char *name, bool kernel, struct error *err)
{
	struct baseline_stack *stack = &baseline->stacks.at[baseline->stacks.len - 1];

	name = frame_table_intern(&baseline->names, *name ? name : BASELINE_UNKNOWN);
	vec_push(&baseline->frames, (struct baseline_name){ name, kernel });
	if (++stack->depth <= BASELINE_MAX_DEPTH && baseline->frames.len <= BASELINE_MAX_FRAMES)
		return 0;
	return error_usage(
		err, "it has a stack of more than 8,192 frames, or more than 16 million in all");
}

void baseline_free(struct baseline *baseline)
{
	free(baseline->event);
	vec_free(&baseline->stacks);
	vec_free(&baseline->frames);
	frame_table_free(&baseline->names);
}
