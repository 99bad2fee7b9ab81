#include "cgroup/labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[LABEL_COUNT] = {
	[LABEL_KIND] = "kind",
	[LABEL_UNIT] = "unit",
	[LABEL_CONTAINER] = "container",
	[LABEL_CONTAINER_ID] = "container_id",
	[LABEL_IMAGE] = "image",
	[LABEL_POD] = "pod",
	[LABEL_POD_UID] = "pod_uid",
	[LABEL_NAMESPACE] = "namespace",
	[LABEL_QOS] = "qos",
	[LABEL_RUNTIME] = "runtime",
	[LABEL_USER] = "user",
	[LABEL_WORKLOAD] = "workload",
};

const char *label_name(enum label label)
{
	return names[label];
}

void labels_free(struct labels *labels)
{
	if (!labels)
		return;
	for (int label = 0; label < LABEL_COUNT; label++)
		free(labels->value[label]);
	strings_free(&labels->former);
	free(labels->title);
	free(labels);
}

void labels_set(struct labels *labels, char **field, const char *text)
{
	if (labels_equal(*field, text))
		return;
	if (*field)
		vec_push(&labels->former, *field);
	*field = text ? xstrdup(text) : NULL;
	labels->version++;
}

bool labels_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

char *unit_decode(const char *name)
{
	char *decoded = xstrdup(name), *end = decoded;

	for (; *name; name++) {
		bool escape = name[0] == '\\' && name[1] == 'x' &&
			      isxdigit((unsigned char)name[2]) && isxdigit((unsigned char)name[3]);
		long byte = escape ? strtol((char[]){ name[2], name[3], '\0' }, NULL, 16) : 0;

		*end++ = byte ? (char)byte : *name;
		name += byte ? 3 : 0;
	}
	*end = '\0';
	return decoded;
}
