#include "container/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "container/info_cache.h"

enum {
	WILDCARD_NAMES_MAX = 64,
	/* Parsing what any user or container can write is rate-limited. */
	PARSE_BYTES_PER_SECOND = 8 << 20,
};

#define DIRECTORIES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define DOCKER_DIRECTORIES                                      \
	DIRECTORIES("~/.local/share/docker", "/var/lib/docker", \
		    "/var/snap/docker/common/var-lib-docker")
#define CONTAINERD_DIRECTORIES                                                       \
	DIRECTORIES("/run/containerd", "/run/k3s/containerd", "/run/k0s/containerd", \
		    "/var/snap/microk8s/common/run/containerd")
#define STORAGE_DIRECTORIES                                                         \
	DIRECTORIES("~/.local/share/containers/storage", "/run/containers/storage", \
		    "/var/lib/containers/storage")

/* In file, %s is the id, and one component may have a wildcard. */
static const struct source {
	enum metadata_source bit;
	const char *runtime;
	const char *const *directories;
	const char *file;
	void (*parse)(struct runtime_info *info, const char *text); /* of a file about one id */
	info_lister *list;					    /* or of one about many */
} sources[] = {
	{ FROM_DOCKER, "docker", DOCKER_DIRECTORIES, "containers/%s/config.v2.json",
	  .parse = info_from_docker },
	{ FROM_CONTAINERD, "containerd", CONTAINERD_DIRECTORIES,
	  "io.containerd.runtime.v2.task/*/%s/config.json", .parse = info_from_oci },
	{ FROM_CTR, "containerd", CONTAINERD_DIRECTORIES,
	  "io.containerd.runtime.v2.task/%s/config.json", .parse = info_from_oci },
	{ FROM_CRIO, "cri-o", STORAGE_DIRECTORIES, "*-containers/%s/userdata/config.json",
	  .parse = info_from_oci },
	{ FROM_PODMAN, "podman", STORAGE_DIRECTORIES, "*-containers/containers.json",
	  .list = info_from_podman },
	{ FROM_PODMAN, "podman", STORAGE_DIRECTORIES, "*-containers/volatile-containers.json",
	  .list = info_from_podman },
	{ FROM_PODMAN_INFRA, "podman", STORAGE_DIRECTORIES, "*-containers/%s/userdata/config.json",
	  .parse = info_from_podman_infra },
	{ FROM_CONTAINER_LOGS, NULL, DIRECTORIES("/var/log"), "containers",
	  .list = info_from_container_log },
	{ FROM_POD_LOGS, NULL, DIRECTORIES("/var/log"), "pods", .list = info_from_pod_log },
	{ FROM_PROXMOX, NULL, DIRECTORIES("/etc/pve/lxc", "/etc/pve/qemu-server"), "%s.conf",
	  .parse = info_from_proxmox },
};

struct metadata {
	int root;
	char *root_path;
	bool in_container;
	const char *const *extra;
	/* daemon.json's data-root, and the one before, which Docker uses until it is restarted. */
	char *docker_roots[2];
	bool docker_roots_known; /* in this second */
	struct info_cache cache;
	struct {
		uint64_t second;
		size_t bytes; /* parsed in it */
	} parsed;
	bool warned;
};

/* One query at one source. */
struct search {
	struct metadata *metadata;
	const struct metadata_query *query;
	const struct source *source;
	struct runtime_info *info;
	uid_t owner;
};

static char *read_system_file(const struct metadata *metadata, const char *path)
{
	return host_file_read(&(struct host_file){ metadata->root, path, ANY_OWNER }, NULL);
}

static struct metadata *open_root(const char *root)
{
	struct metadata *metadata = xcalloc(1, sizeof(*metadata));

	metadata->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	metadata->root_path = xstrdup(root);
	return metadata;
}

struct metadata *metadata_new(const char *root, const char *const *extra)
{
	struct metadata *metadata = open_root(root);

	metadata->extra = extra;
	return metadata;
}

