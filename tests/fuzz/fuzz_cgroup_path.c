/* A pattern on the first line, then a cgroup's path on each: named, and selected in every way. */
#include <assert.h>

#include "base/clock.h"
#include "fuzz/fuzz.h"
#include "select/selection.h"

enum { LINE_MAX_BYTES = 1024, CGROUPS_MAX = 40 };

static void add_path(struct cgroup_tree *tree, char *path)
{
	const struct cgroup *parent = tree->root;
	char *rest;

	for (char *name = strtok_r(path, "/", &rest); name && tree->serial < CGROUPS_MAX;
	     name = strtok_r(NULL, "/", &rest))
		parent = cgroup_tree_add(tree, tree->serial + 1, parent->id, name);
}

static void select_by(struct strings *list, const char *typed, struct selection_request *request,
		      struct cgroup_tree *tree, struct namer *namer)
{
	struct selection *selection;
	struct error err;

	strings_add(list, typed);
	if (!selection_new(request, "/sys/fs/cgroup", tree, namer, &selection, &err)) {
		selection_update(selection, 0);
		selection_update(selection, 0);
		selection_free(selection);
	}
	selection_request_free(request);
}

static void check_nothing_counts_twice(const struct cgroup *cgroup)
{
	int containers = 0, pods = 0;

	for (; cgroup; cgroup = cgroup->parent) {
		containers += strcmp(cgroup->labels->value[LABEL_KIND], "container") == 0;
		pods += strcmp(cgroup->labels->value[LABEL_KIND], "pod") == 0;
	}
	assert(containers <= 1 && pods <= 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct namer *namer = namer_new(&(struct host_paths){ .root = "/nonexistent" });
	char *text = fuzz_text(data, size < LINE_MAX_BYTES ? size : LINE_MAX_BYTES), *rest = text;
	struct cgroup_tree *tree = cgroup_tree_new(1);
	struct selection_request request = { 0 };
	const char *typed = strsep(&rest, "\n");
	uint64_t later = now_ns() + 100 * NS_PER_SEC;

	while (rest)
		add_path(tree, strsep(&rest, "\n"));
	select_by(&request.paths, typed, &request, tree, namer);
	/* glibc parses the expressions, and takes as long over repeats as the user asks it to. */
	if (strlen(typed) < 16 && !strpbrk(typed, "{\\"))
		select_by(&request.perf_lists, typed, &request, tree, namer);
	select_by(&request.labels[size % LABEL_COUNT], typed, &request, tree, namer);
	/* By then it is time to look for metadata again. */
	cgroup_each(cgroup, tree) {
		namer_labels(namer, cgroup, later);
		check_nothing_counts_twice(cgroup);
	}
	cgroup_tree_free(tree);
	namer_free(namer);
	free(text);
	return 0;
}
