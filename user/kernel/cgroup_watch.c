#include "kernel/cgroup_watch.h"

#include "base/clock.h"
#include "base/log.h"
#include "cgroup_notice.h"
#include "kernel/libbpf_setup.h"

#include "cgroup_watch.skel.h"

struct cgroup_watch {
	const struct cgroup_mount *mount;
	struct cgroup_tree *tree;
	struct cgroup_watch_bpf *bpf;
	struct ring_buffer *ring;
	uint64_t dropped; /* as of the last scan */
};

static int on_notice(void *context, void *data, size_t size)
{
	const struct cgroup_watch *watch = context;
	const struct cgroup_notice *notice = data;

	if (size > offsetof(struct cgroup_notice, name))
		cgroup_tree_add(watch->tree, notice->id, notice->parent, notice->name);
	else
		cgroup_tree_remove(watch->tree, notice->id, now_ns());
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
		ring_buffer__new(bpf_map__fd(watch->bpf->maps.notices), on_notice, watch, NULL);
	if (!watch->ring)
		return libbpf_explain(err, -errno, "map the ring of cgroup names");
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
	ring_buffer__free(watch->ring);
	cgroup_watch_bpf__destroy(watch->bpf);
	free(watch);
}

int cgroup_watch_fd(const struct cgroup_watch *watch)
{
	return ring_buffer__epoll_fd(watch->ring);
}

int cgroup_watch_update(struct cgroup_watch *watch, struct error *err)
{
	uint64_t dropped = __atomic_load_n(&watch->bpf->bss->dropped, __ATOMIC_ACQUIRE);
	int ret = ring_buffer__consume(watch->ring);

	if (ret < 0)
		return libbpf_explain(err, ret, "read the ring of cgroup names");
	if (dropped == watch->dropped)
		return 0;
	log_debug("missed news of cgroups; reading %s again", watch->mount->path);
	watch->dropped = dropped;
	return cgroup_tree_scan(watch->tree, watch->mount->path, err);
}
