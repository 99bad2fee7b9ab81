#include "unit/stacks.h"

enum { DEPTH_MAX = 64 };

void stacks_init(struct stacks *stacks)
{
	*stacks = (struct stacks){
		.tree = cgroup_tree_new(1),
		.profile = { .event = "cycles", .unit = "", .duration_ns = 2000000000 },
	};
	profile_init(&stacks->profile, 1 << 30);
}

void stacks_free(struct stacks *stacks)
{
	profile_free(&stacks->profile);
	cgroup_tree_free(stacks->tree);
}

static struct cgroup *cgroup_named(struct cgroup_tree *tree, const char *name)
{
	cgroup_each(cgroup, tree)
		if (strcmp(cgroup->name, name) == 0)
			return cgroup;
	return cgroup_tree_add(tree, 100 + tree->serial, 1, name);
}

static struct module *module_named(struct profile *profile, const char *dso)
{
	vec_each(module, &profile->table.modules)
		if (strcmp((*module)->path, dso) == 0)
			return *module;
	return frame_table_add_module(&profile->table, dso[0] == '[' ? MODULE_KERNEL : MODULE_FILE,
				      dso);
}

void stacks_add(struct stacks *stacks, const char *cgroup, const char *comm, const char *chain,
		uint64_t samples, uint64_t period)
{
	struct profile *profile = &stacks->profile;
	struct frame *frames[DEPTH_MAX], **leaf = frames + DEPTH_MAX;
	char *text = xstrdup(chain), *rest = text;
	struct stack *stack;

	for (char *word; (word = strsep(&rest, " "));) {
		const char *dso = strchr(word, ':') ? strsep(&word, ":") : "app";
		const char *symbol = frame_table_intern(&profile->table, word);

		*--leaf = frame_table_get(&profile->table, module_named(profile, dso),
					  (uintptr_t)symbol);
		frame_table_set_name(&profile->table, *leaf, symbol, NULL);
	}
	stack = profile_stack(profile, cgroup_named(stacks->tree, cgroup), comm, STACK_WHOLE, leaf,
			      frames + DEPTH_MAX - leaf);
	profile_count(profile, stack,
		      (struct weight){ .samples = samples, .period = samples * period });
	free(text);
}
