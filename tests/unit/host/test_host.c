/*
 * Topology, the cgroup mount and the cgroup tree, from directories that stand in for the kernel's.
 */
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cgroup/mount.h"
#include "cgroup/tree.h"
#include "host/steal.h"
#include "tally/places.h"
#include "unit/scratch.h"
#include "unit/unit.h"

#define CPUS "devices/system/cpu/"

static void write_cpu(const char *sysfs, int cpu, const char *socket, const char *core)
{
	scratch_write(sysfs, socket, CPUS "cpu%d/topology/physical_package_id", cpu);
	scratch_write(sysfs, core, CPUS "cpu%d/topology/core_id", cpu);
	scratch_write(sysfs, "1", CPUS "cpu%d/cache/index0/level", cpu);
	scratch_write(sysfs, "3", CPUS "cpu%d/cache/index1/level", cpu);
	scratch_write(sysfs, socket, CPUS "cpu%d/cache/index1/id", cpu);
}

static void assert_place(const struct topology *topology, enum place_kind kind, int cpu,
			 const char *name)
{
	struct places places;
	int place;

	places_init(&places, kind, topology);
	places_of_cpu(&places, 0);
	place = places_of_cpu(&places, cpu);
	assert_string_equal(places.list.at[place].name, name);
	places_free(&places);
}

TEST(sparse_cpus_are_located_when_they_come_online)
{
	char *sysfs = scratch_make();
	struct topology topology;
	struct error err;

	scratch_write(sysfs, "0-31\n", CPUS "possible");
	scratch_write(sysfs, "0,3\n", CPUS "online");
	scratch_write(sysfs, "0,2\n", "devices/system/node/online");
	scratch_write(sysfs, "2-3\n", "devices/system/node/node2/cpulist");
	write_cpu(sysfs, 0, "0", "4");
	write_cpu(sysfs, 3, "1", "4");
	assert_int_equal(topology_load(&topology, sysfs, &err), 0);
	assert_int_equal(topology.cpu_limit, 32);
	assert_place(&topology, PLACE_CORE, 3, "S1-D0-C4");
	assert_place(&topology, PLACE_CACHE, 3, "S1-D0-L3-ID1");
	assert_place(&topology, PLACE_NODE, 3, "N2");

	scratch_write(sysfs, "0,2\n", CPUS "online");
	write_cpu(sysfs, 2, "1", "7");
	assert_int_equal(topology_refresh(&topology, sysfs, &err), 0);
	assert_place(&topology, PLACE_CORE, 2, "S1-D0-C7");
	assert_place(&topology, PLACE_SOCKET, 3, "S1");
	assert_false(cpuset_has(&topology.online, 3));
	topology_free(&topology);
	scratch_remove(sysfs);
}

/* Each %1$s of table is the scratch directory. Returns what cgroup_mount_find() does. */
static int find_mount(const char *table, enum cgroup_mode mode, const char *directory)
{
	char *root = scratch_make(), *text = xasprintf(table, root);
	struct host_paths paths = { .procfs = root };
	struct cgroup_mount mount;
	struct error err;
	int ret;

	scratch_write(root, text, "self/mounts");
	scratch_write(root, "3:cpu:/\n7:perf_event:/a:b\n0::/\n", "self/cgroup");
	scratch_write(root, "", "v1/tasks");
	scratch_write(root, "", "v 2/tasks");
	ret = cgroup_mount_find(&mount, &paths, &err);
	if (!ret) {
		assert_int_equal(mount.mode, mode);
		assert_string_equal(mount.path + strlen(root), directory);
		assert_int_equal(mount.hierarchy, mode == CGROUP_V1 ? 7 : 0);
	}
	cgroup_mount_free(&mount);
	free(text);
	scratch_remove(root);
	return ret;
}

#define V2 "none %1$s/v\\0402 cgroup2 rw 0 0\n"
#define V1 "none %1$s/v1 cgroup rw,perf_event 0 0\n"

TEST(v2_is_preferred_and_v1_needs_perf_event)
{
	assert_int_equal(find_mount(V2, CGROUP_V2, "/v 2"), 0);
	assert_int_equal(find_mount(V1 V2, CGROUP_HYBRID, "/v 2"), 0);
	assert_int_equal(find_mount(V1, CGROUP_V1, "/v1"), 0);
	assert_int_not_equal(find_mount("none %1$s/v1 cgroup rw,cpu 0 0\n", CGROUP_V1, ""), 0);
}

static struct cgroup *at_path(const struct cgroup_tree *tree, const char *path)
{
	cgroup_each(cgroup, tree)
		if (strcmp(cgroup->path, path) == 0)
			return cgroup;
	fail_msg("no %s", path);
	abort();
}

