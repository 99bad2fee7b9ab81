#include "unit/naming.h"

#include <stdio.h>

#include "base/clock.h"
#include "unit/cgroups.h"
#include "unit/scratch.h"
#include "unit/unit.h"

int host_set_up(void **state)
{
	struct host *host = *state = xcalloc(1, sizeof(*host));

	host->paths = HOST_PATHS_DEFAULT;
	host->paths.root = host->root = scratch_make();
	host->tree = cgroup_tree_new(1);
	host->now = now_ns();
	return 0;
}

int host_tear_down(void **state)
{
	struct host *host = *state;

	namer_free(host->namer);
	cgroup_tree_free(host->tree);
	scratch_remove(host->root);
	free(host);
	return 0;
}

struct namer *host_namer(struct host *host)
{
	return host->namer = host->namer ?: namer_new(&host->paths);
}

const struct labels *host_labels(struct host *host, const char *path)
{
	return namer_labels(host_namer(host), cgroups_make(host->tree, path), host->now);
}

void host_expect(struct host *host, const char *path, const char *expected)
{
	const struct labels *labels = host_labels(host, path);
	char text[4096] = "", *end = text;

	for (int label = 0; label < LABEL_COUNT; label++)
		if (labels->value[label])
			end += sprintf(end, " %s=%s", label_name(label), labels->value[label]);
	if (strcmp(text + 1, expected) != 0)
		fail_msg("%s\n     has %s\n     not %s", path, text + 1, expected);
}

void host_write_docker(struct host *host, const char *id, const char *name, const char *image)
{
	char *text = xasprintf("{\"Name\": \"/%s\", \"Image\": \"sha256:00\", "
			       "\"Config\": {\"Image\": \"%s\", \"Env\": [\"KEY=secret\"]}}",
			       name, image);

	scratch_write(host->root, text, DOCKER_CONFIG, id);
	free(text);
}

void host_write_containerd(struct host *host, const char *id, const char *pod, const char *name)
{
	char *text = xasprintf("{\"process\": {\"rlimits\": [{\"hard\": 18446744073709551615}]},"
			       "\"annotations\": {"
			       "\"io.kubernetes.cri.container-type\": \"container\","
			       "\"io.kubernetes.cri.container-name\": \"%s\","
			       "\"io.kubernetes.cri.image-name\": \"example.org/app:1\","
			       "\"io.kubernetes.cri.sandbox-name\": \"%s\","
			       "\"io.kubernetes.cri.sandbox-namespace\": \"shop\","
			       "\"io.kubernetes.cri.sandbox-uid\": \"" UID "\"}}",
			       name, pod);

	scratch_write(host->root, text, CONTAINERD_CONFIG, id);
	free(text);
}
