#include "container/lasting_name.h"

#include "base/text.h"

/* Kubernetes makes its suffixes of these, so that they spell no words. */
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"

enum { RANDOM_LEN = 5, GENERATED_NAME_MAX = 63 };

/* The length of name without a last part of this length and alphabet, if it has one. */
static size_t without_suffix(const char *name, size_t len, const char *alphabet, size_t shortest,
			     size_t longest)
{
	const char *dash = memrchr(name, '-', len);
	size_t suffix = dash ? len - (dash + 1 - name) : 0;

	if (!dash || dash == name || suffix < shortest || suffix > longest ||
	    strspn(dash + 1, alphabet) < suffix)
		return len;
	return dash - name;
}

/* To fit, the owner's name is cut, and with it the dash and some or all of the hash. */
static bool was_cut(const char *pod, size_t len)
{
	return len == GENERATED_NAME_MAX && pod[len - RANDOM_LEN - 1] != '-' &&
	       strspn(pod + len - RANDOM_LEN, GENERATED) == RANDOM_LEN;
}

/* A pod's name ends in five characters, after its ReplicaSet's hash or its CronJob's time. */
static int pod_stem_len(const char *pod)
{
	size_t whole = strlen(pod),
	       owner = without_suffix(pod, whole, GENERATED, RANDOM_LEN, RANDOM_LEN);
	size_t stem;

	if (was_cut(pod, whole)) {
		owner = whole - RANDOM_LEN;
		stem = without_suffix(pod, owner, GENERATED, 1, 10);
		return (int)(stem < owner ? stem : without_suffix(pod, owner, DIGITS, 1, 10));
	}
	if (owner == whole)
		return (int)whole;
	stem = without_suffix(pod, owner, GENERATED, 6, 10);
	return (int)(stem < owner ? stem : without_suffix(pod, owner, DIGITS, 8, 10));
}

char *workload_of_pod(const char *pod)
{
	size_t whole = strlen(pod), stem = pod_stem_len(pod);

	return xstrndup(pod, stem < whole ? stem : without_suffix(pod, whole, DIGITS, 1, 4));
}

char *lasting_name(const struct labels *labels)
{
	const char *container = labels->value[LABEL_CONTAINER], *pod = labels->value[LABEL_POD];
	const char *id = labels->value[LABEL_CONTAINER_ID], *space = labels->value[LABEL_NAMESPACE];

	if (id && (!container || text_after(id, container)))
		container = labels->value[LABEL_IMAGE] ?: container;
	if (!pod)
		return container ? xstrdup(container) : NULL;
	return xasprintf("%s%s%.*s%s%s", space ?: "", space ? "/" : "", pod_stem_len(pod), pod,
			 container ? "/" : "", container ?: "");
}
