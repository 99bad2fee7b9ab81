#include "counting/cgroup_watch.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "cgroup_notice.h"
#include "counting/libbpf_setup.h"
#include "counting/ring.h"

#include "cgroup_watch.skel.h"

/* How long after a notice was lost an unknown owner is taken to be its cgroup. */
#define ADOPTION_NS (5 * NS_PER_SEC)

#define NO_NAME "[unnamed %" PRIu64 "]"

struct cgroup_watch {
	const struct cgroup_mount *mount;
	struct cgroup_tree *tree;
	struct cgroup_watch_bpf *bpf;
	struct ring ring;
	uint64_t incomplete, orphans; /* BPF's counts, as of the last scan */
	uint64_t adopt_until_ns;
	VEC(uint64_t) unnamed; /* ids that came without a name since the last scan */
	bool warned_of_name, warned_of_parent;
};

static void add_unnamed(struct cgroup_watch *watch, uint64_t id, uint64_t parent)
{
	char *name = xasprintf(NO_NAME, id);

	cgroup_tree_add(watch->tree, id, parent, name);
	free(name);
}

static int on_notice(void *context, void *data, size_t size)
{
	struct cgroup_watch *watch = context;
	const struct cgroup_notice *notice = data;
	uint64_t serial = watch->tree->serial;

	if (size <= offsetof(struct cgroup_notice, name)) {
		cgroup_tree_remove(watch->tree, notice->id, notice->time_ns);
	} else if (*notice->name) {
		cgroup_tree_add(watch->tree, notice->id, notice->parent, notice->name);
	} else if (!cgroup_tree_find(watch->tree, notice->id)) {
		add_unnamed(watch, notice->id, notice->parent);
		vec_push(&watch->unnamed, notice->id);
	}
	if (watch->tree->serial != serial)
		cgroup_tree_find(watch->tree, notice->id)->made_ns = notice->time_ns;
	return 0;
}

static int attach(struct cgroup_watch *watch, struct error *err)
{
	int ret;

	watch->bpf = cgroup_watch_bpf__open();
	if (!watch->bpf)
		return libbpf_explain(err, -errno, "open the programs that watch cgroups");
	watch->bpf->rodata->hierarchy = watch->mount->hierarchy;
	ret = cgroup_watch_bpf__load(watch->bpf);
	/* libbpf goes on without mapping global data if its probe for mmap fails. */
	if (!ret && !watch->bpf->bss)
		ret = -ENOTSUP;
	if (ret)
		return libbpf_explain(err, ret, "load the programs that watch cgroups");
	watch->ring =
		(struct ring){ bpf_map__fd(watch->bpf->maps.notices), on_notice, watch, NULL };
	ret = cgroup_watch_bpf__attach(watch->bpf);
	return ret ? libbpf_explain(err, ret, "attach the programs that watch cgroups") : 0;
}

int cgroup_watch_open(const struct cgroup_mount *mount, struct cgroup_tree *tree,
		      struct cgroup_watch **out, struct error *err)
{
	struct cgroup_watch *watch = xcalloc(1, sizeof(*watch));
	int ret;

	watch->mount = mount;
	watch->tree = tree;
	/* In this order, a cgroup made meanwhile is seen twice rather than never. */
	ret = attach(watch, err);
	if (!ret)
		ret = cgroup_tree_scan(tree, mount->path, err);
	if (ret)
		cgroup_watch_close(watch);
	*out = ret ? NULL : watch;
	return ret;
}

void cgroup_watch_close(struct cgroup_watch *watch)
{
	if (!watch)
		return;
	ring_unmap(&watch->ring);
	cgroup_watch_bpf__destroy(watch->bpf);
	vec_free(&watch->unnamed);
	free(watch);
}

int cgroup_watch_fd(const struct cgroup_watch *watch)
{
	return watch->ring.fd;
}

/* A scan has named those that still exist. */
static void warn_of_lost_names(struct cgroup_watch *watch)
{
	vec_each(id, &watch->unnamed) {
		const struct cgroup *cgroup = cgroup_tree_find(watch->tree, *id);

		if (watch->warned_of_name || !cgroup || !cgroup->removed_ns)
			continue;
		watch->warned_of_name = true;
		log_warn("a cgroup was removed before its name could be read; it is shown "
			 "as " NO_NAME ", and its ancestors have its counts",
			 *id);
	}
	vec_free(&watch->unnamed);
}

int cgroup_watch_update(struct cgroup_watch *watch, struct error *err)
{
	int ret = ring_consume(&watch->ring);
	uint64_t incomplete = __atomic_load_n(&watch->bpf->bss->incomplete, __ATOMIC_ACQUIRE);
	uint64_t orphans = __atomic_load_n(&watch->bpf->bss->orphans, __ATOMIC_ACQUIRE);

	if (ret < 0)
		return libbpf_explain(err, ret, "read the ring of cgroup names");
	if (incomplete == watch->incomplete && !watch->unnamed.len)
		return 0;
	log_debug("missed news of cgroups; reading %s again", watch->mount->path);
	ret = cgroup_tree_scan(watch->tree, watch->mount->path, err);
	if (orphans != watch->orphans)
		watch->adopt_until_ns = now_ns() + ADOPTION_NS;
	watch->incomplete = incomplete;
	watch->orphans = orphans;
	warn_of_lost_names(watch);
	return ret;
}

bool cgroup_watch_adopt(struct cgroup_watch *watch, uint64_t id)
{
	uint64_t now;

	if (!watch->adopt_until_ns || cgroup_tree_find(watch->tree, id))
		return false;
	now = now_ns();
	if (now > watch->adopt_until_ns) {
		watch->adopt_until_ns = 0;
		return false;
	}
	add_unnamed(watch, id, watch->tree->root->id);
	cgroup_tree_remove(watch->tree, id, now);
	if (!watch->warned_of_parent)
		log_warn("cgroups came and went faster than they could be followed; those whose "
			 "parent is unknown are shown under /, and counts are partial meanwhile");
	watch->warned_of_parent = true;
	return true;
}
