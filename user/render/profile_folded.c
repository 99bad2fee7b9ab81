/* --format folded: "cgroup;comm;outermost;...;leaf WEIGHT", as flame graph tools read it. */
#include <inttypes.h>

#include "base/escape.h"
#include "render/profile.h"

struct folder {
	FILE *file;
	bool by_samples;
	struct strings path;
};

static char *spell(const struct call_node *node)
{
	char *text = escape_controls(node->name), *marked;

	/* The format has no escapes. */
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	marked = xasprintf("%s%s", text, node->kernel ? "_[k]" : "");
	free(text);
	return marked;
}

static void fold(struct folder *folder, const struct call_node *node)
{
	if (node->self.samples) {
		vec_each(name, &folder->path)
			fprintf(folder->file, "%s%s", name == folder->path.at ? "" : ";", *name);
		fprintf(folder->file, " %" PRIu64 "\n",
			folder->by_samples ? node->self.samples : node->self.period);
	}
	vec_each(child, &node->children) {
		vec_push(&folder->path, spell(*child));
		fold(folder, *child);
		free(folder->path.at[--folder->path.len]);
	}
}

void render_profile_folded(FILE *file, const struct profile *profile, const struct call_tree *tree)
{
	struct folder folder = { .file = file, .by_samples = profile->fixed_period };

	fold(&folder, &tree->root);
	strings_free(&folder.path);
}
