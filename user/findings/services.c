#include "findings/services.h"

#include "container/lasting_name.h"

static char *keep(struct services *services, const char *text)
{
	return text ? memcpy(arena_alloc(&services->owned, strlen(text) + 1, 1), text,
			     strlen(text) + 1)
		    : NULL;
}

static const struct labels *labels_of(const struct service_map *map, struct cgroup *cgroup)
{
	return namer_labels(map->feed->namer, cgroup, now_ns());
}

static bool share(const struct labels *a, const struct labels *b, enum label label)
{
	return labels_equal(a->value[label], b->value[label]);
}

/* The container or unit that the cgroup is in, or NULL. */
static struct cgroup *labelled_top(const struct service_map *map, struct cgroup *cgroup)
{
	const struct labels *labels = labels_of(map, cgroup);
	enum label label = labels->value[LABEL_CONTAINER] ? LABEL_CONTAINER : LABEL_UNIT;

	if (!labels->value[label])
		return NULL;
	while (cgroup->parent && share(labels, labels_of(map, cgroup->parent), label) &&
	       share(labels, cgroup->parent->labels, LABEL_CONTAINER_ID))
		cgroup = cgroup->parent;
	return cgroup;
}

static struct cgroup *chosen_above(struct service_map *map, const struct cgroup *cgroup)
{
	const struct chosen *chosen;

	if (!map->selection)
		return NULL;
	if (cgroup->serial > map->selected_serial ||
	    pointer_map_find(&map->by_serial, cgroup->serial))
		selection_update(map->selection, 0);
	map->selected_serial = map->feed->tree->serial;
	chosen = selection_covering(map->selection, cgroup);
	return chosen ? chosen->cgroup : NULL;
}

/* Containers of one name run in many pods, so the pod's goes before it. */
static char *title_of(const struct cgroup *top)
{
	const struct labels *labels = top->labels;
	const char *container = labels->value[LABEL_CONTAINER], *pod = labels->value[LABEL_POD];

	if (container && pod)
		return xasprintf("%s/%s", pod, container);
	if (container || labels->title)
		return xstrdup(container ?: labels->title);
	return xstrdup(labels_equal(labels->value[LABEL_UNIT], top->name) ? top->name : top->path);
}

/* A restart keeps a container's name and pod, and a unit's path. */
static char *key_of(const struct cgroup *top, bool is_container)
{
	char *const *value = top->labels->value;

	if (!is_container)
		return xstrdup(top->path);
	return xasprintf("%s\n%s\n%s", value[LABEL_NAMESPACE] ?: "", value[LABEL_POD] ?: "",
			 value[LABEL_CONTAINER]);
}

static void join_family(struct services *services, struct service *service, const char *name)
{
	struct service *first;

	HASH_FIND(by_family, services->families, name, strlen(name), first);
	service->family = first ?: service;
	if (first) {
		service->next_in_family = first->next_in_family;
		first->next_in_family = service;
		return;
	}
	service->lasting_name = keep(services, name);
	HASH_ADD_KEYPTR(by_family, services->families, service->lasting_name, strlen(name),
			service);
}

static struct service *add_service(struct services *services, const struct cgroup *top,
				   const char *key, bool is_container)
{
	struct service *service = arena_alloc(&services->owned, 1, sizeof(*service));
	char *lasting = is_container ? lasting_name(top->labels) : NULL, *title = title_of(top);

	service->key = keep(services, key);
	service->title = keep(services, title);
	HASH_ADD_KEYPTR(hh, services->by_key, service->key, strlen(key), service);
	join_family(services, service, lasting ?: key);
	free(lasting);
	free(title);
	return vec_push(&services->all, service);
}

static struct service *service_of_top(struct services *services, const struct cgroup *top,
				      bool is_container)
{
	char *key = key_of(top, is_container);
	struct service *service;

	HASH_FIND_STR(services->by_key, key, service);
	service = service ?: add_service(services, top, key, is_container);
	free(key);
	if (service->path && top->id <= service->newest_id)
		return service;
	service->newest_id = top->id;
	service->path = keep(services, top->path);
	for (int label = 0; label < LABEL_COUNT; label++)
		service->labels.value[label] = keep(services, top->labels->value[label]);
	return service;
}

/* A chosen cgroup is one service, apart from the containers and units below it. */
static void place(struct service_map *map, struct cgroup *cgroup, struct membership *membership)
{
	struct cgroup *labelled = labelled_top(map, cgroup), *chosen = chosen_above(map, cgroup);
	struct cgroup *top = labelled ?: cgroup;

	if (chosen && (!labelled || chosen->depth > labelled->depth))
		top = chosen;
	labels_of(map, top);
	membership->service = service_of_top(
		map->services, top, top == labelled && top->labels->value[LABEL_CONTAINER]);
	membership->service->asked |=
		cgroup_is_real(top) && (map->selection ? chosen : top->parent);
	membership->is_top = top == cgroup;
	membership->labels_version = cgroup->labels->version;
}

const struct membership *service_map_find(struct service_map *map, struct cgroup *cgroup)
{
	struct membership *membership = pointer_map_find(&map->by_serial, cgroup->serial);

	if (membership && cgroup->labels && cgroup->labels->version == membership->labels_version)
		return membership;
	membership = membership ?: arena_alloc(&map->services->owned, 1, sizeof(*membership));
	place(map, cgroup, membership);
	pointer_map_put(&map->by_serial, cgroup->serial, membership);
	return membership;
}

void service_map_free(struct service_map *map)
{
	pointer_map_free(&map->by_serial);
}

struct service *services_remote(struct services *services)
{
	if (!services->remote) {
		services->remote = arena_alloc(&services->owned, 1, sizeof(*services->remote));
		services->remote->title = "another host";
		services->remote->family = services->remote;
	}
	return services->remote;
}

void services_free(struct services *services)
{
	HASH_CLEAR(hh, services->by_key);
	HASH_CLEAR(by_family, services->families);
	vec_free(&services->all);
	arena_free(&services->owned);
	*services = (struct services){ 0 };
}
