#include "profile/sites.h"

#include "base/text.h"

static bool is_kernel(const struct frame *frame)
{
	return frame->module->kind == MODULE_KERNEL;
}

static bool is_reply(const struct frame *frame)
{
	return strcmp(frame->dso, PROFILE_REPLY) == 0;
}

static bool is_system(const struct frame *frame)
{
	static const char *const libraries[] = { "libc.so", "libc-",	 "libpthread",
						 "ld-musl", "libstdc++", "libc++" };

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (text_after(frame->dso, libraries[i]))
			return true;
	return is_kernel(frame) || is_reply(frame);
}

/* The kernel's outermost frame is the same for every system call, so its leaf stands for it. */
static struct site site_of(const struct stack *stack)
{
	struct frame *const *frames = stack->frames;

	for (size_t at = 0; at < stack->depth; at++) {
		if (is_system(frames[at]))
			continue;
		if (!at)
			break;
		return (struct site){
			frames[at]->label,
			frames[is_kernel(frames[at - 1]) || is_reply(frames[0]) ? 0 : at - 1]
				->label,
			stack->weight
		};
	}
	return (struct site){ frames[0]->label, NULL, stack->weight };
}

static int by_name(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return strcmp(a->function, b->function) ?: strcmp(a->callee ?: "", b->callee ?: "");
}

static int by_weight(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return (a->weight.period < b->weight.period) - (a->weight.period > b->weight.period)
		       ?: by_name(a, b);
}

struct sites sites_of(struct stack *const *stacks, size_t count)
{
	struct sites sites = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (stacks[i]->depth)
			vec_push(&sites, site_of(stacks[i]));
	vec_sort(&sites, by_name);
	vec_each(site, &sites) {
		if (kept && by_name(&sites.at[kept - 1], site) == 0)
			weight_add(&sites.at[kept - 1].weight, site->weight);
		else
			sites.at[kept++] = *site;
	}
	sites.len = kept;
	vec_sort(&sites, by_weight);
	return sites;
}
