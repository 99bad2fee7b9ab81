/* --format folded: "cgroup;comm;outermost;...;leaf WEIGHT", as flame graph tools read it. */
#include <inttypes.h>

#include "base/escape.h"
#include "render/profile.h"

struct writer {
	FILE *file;
	bool by_samples;
	struct strings path;
};

static char *folded_name(const struct call_node *node)
{
	char *text = escape_controls(node->name), *marked;

	/* The format has no escapes. */
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	marked = xasprintf("%s%s", text, node->kernel ? "_[k]" : "");
	free(text);
	return marked;
}

static void fold(struct writer *writer, const struct call_node *node)
{
	if (node->self.samples) {
		vec_each(name, &writer->path)
			fprintf(writer->file, "%s%s", name == writer->path.at ? "" : ";", *name);
		fprintf(writer->file, " %" PRIu64 "\n",
			writer->by_samples ? node->self.samples : node->self.period);
	}
	vec_each(child, &node->children) {
		vec_push(&writer->path, folded_name(*child));
		fold(writer, *child);
		free(writer->path.at[--writer->path.len]);
	}
}

void render_profile_folded(FILE *file, const struct profile *profile, const struct call_tree *tree)
{
	struct writer writer = { .file = file, .by_samples = profile->fixed_period };

	fold(&writer, &tree->root);
	strings_free(&writer.path);
}
