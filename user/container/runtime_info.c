#include "container/runtime_info.h"

#include <limits.h>

#include "base/text.h"
#include "container/host_file.h"

/* In OCI annotations and Docker's labels. Of two keys for one label, the earlier wins. */
static const struct {
	const char *key;
	enum label label;
} keys[] = {
	{ "io.kubernetes.cri.container-name", LABEL_CONTAINER },
	{ "io.kubernetes.cri.image-name", LABEL_IMAGE },
	{ "io.kubernetes.cri.podsandbox.image-name", LABEL_IMAGE },
	{ "io.kubernetes.cri.sandbox-name", LABEL_POD },
	{ "io.kubernetes.cri.sandbox-namespace", LABEL_NAMESPACE },
	{ "io.kubernetes.cri.sandbox-uid", LABEL_POD_UID },

	{ "io.kubernetes.container.name", LABEL_CONTAINER },
	{ "io.kubernetes.pod.name", LABEL_POD },
	{ "io.kubernetes.pod.namespace", LABEL_NAMESPACE },
	{ "io.kubernetes.pod.uid", LABEL_POD_UID },
	{ "io.kubernetes.cri-o.ImageName", LABEL_IMAGE },
	{ "io.kubernetes.cri-o.Image", LABEL_IMAGE },
	{ "io.kubernetes.cri-o.KubeName", LABEL_POD },
	{ "io.kubernetes.cri-o.Namespace", LABEL_NAMESPACE },
	{ "io.kubernetes.cri-o.Name", LABEL_CONTAINER },

	{ "nerdctl/name", LABEL_CONTAINER },
	{ "nerdctl/namespace", LABEL_NAMESPACE },
	{ "com.docker.compose.project", LABEL_NAMESPACE },
	{ "com.hashicorp.nomad.task_name", LABEL_CONTAINER },
	{ "com.hashicorp.nomad.job_name", LABEL_POD },
	{ "com.hashicorp.nomad.alloc_id", LABEL_POD_UID },
	{ "com.hashicorp.nomad.namespace", LABEL_NAMESPACE },
	{ "com.amazonaws.ecs.container-name", LABEL_CONTAINER },
	{ "com.amazonaws.ecs.task-definition-family", LABEL_POD },
	{ "com.amazonaws.ecs.cluster", LABEL_NAMESPACE },
};

static const struct {
	const char *key, *value;
} pause_marks[] = {
	{ "io.kubernetes.cri.container-type", "sandbox" },
	{ "io.kubernetes.cri-o.ContainerType", "sandbox" },
	{ "io.kubernetes.container.name", "POD" },
};

void info_set_once(struct runtime_info *info, enum label label, const char *text)
{
	if (text && *text && !info->value[label])
		info->value[label] = xstrndup(text, INFO_BYTES_MAX);
}

void info_free(struct runtime_info *info)
{
	for (int label = 0; label < LABEL_COUNT; label++)
		free(info->value[label]);
	free(info->origin.path);
	*info = (struct runtime_info){ 0 };
}

void info_list_free(struct info_list *list)
{
	vec_each(each, list) {
		free(each->id);
		info_free(&each->info);
	}
	vec_free(list);
}

static struct runtime_info *list_add(struct info_list *list, const char *id)
{
	struct info_entry *added = vec_add(list);

	added->id = xstrndup(id, INFO_BYTES_MAX);
	return &added->info;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void take_keys(struct runtime_info *info, const json_t *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(pause_marks); i++)
		if (labels_equal(text_at(object, pause_marks[i].key), pause_marks[i].value))
			info->pause = true;
	if (info->pause)
		info_set_once(info, LABEL_CONTAINER, "pause");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		info_set_once(info, keys[i].label, text_at(object, keys[i].key));
}

void info_from_oci(struct runtime_info *info, const char *text)
{
	json_t *config = host_json_parse(text);

	take_keys(info, json_object_get(config, "annotations"));
	json_decref(config);
}

void info_from_docker(struct runtime_info *info, const char *text)
{
	json_t *top = host_json_parse(text);
	const json_t *config = json_object_get(top, "Config");
	const char *name = text_at(top, "Name");
	double pid = json_number_value(json_object_get(json_object_get(top, "State"), "Pid"));

	take_keys(info, json_object_get(config, "Labels"));
	info_set_once(info, LABEL_CONTAINER, name ? name + (*name == '/') : NULL);
	info_set_once(info, LABEL_IMAGE, text_at(config, "Image"));
	info->pid = pid > 0 && pid < INT_MAX ? (int)pid : 0;
	json_decref(top);
}

void info_from_proxmox(struct runtime_info *info, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *line;

	/* Snapshots follow in sections of their own. */
	while ((line = strsep(&rest, "\n")) && *line != '[')
		if (text_after(line, "hostname:") || text_after(line, "name:"))
			info_set_once(info, LABEL_CONTAINER, text_trim(strchr(line, ':') + 1));
	free(copy);
}

/* Podman keeps a pod's name in its database, and makes it the host name of the infra container. */
void info_from_podman_infra(struct runtime_info *info, const char *text)
{
	json_t *config = host_json_parse(text);

	info_set_once(info, LABEL_POD, text_at(config, "hostname"));
	json_decref(config);
}

void info_from_podman(struct info_list *list, const char *text)
{
	json_t *containers = host_json_parse(text);

	for (size_t i = 0; i < json_array_size(containers); i++) {
		const json_t *container = json_array_get(containers, i);
		const json_t *names = json_object_get(container, "names");
		struct runtime_info *info;
		json_t *metadata;

		if (!text_at(container, "id"))
			continue;
		info = list_add(list, text_at(container, "id"));
		metadata = host_json_parse(text_at(container, "metadata") ?: "");
		info_set_once(info, LABEL_CONTAINER, json_string_value(json_array_get(names, 0)));
		info_set_once(info, LABEL_CONTAINER, text_at(metadata, "name"));
		info_set_once(info, LABEL_IMAGE, text_at(metadata, "image-name"));
		json_decref(metadata);
	}
	json_decref(containers);
}

/* POD_NAMESPACE_CONTAINER-ID.log. No Kubernetes name has an underscore. */
void info_from_container_log(struct info_list *list, const char *name)
{
	char *copy = xstrdup(name), *container = copy;
	const char *pod = strsep(&container, "_"), *space = strsep(&container, "_");
	char *id = container ? strrchr(container, '-') : NULL;

	if (id && text_ends_with(id, ".log")) {
		struct runtime_info *info;

		*strrchr(id, '.') = '\0';
		*id = '\0';
		info = list_add(list, id + 1);
		info_set_once(info, LABEL_CONTAINER, container);
		info_set_once(info, LABEL_POD, pod);
		info_set_once(info, LABEL_NAMESPACE, space);
	}
	free(copy);
}

/* NAMESPACE_POD_UID */
void info_from_pod_log(struct info_list *list, const char *name)
{
	char *copy = xstrdup(name), *uid = copy;
	const char *space = strsep(&uid, "_"), *pod = strsep(&uid, "_");

	if (uid) {
		struct runtime_info *info = list_add(list, uid);

		info_set_once(info, LABEL_POD, pod);
		info_set_once(info, LABEL_NAMESPACE, space);
	}
	free(copy);
}