static void read_docker_root(struct metadata *metadata)
{
	char *text = read_system_file(metadata, "/etc/docker/daemon.json");
	json_t *settings = host_json_parse(text ?: "");
	const char *root = json_string_value(json_object_get(settings, "data-root"));

	if (root && !labels_equal(root, metadata->docker_roots[0])) {
		free(metadata->docker_roots[1]);
		metadata->docker_roots[1] = metadata->docker_roots[0];
		metadata->docker_roots[0] = xstrdup(root);
	}
	metadata->docker_roots_known = true;
	json_decref(settings);
	free(text);
}

void metadata_free(struct metadata *metadata)
{
	if (!metadata)
		return;
	if (metadata->root >= 0)
		close(metadata->root);
	info_cache_free(&metadata->cache);
	free(metadata->docker_roots[0]);
	free(metadata->docker_roots[1]);
	free(metadata->root_path);
	free(metadata);
}

/* From the host's own file: getpwuid() would answer for our container, or wait on a network. */
static char *home_of(const struct metadata *metadata, uid_t user)
{
	char *text = read_system_file(metadata, "/etc/passwd"), *home = NULL;
	FILE *stream = text ? fmemopen(text, strlen(text), "r") : NULL;
	const struct passwd *entry;

	while (stream && !home && (entry = fgetpwent(stream)))
		if (entry->pw_uid == user && entry->pw_dir)
			home = xstrdup(entry->pw_dir);
	if (stream)
		fclose(stream);
	free(text);
	return home;
}

/* A missing file is the usual case; any other failure would leave the user wondering. */
static bool failed(const struct search *search, const char *path)
{
	bool denied = errno == EACCES || errno == EPERM || errno == ENOSYS;

	if (denied && search->source->bit != FROM_CTR && !search->metadata->warned) {
		search->metadata->warned = true;
		log_warn("some containers may be shown by id: cannot read %s: %m", path);
	} else if (errno != ENOENT && errno != EBADF) {
		log_debug("no names from %s: %m", path);
	}
	return false;
}

static bool try_file(struct search *search, const char *path)
{
	struct metadata *metadata = search->metadata;
	struct host_file file = { metadata->root, path, search->owner };
	const struct source *source = search->source;
	struct runtime_info *info = search->info;
	bool limited = search->owner != ANY_OWNER || metadata->in_container;
	size_t cost = 0;
	bool found;

	if (limited && metadata->parsed.bytes >= PARSE_BYTES_PER_SECOND)
		return false;
	if (source->list) {
		const struct runtime_info *listed =
			info_cache_find(&metadata->cache, &file, source->list, search->query->id,
					search->query->fresh, &cost);

		found = listed || failed(search, path);
		for (int label = 0; listed && label < LABEL_COUNT; label++)
			info_set_once(info, label, listed->value[label]);
	} else {
		char *text = host_file_read(&file, &cost);

		found = text || failed(search, path);
		if (text)
			source->parse(info, text);
		free(text);
	}
	metadata->parsed.bytes += limited ? cost : 0;
	if (found && source->bit & (FROM_DOCKER | FROM_PODMAN) && !metadata->in_container)
		info->origin = (struct info_origin){ xstrdup(path), search->owner };
	/* A container of ctr has its name in its path, and only needs to exist. */
	if (found &&
	    (source->bit == FROM_CTR ||
	     info->value[source->bit & (FROM_POD_LOGS | FROM_PODMAN_INFRA) ? LABEL_POD
									   : LABEL_CONTAINER]))
		return true;
	info_free(info);
	return false;
}

/* file is below directory, and its component at star has the wildcard. */
static bool try_wildcard(struct search *search, const char *directory, char *file, char *star)
{
	char *parent = xasprintf("%s/%.*s", directory, (int)(star - file), file);
	struct host_file listing = { search->metadata->root, parent, search->owner };
	const char *glob = strsep(&star, "/");
	struct strings names = { 0 };
	bool found = false;

	if (host_file_list(&listing, WILDCARD_NAMES_MAX, &names))
		failed(search, parent);
	for (size_t i = 0; i < names.len && !found; i++) {
		char *path = xasprintf("%s%s/%s", parent, names.at[i], star);

		found = fnmatch(glob, names.at[i], 0) == 0 && try_file(search, path);
		free(path);
	}
	strings_free(&names);
	free(parent);
	return found;
}

