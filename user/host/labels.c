#include "host/labels.h"

#include <stdlib.h>
#include <strings.h>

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
};

const char *label_name(enum label label)
{
	return names[label];
}

int label_find(const char *name)
{
	for (int label = 0; label < LABEL_COUNT; label++)
		if (strcasecmp(name, names[label]) == 0)
			return label;
	return -1;
}

void labels_free(struct labels *labels)
{
	if (!labels)
		return;
	for (int label = 0; label < LABEL_COUNT; label++)
		free(labels->value[label]);
	free(labels->title);
	free(labels);
}