TEST(a_scan_finds_what_is_new_and_what_is_gone)
{
	char *root = scratch_make();
	struct cgroup_tree *tree;
	struct error err;
	struct stat info;

	scratch_write(root, "", "a/b/c/tasks");
	scratch_write(root, "", "d/e/tasks");
	assert_int_equal(stat(root, &info), 0);
	tree = cgroup_tree_new(info.st_ino);
	assert_int_equal(cgroup_tree_scan(tree, root, &err), 0);
	assert_ptr_equal(at_path(tree, "/a/b/c")->parent, at_path(tree, "/a/b"));
	assert_int_equal(at_path(tree, "/d/e")->depth, 2);

	scratch_write(root, "", "f/tasks");
	scratch_remove(xasprintf("%s/a/b", root));
	assert_int_equal(cgroup_tree_scan(tree, root, &err), 0);
	assert_true(at_path(tree, "/a/b/c")->removed_ns);
	assert_false(at_path(tree, "/a")->removed_ns || at_path(tree, "/f")->removed_ns);
	assert_false(tree->idle->removed_ns);
	cgroup_tree_free(tree);
	scratch_remove(root);
}

TEST(a_held_cgroup_and_its_ancestors_outlive_a_prune)
{
	struct cgroup_tree *tree = cgroup_tree_new(1);
	struct cgroup *child;

	cgroup_tree_add(tree, 2, 1, "a");
	child = cgroup_hold(cgroup_tree_add(tree, 3, 2, "b"));
	assert_null(cgroup_tree_add(tree, 9, 8, "outside"));
	cgroup_tree_remove(tree, 3, 10);
	cgroup_tree_remove(tree, 2, 10);
	cgroup_tree_prune(tree, 20);
	assert_non_null(cgroup_tree_find(tree, 2));
	cgroup_release(child);
	cgroup_tree_prune(tree, 10);
	assert_non_null(cgroup_tree_find(tree, 3));
	cgroup_tree_prune(tree, 20);
	assert_null(cgroup_tree_find(tree, 2));
	cgroup_tree_free(tree);
}

TEST(a_rename_reaches_the_descendants)
{
	struct cgroup_tree *tree = cgroup_tree_new(1);

	cgroup_tree_add(tree, 2, 1, "old");
	cgroup_tree_add(tree, 3, 2, "leaf");
	cgroup_tree_add(tree, 2, 1, "new");
	assert_string_equal(at_path(tree, "/new/leaf")->name, "leaf");
	cgroup_tree_free(tree);
}

TEST(paths_past_the_limit_are_shortened_and_stay_distinct)
{
	struct cgroup_tree *tree = cgroup_tree_new(1);
	const struct cgroup *cgroup = NULL;

	for (uint64_t id = 2; id < 5000; id++) {
		cgroup = cgroup_tree_add(tree, id, id - 1, "level");
		assert_in_range(strlen(cgroup->path), 1, PATH_MAX - 1);
		assert_int_equal(strstr(cgroup->path, "...") != NULL, (id - 1) * 6 >= PATH_MAX);
	}
	assert_int_equal(cgroup->depth, 4998);
	assert_string_not_equal(cgroup->path, cgroup->parent->path);
	cgroup_tree_free(tree);
}

TEST(no_steal_is_believed_only_of_a_hypervisor_that_reports_it)
{
	const struct hypervisor none = { "" }, kvm = { "KVMKVMKVM" }, vmware = { "VMwareVMware" };
	char *procfs = scratch_make();

	scratch_write(procfs, "cpu  1 2 3 4 5 6 7 0 9 9\ncpu0 1\n", "stat");
	assert_null(steal_unsupported(none, procfs));
	assert_null(steal_unsupported(kvm, procfs));
	assert_non_null(steal_unsupported(vmware, procfs));
	scratch_write(procfs, "cpu  0 0 0 0 0 0 0 8 0 0\n", "stat");
	assert_null(steal_unsupported(vmware, procfs));
	scratch_remove(procfs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_steal_is_believed_only_of_a_hypervisor_that_reports_it),
		cmocka_unit_test(sparse_cpus_are_located_when_they_come_online),
		cmocka_unit_test(v2_is_preferred_and_v1_needs_perf_event),
		cmocka_unit_test(a_scan_finds_what_is_new_and_what_is_gone),
		cmocka_unit_test(a_held_cgroup_and_its_ancestors_outlive_a_prune),
		cmocka_unit_test(a_rename_reaches_the_descendants),
		cmocka_unit_test(paths_past_the_limit_are_shortened_and_stay_distinct),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