static bool try_directory(struct search *search, const char *directory, uid_t owner)
{
	const char *star = strchr(search->source->file, '*');
	char *file = xasprintf(search->source->file, search->query->id);
	char *path = star ? NULL : xasprintf("%s/%s", directory, file);
	bool found;

	search->owner = owner;
	found = star ? try_wildcard(search, directory, file, file + (star - search->source->file))
		     : try_file(search, path);
	free(path);
	free(file);
	return found;
}

static bool try_home(struct search *search, const char *below)
{
	uid_t user = search->query->user;
	char *home = user ? home_of(search->metadata, user) : NULL;
	char *directory = home ? xasprintf("%s%s", home, below) : NULL;
	bool found = directory && try_directory(search, directory, user);

	free(directory);
	free(home);
	return found;
}

static bool try_docker_roots(struct search *search)
{
	struct metadata *metadata = search->metadata;

	if (!metadata->docker_roots_known && !metadata->in_container)
		read_docker_root(metadata);
	for (size_t i = 0; i < ARRAY_SIZE(metadata->docker_roots) && metadata->docker_roots[i]; i++)
		if (try_directory(search, metadata->docker_roots[i], ANY_OWNER))
			return true;
	return false;
}

static bool try_source(struct search *search)
{
	const struct metadata *metadata = search->metadata;

	for (const char *const *each = metadata->extra; each && *each; each++)
		if (try_directory(search, *each, ANY_OWNER))
			return true;
	if (search->source->bit == FROM_DOCKER && try_docker_roots(search))
		return true;
	for (const char *const *each = search->source->directories; *each; each++)
		if (**each == '~' ? try_home(search, *each + 1)
				  : try_directory(search, *each, ANY_OWNER))
			return true;
	return false;
}

bool metadata_find(struct metadata *metadata, const struct metadata_query *query,
		   struct runtime_info *info)
{
	if (metadata->parsed.second != query->now / NS_PER_SEC) {
		metadata->parsed.second = query->now / NS_PER_SEC;
		metadata->parsed.bytes = 0;
		metadata->docker_roots_known = false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct search search = { metadata, query, &sources[i], info, ANY_OWNER };

		if (query->sources & sources[i].bit && try_source(&search)) {
			info_set_once(info, LABEL_RUNTIME, sources[i].runtime);
			return true;
		}
	}
	return false;
}

int metadata_changed_at(const struct metadata *metadata, const struct info_origin *origin,
			uint64_t *changed_ns)
{
	struct stat status;

	if (host_file_stat(&(struct host_file){ metadata->root, origin->path, origin->owner },
			   &status))
		return -1;
	*changed_ns = host_file_changed_ns(&status);
	return 0;
}

bool metadata_has_container_logs(const struct metadata *metadata)
{
	struct host_file directory = { metadata->root, "/var/log/containers", ANY_OWNER };
	struct stat status;

	return host_file_stat(&directory, &status) == 0;
}

bool metadata_find_inside(struct metadata *metadata, int pid, const struct metadata_query *query,
			  struct runtime_info *info)
{
	char *root = xasprintf("%s/proc/%d/root", metadata->root_path, pid);
	struct metadata *inside = open_root(root);
	struct metadata_query as_root = { query->sources, query->id, .now = query->now };
	bool found;

	if (inside->root < 0)
		log_debug("no names from %s: %m", root);
	inside->in_container = true;
	inside->parsed = metadata->parsed;
	inside->warned = metadata->warned;
	found = metadata_find(inside, &as_root, info);
	metadata->parsed = inside->parsed;
	metadata->warned = inside->warned;
	metadata_free(inside);
	free(root);
	return found;
}
