/* Names from the files of runtimes: present, late, broken and hostile. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "container/host_file.h"
#include "container/lasting_name.h"
#include "container/name_files.h"
#include "container/runtime_info.h"
#include "unit/cgroups.h"
#include "unit/naming.h"
#include "unit/scratch.h"
#include "unit/unit.h"

#define DOCKER "/docker/" ID
#define POD "/kubepods/pod" UID
#define STORAGE "var/lib/containers/storage/overlay-containers/"
#define NAMED(name) "kind=container container=" name " container_id=" ID
#define WEB " pod=web-0 pod_uid=" UID " namespace=shop qos=guaranteed"
#define IN_POD WEB " workload=web"
#define IN_POD_OF(runtime) WEB " runtime=" runtime " workload=web"
#define PODMAN_LIST(id, name)                                                                \
	"[{\"id\": \"" id "\", \"names\": [\"" name "\"], \"image\": \"00\", \"metadata\": " \
	"\"{\\\"image-name\\\": \\\"quay.io/db:2\\\"}\"}]"

static const char *name_of(struct host *host, const char *path)
{
	return host_labels(host, path)->value[LABEL_CONTAINER];
}

/* Of a new cgroup with the same id, so that the file is read again. */
static const char *fresh_name(struct host *host)
{
	cgroup_tree_remove(host->tree, cgroups_make(host->tree, DOCKER)->id, host->now);
	return name_of(host, DOCKER);
}

HOST_TEST(docker)
{
	host_write_docker(host, ID, "web", "nginx:1");
	host_expect(host, DOCKER, NAMED("web") " image=nginx:1 runtime=docker");
	host_expect(host, "/elsewhere/" ID, NAMED("web") " image=nginx:1 runtime=docker");
	assert_true(host_labels(host, DOCKER)->settled);
	assert_string_equal(host_labels(host, DOCKER)->title, "web");
}

HOST_TEST(docker_labels_of_orchestrators)
{
	static const char *const cases[][3] = {
		{ POD "/" ID,
		  "\"io.kubernetes.container.name\": \"app\", \"io.kubernetes.pod.name\": "
		  "\"web-0\","
		  "\"io.kubernetes.pod.namespace\": \"shop\"",
		  NAMED("app") IN_POD_OF("docker") },
		{ "/compose/" ID, "\"com.docker.compose.project\": \"shop\"",
		  NAMED("long") " namespace=shop runtime=docker" },
		{ "/nomad/" ID,
		  "\"com.hashicorp.nomad.alloc_id\": \"a1\", \"com.hashicorp.nomad.job_name\": "
		  "\"j\","
		  "\"com.hashicorp.nomad.task_name\": \"t\", \"com.hashicorp.nomad.namespace\": "
		  "\"n\"",
		  NAMED("t") " pod=j pod_uid=a1 namespace=n runtime=docker" },
		{ "/ecs/" UID "/" ID,
		  "\"com.amazonaws.ecs.container-name\": \"c\", \"com.amazonaws.ecs.cluster\": "
		  "\"k\","
		  "\"com.amazonaws.ecs.task-definition-family\": \"f\"",
		  NAMED("c") " pod=f pod_uid=" UID " namespace=k runtime=docker" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = xasprintf("{\"Name\": \"/long\", \"Config\": {\"Labels\": {%s}}}",
				       cases[i][1]);

		scratch_write(host->root, text, DOCKER_CONFIG, ID);
		host_expect(host, cases[i][0], cases[i][2]);
		free(text);
	}
}

HOST_TEST(directories_that_were_moved)
{
	scratch_write(host->root, "{\"data-root\": \"/big\"}", "etc/docker/daemon.json");
	scratch_write(host->root, "{\"Name\": \"/a\"}", "big/containers/" ID "/config.v2.json");
	scratch_write(host->root, "{\"Name\": \"/b\"}",
		      "odd/containers/" OTHER_ID "/config.v2.json");
	host->paths.runtime_dirs[0] = "/odd";
	assert_string_equal(name_of(host, DOCKER), "a");
	assert_string_equal(name_of(host, "/docker/" OTHER_ID), "b");
}

HOST_TEST(dockers_directory_may_move_later)
{
	scratch_write(host->root, "{\"data-root\": \"/old\"}", "etc/docker/daemon.json");
	scratch_write(host->root, "{\"Name\": \"/a\"}", "old/containers/" ID "/config.v2.json");
	scratch_write(host->root, "{\"Name\": \"/b\"}",
		      "new/containers/" OTHER_ID "/config.v2.json");
	assert_string_equal(name_of(host, DOCKER), "a");
	scratch_write(host->root, "{\"data-root\": \"/new\"}", "etc/docker/daemon.json");
	host->now += NS_PER_SEC;
	assert_string_equal(name_of(host, "/docker/" OTHER_ID), "b");
	assert_string_equal(fresh_name(host), "a");
}

static void pass_a_second(struct host *host)
{
	host->now += NS_PER_SEC;
	namer_follow_renames(host->namer, host->tree, host->now);
}

HOST_TEST(a_rename_reaches_the_container_and_what_is_in_it)
{
	host_write_docker(host, ID, "web", "x");
	scratch_write(host->root, PODMAN_LIST(OTHER_ID, "db"), STORAGE "containers.json");
	assert_string_equal(name_of(host, DOCKER "/a/b"), "web");
	assert_string_equal(name_of(host, "/libpod-" OTHER_ID), "db");
	pass_a_second(host);
	assert_int_equal(namer_revisions(host->namer), 0);

	host_write_docker(host, ID, "web2", "x");
	scratch_write(host->root, PODMAN_LIST(OTHER_ID, "db2"), STORAGE "containers.json");
	pass_a_second(host);
	host_expect(host, DOCKER, NAMED("web2") " image=x runtime=docker");
	assert_string_equal(host_labels(host, DOCKER)->title, "web2");
	assert_string_equal(name_of(host, DOCKER "/a/b"), "web2");
	assert_string_equal(name_of(host, "/libpod-" OTHER_ID), "db2");
	assert_int_equal(namer_revisions(host->namer), 2);

	scratch_write(host->root, "{\"Na", DOCKER_CONFIG, ID);
	pass_a_second(host);
	assert_string_equal(name_of(host, DOCKER), "web2");
}

HOST_TEST(only_so_many_renames_are_followed)
{
	for (int i = 0; i <= RENAMES_MAX + 1; i++) {
		host_write_docker(host, ID, i % 2 ? "odd" : "even", "x");
		name_of(host, DOCKER);
		pass_a_second(host);
	}
	assert_int_equal(namer_revisions(host->namer), RENAMES_MAX);
}

HOST_TEST(files_are_polled_in_turn)
{
	enum { COUNT = NAME_FILES_PER_SECOND * 3 / 2 };

	host_write_docker(host, ID, "web", "x");
	for (int i = 0; i < COUNT; i++) {
		char *path = xasprintf("/%d" DOCKER, i);

		name_of(host, path);
		free(path);
	}
	pass_a_second(host);
	host_write_docker(host, ID, "web2", "x");
	pass_a_second(host);
	assert_int_equal(namer_revisions(host->namer), NAME_FILES_PER_SECOND);
	cgroup_tree_remove(host->tree, cgroups_make(host->tree, "/0" DOCKER)->id, host->now);
	pass_a_second(host);
	assert_int_equal(namer_revisions(host->namer), COUNT);
}

HOST_TEST(containerd_names_its_pod_too)
{
	host_write_containerd(host, ID, "web-0", "app");
	host_expect(host, POD "/" ID,
		    NAMED("app") " image=example.org/app:1" IN_POD_OF("containerd"));
	host_expect(host, POD, "kind=pod" IN_POD);
	assert_string_equal(host_labels(host, POD)->title, "shop/web-0");
	assert_true(host_labels(host, POD "/" ID)->settled);
}

HOST_TEST(a_container_outside_its_pod)
{
	const char *path = "/x/kubepods-pod" UID_ ".slice:cri-containerd:" ID;

	host_write_containerd(host, ID, "web-0", "app");
	host_expect(host, path, NAMED("app") " image=example.org/app:1" IN_POD_OF("containerd"));
	assert_string_equal(host_labels(host, path)->title, "web-0/app");
}

HOST_TEST(k3s_nerdctl_and_ctr)
{
	scratch_write(host->root,
		      "{\"annotations\": {\"io.kubernetes.cri.container-name\": \"a\"}}",
		      "run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json");
	scratch_write(host->root, "{\"annotations\": {\"nerdctl/name\": \"b\"}}",
		      "run/containerd/io.containerd.runtime.v2.task/default/" OTHER_ID
		      "/config.json");
	scratch_write(host->root, "{}",
		      "run/containerd/io.containerd.runtime.v2.task/ci/c/config.json");
	assert_string_equal(name_of(host, POD "/" ID), "a");
	assert_string_equal(name_of(host, "/default/" OTHER_ID), "b");
	host_expect(host, "/ci/c", "kind=container container=c namespace=ci runtime=containerd");
	host_expect(host, "/ci/d", "kind=cgroup");
	assert_true(host_labels(host, "/ci/d")->settled);
}

HOST_TEST(a_pause_container_is_not_of_the_kind_container)
{
	scratch_write(host->root,
		      "{\"annotations\": {\"io.kubernetes.cri.container-type\": \"sandbox\","
		      "\"io.kubernetes.cri.sandbox-name\": \"web-0\","
		      "\"io.kubernetes.cri.sandbox-namespace\": \"shop\"}}",
		      CONTAINERD_CONFIG, ID);
	host_expect(host, POD "/" ID,
		    "kind=pause container=pause container_id=" ID IN_POD_OF("containerd"));
}

HOST_TEST(crio)
{
	scratch_write(
		host->root,
		"{\"annotations\": {\"io.kubernetes.cri-o.Labels\": "
		"\"{\\\"io.kubernetes.container.name\\\":\\\"decoy\\\"}\","
		"\"io.kubernetes.container.name\": \"app\","
		"\"io.kubernetes.pod.name\": \"web-0\", \"io.kubernetes.pod.namespace\": \"shop\","
		"\"io.kubernetes.cri-o.Image\": \"00\", \"io.kubernetes.cri-o.ImageName\": "
		"\"a:1\"}}",
		"run/containers/storage/overlay-containers/" ID "/userdata/config.json");
	host_expect(host, POD "/crio-" ID, NAMED("app") " image=a:1" IN_POD_OF("cri-o"));
}

HOST_TEST(podman_lists_are_read_again_when_they_change)
{
	scratch_write(host->root, PODMAN_LIST(OTHER_ID, "first"), STORAGE "containers.json");
	scratch_write(host->root, "[]", STORAGE "volatile-containers.json");
	assert_string_equal(name_of(host, "/libpod-" OTHER_ID), "first");
	assert_string_equal(name_of(host, "/libpod-" ID), SHORT);

	scratch_write(host->root, PODMAN_LIST(ID, "db"), STORAGE "volatile-containers.json");
	host->now += NS_PER_SEC;
	host_expect(host, "/libpod-" ID, NAMED("db") " image=quay.io/db:2 runtime=podman");
}

HOST_TEST(a_podman_pod_is_named_by_its_infra_container)
{
	const char *pod = "/machine.slice/machine-libpod_pod_" OTHER_ID ".slice";
	const char *infra = "/machine.slice/machine-libpod_pod_" OTHER_ID ".slice/libpod-" ID;

	scratch_write(host->root, PODMAN_LIST(ID, OTHER_SHORT "-infra"), STORAGE "containers.json");
	scratch_write(host->root, "{\"hostname\": \"shop\"}", STORAGE ID "/userdata/config.json");
	assert_string_equal(host_labels(host, "/machine.slice/machine-libpod_pod_" OTHER_ID
					      ".slice/libpod-" ID "/container")
				    ->value[LABEL_KIND],
			    "cgroup");
	pass_a_second(host);
	host_expect(host, infra,
		    "kind=pause container=pause container_id=" ID
		    " image=quay.io/db:2 pod=shop pod_uid=" OTHER_ID " runtime=podman");
	host_expect(host, pod, "kind=pod pod=shop pod_uid=" OTHER_ID " runtime=podman");
}

HOST_TEST(rootless_files_must_be_the_users_own)
{
	const char *list =
		"home/ann/.local/share/containers/storage/vfs-containers/containers.json";
	uid_t ann = geteuid() ?: 1000, bob = ann + 1;
	char *passwd =
		xasprintf("ann:x:%u:1::/home/ann:/bin/sh\nbob:x:%u:1::/home/ann:/\n", ann, bob);
	char *of_ann = xasprintf("/user.slice/user-%u.slice/libpod-" ID ".scope", ann);
	char *of_bob = xasprintf("/user.slice/user-%u.slice/libpod-" ID ".scope", bob);
	char *path = xasprintf("%s/%s", host->root, list);

	scratch_write(host->root, passwd, "etc/passwd");
	scratch_write(host->root, PODMAN_LIST(ID, "db"), "%s", list);
	for (int level = 0; level < 3; level++, *strrchr(path, '/') = '\0')
		assert_return_code(chown(path, ann, -1), 0);
	assert_string_equal(name_of(host, of_bob), SHORT);
	assert_string_equal(name_of(host, of_ann), "db");
	free(passwd);
	free(of_ann);
	free(of_bob);
	free(path);
}

HOST_TEST(the_kubelets_logs_serve_any_runtime)
{
	scratch_write(host->root, "", "var/log/pods/shop_web-0_" UID "/app/0.log");
	scratch_write(host->root, "", "var/log/pods/" OTHER_ID "/0.log");
	scratch_write(host->root, "", "var/log/containers/web-0_shop_my-app-" ID ".log");
	scratch_write(host->root, "", "var/log/containers/web-0_shop_cut-" OTHER_SHORT ".log");
	host_expect(host, POD, "kind=pod" IN_POD);
	host_expect(host, POD "/" ID, NAMED("my-app") IN_POD);
	assert_string_equal(name_of(host, POD "/" OTHER_ID), "cut");
}

HOST_TEST(the_first_container_of_a_pod_is_its_pause_container_unless_it_has_a_log)
{
	const char *third = POD "/" SHORT SHORT SHORT SHORT SHORT "0000";

	scratch_write(host->root, "", "var/log/containers/web-0_shop_app-" OTHER_ID ".log");
	assert_string_equal(host_labels(host, POD "/" ID)->value[LABEL_KIND], "pause");
	/* The image takes minutes to pull. */
	host->now += 100 * NS_PER_SEC;
	assert_true(host_labels(host, POD "/" ID)->settled);
	assert_string_equal(name_of(host, POD "/" OTHER_ID), "app");
	host_expect(host, POD "/" ID, "kind=pause container=pause container_id=" ID IN_POD);
	assert_string_equal(host_labels(host, third)->value[LABEL_KIND], "container");
	assert_string_equal(host_labels(host, "/other" POD "/crio-" ID)->value[LABEL_KIND],
			    "container");
}

HOST_TEST(a_log_that_comes_late_shows_that_it_was_no_pause_container)
{
	scratch_write(host->root, "", "var/log/containers/other");
	assert_string_equal(name_of(host, POD "/" ID), "pause");
	scratch_write(host->root, "", "var/log/containers/web-0_shop_app-" ID ".log");
	host->now += NS_PER_SEC;
	host_expect(host, POD "/" ID, NAMED("app") IN_POD);
}

HOST_TEST(proxmox)
{
	scratch_write(host->root, "arch: amd64\nhostname: mail\n[old]\nhostname: x\n",
		      "etc/pve/lxc/101.conf");
	scratch_write(host->root, "name: win\n", "etc/pve/qemu-server/102.conf");
	assert_string_equal(name_of(host, "/lxc/101"), "mail");
	assert_string_equal(name_of(host, "/qemu.slice/102.scope"), "win");
}

HOST_TEST(in_kind_the_inner_id_names_it)
{
	scratch_write(host->root, "{\"Name\": \"/kind-worker\", \"State\": {\"Pid\": 77}}",
		      DOCKER_CONFIG, OTHER_ID);
	scratch_write(host->root,
		      "{\"annotations\": {\"io.kubernetes.cri.container-name\": \"app\"}}",
		      "proc/77/root/" CONTAINERD_CONFIG, ID);
	scratch_write(host->root, "", "proc/77/root/var/log/pods/shop_web-0_" UID "/app/0.log");
	host_expect(host, "/docker/" OTHER_ID "/kubelet" POD "/" ID,
		    NAMED("app") IN_POD_OF("containerd"));
	host_expect(host, "/docker/" OTHER_ID,
		    "kind=node container=kind-worker container_id=" OTHER_ID " runtime=docker");
}

HOST_TEST(the_short_id_stands_in_while_metadata_is_missing_or_cut_short)
{
	const char *early = name_of(host, DOCKER "/init.scope");

	assert_false(host_labels(host, DOCKER "/init.scope")->settled);
	scratch_write(host->root, "{\"Name\": \"/web\", \"Con", DOCKER_CONFIG, ID);
	host->now += NS_PER_SEC;
	assert_string_equal(name_of(host, DOCKER), SHORT);

	host_write_docker(host, ID, "web", "nginx");
	assert_string_equal(name_of(host, DOCKER), SHORT); /* it is not yet time to look again */
	host->now += NS_PER_SEC;
	assert_string_equal(name_of(host, DOCKER "/init.scope"), "web");
	assert_true(host_labels(host, DOCKER "/init.scope")->settled);
	assert_string_equal(early, SHORT);
}

HOST_TEST(retries_thin_out_and_end)
{
	uint64_t start = host->now, retry_ns = 0;
	int attempts = 0;

	for (; !host_labels(host, DOCKER)->settled; host->now += 10 * NS_PER_MS) {
		attempts += host_labels(host, DOCKER)->retry_ns != retry_ns;
		retry_ns = host_labels(host, DOCKER)->retry_ns;
	}
	assert_in_range(attempts, 10, 20);
	assert_in_range(host->now - start, 60 * NS_PER_SEC, 90 * NS_PER_SEC);
}

HOST_TEST(a_removed_container_gets_one_last_look_and_keeps_its_name)
{
	struct cgroup *cgroup = cgroups_make(host->tree, DOCKER);

	assert_string_equal(name_of(host, DOCKER), SHORT);
	host_write_docker(host, ID, "web", "nginx");
	cgroup_tree_remove(host->tree, cgroup->id, host->now);
	assert_true(namer_labels(host->namer, cgroup, host->now)->settled);
	scratch_write(host->root, "", DOCKER_CONFIG, ID);
	assert_string_equal(namer_labels(host->namer, cgroup, host->now + NS_PER_SEC)->title,
			    "web");
}

HOST_TEST(special_files_and_links_out_of_the_root_are_not_read)
{
	char *path = xasprintf("%s/" DOCKER_CONFIG, host->root, ID), *outside = scratch_make();
	char *target = xasprintf("%s/file", outside);
	char *climbing = xasprintf("../../../../../../../../../../..%s", target);
	const char *links[] = { target, climbing, "/dev/zero", "config.v2.json" };

	scratch_write(outside, "{\"Name\": \"/outside\"}", "file");
	scratch_write(host->root, "{\"Name\": \"/inside\"}", "file");
	scratch_write(host->root, "", DOCKER_CONFIG, ID);
	assert_int_equal(unlink(path) || mkfifo(path, 0600), 0);
	assert_string_equal(fresh_name(host), SHORT);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		assert_int_equal(unlink(path) || symlink(links[i], path), 0);
		assert_string_equal(fresh_name(host), SHORT);
	}
	assert_int_equal(unlink(path) || symlink("/file", path), 0);
	assert_string_equal(fresh_name(host), "inside");
	scratch_remove(outside);
	free(climbing);
	free(target);
	free(path);
}

/* A Docker file with `count` of `filler` between head and tail. */
static const char *name_from(struct host *host, const char *head, const char *filler, size_t count,
			     const char *tail)
{
	char *text = xcalloc(strlen(head) + count * strlen(filler) + strlen(tail) + 1, 1);
	char *end = stpcpy(text, head);

	while (count--)
		end = stpcpy(end, filler);
	stpcpy(end, tail);
	scratch_write(host->root, text, DOCKER_CONFIG, ID);
	free(text);
	return fresh_name(host);
}

HOST_TEST(limits)
{
	const char *small = "{\"Name\": \"/a\"}", *list = "{\"Name\": \"/a\", \"x\": [0";
	size_t room = HOST_FILE_BYTES_MAX - strlen(small);

	assert_string_equal(name_from(host, small, " ", room, ""), "a");
	assert_string_equal(name_from(host, small, " ", room + 1, ""), SHORT);
	assert_string_equal(name_from(host, list, ",0", HOST_FILE_VALUES_MAX - 3, "]}"), "a");
	assert_string_equal(name_from(host, list, ",0", HOST_FILE_VALUES_MAX - 2, "]}"), SHORT);
	assert_string_equal(name_from(host, "", "[", 50000, ""), SHORT);
	assert_int_equal(strlen(name_from(host, "{\"Name\": \"", "n", INFO_BYTES_MAX + 1, "\"}")),
			 INFO_BYTES_MAX);
	assert_string_equal(name_from(host, "{\"Name\": 7, \"Config\": []}", "", 0, ""), SHORT);
}

HOST_TEST(only_so_many_names_of_a_directory_are_read)
{
	struct host_file directory = { open(host->root, O_PATH), "many", ANY_OWNER };
	struct strings names = { 0 };

	for (int i = 0; i < 20; i++)
		scratch_write(host->root, "", "many/%d", i);
	assert_int_equal(host_file_list(&directory, 20, &names), 0);
	assert_int_equal(names.len, 20);
	strings_free(&names);
	assert_int_equal(host_file_list(&directory, 19, &names), -1);
	assert_int_equal(errno, EFBIG);
	assert_int_equal(names.len, 19);
	strings_free(&names);
	close(directory.root);
}

/* Which namespace is left out is up to the file system, so each has a container. */
HOST_TEST(only_64_namespaces_are_searched)
{
	for (int namespaces = 64; namespaces <= 65; namespaces++) {
		int named = 0;

		for (int i = 0; i < namespaces; i++)
			scratch_write(
				host->root, "{\"annotations\": {\"nerdctl/name\": \"b\"}}",
				"run/containerd/io.containerd.runtime.v2.task/%d/%064d/config.json",
				i, i);
		for (int i = 0; i < namespaces; i++) {
			char *path = xasprintf("/of%d/%064d", namespaces, i);

			named += strcmp(name_of(host, path), "b") == 0;
			free(path);
		}
		assert_int_equal(named, 64);
	}
}

/* Links, because they are much quicker to make than files. One file can have only so many. */
static void add_logs(struct host *host, int count)
{
	char *path = xasprintf("%s/var/log/containers", host->root), name[16], file[16] = "";
	int directory = open(path, O_PATH);

	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "%d", i);
		if (linkat(directory, file, directory, name, 0) == 0)
			continue;
		assert_int_equal(mknodat(directory, name, S_IFREG | 0600, 0), 0);
		memcpy(file, name, sizeof(file));
	}
	close(directory);
	free(path);
}

HOST_TEST(a_directory_of_more_than_100000_logs_is_not_read)
{
	scratch_write(host->root, "", "var/log/containers/web-0_shop_a-" ID ".log");
	add_logs(host, 100000 - 1);
	assert_string_equal(name_of(host, POD "/" ID), "a");
	scratch_write(host->root, "", "var/log/containers/web-0_shop_c-" OTHER_ID ".log");
	assert_string_equal(name_of(host, POD "/" OTHER_ID), OTHER_SHORT);
}

HOST_TEST(what_containers_write_is_parsed_only_so_fast)
{
	char *big = xasprintf("%-*s", HOST_FILE_BYTES_MAX, "{\"Name\": \"/inner\"}");

	scratch_write(host->root, "{\"Name\": \"/outer\", \"State\": {\"Pid\": 77}}", DOCKER_CONFIG,
		      OTHER_ID);
	scratch_write(host->root, big, "proc/77/root/" DOCKER_CONFIG, ID);
	assert_string_equal(name_of(host, "/docker/" OTHER_ID "/a" DOCKER), "inner");
	assert_string_equal(name_of(host, "/docker/" OTHER_ID "/b" DOCKER), "inner");
	assert_string_equal(name_of(host, "/docker/" OTHER_ID "/c" DOCKER), SHORT);
	host->now += NS_PER_SEC;
	assert_string_equal(name_of(host, "/docker/" OTHER_ID "/c" DOCKER), "inner");
	free(big);
}

#define LONG_NAME "prometheus-operator-admission-webhook-for-shop"

TEST(a_workload_is_a_pods_name_without_what_was_generated)
{
	static const char *const cases[][2] = {
		{ "checkout-7d9f8c6b5-x2x4z", "checkout" },
		{ "node-exporter-5k8tw", "node-exporter" },
		{ "backup-29540160-bq7wl", "backup" },
		{ "postgres-12", "postgres" },
		{ "agent-2-5k8tw", "agent-2" },
		{ "my-redis", "my-redis" },
		{ "-0", "-0" },
		{ LONG_NAME "-7d9f8c6b5d-x2x4z", LONG_NAME },
		{ LONG_NAME "s-7d9f8c6b5dx2x4z", LONG_NAME "s" },
		{ LONG_NAME "-eu-west-7d9x2x4z", LONG_NAME "-eu-west" },
		{ LONG_NAME "-backup-2901bq7wl", LONG_NAME "-backup" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *workload = workload_of_pod(cases[i][0]);

		assert_string_equal(workload, cases[i][1]);
		free(workload);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		host_test(docker),
		host_test(docker_labels_of_orchestrators),
		host_test(directories_that_were_moved),
		host_test(dockers_directory_may_move_later),
		host_test(a_rename_reaches_the_container_and_what_is_in_it),
		host_test(only_so_many_renames_are_followed),
		host_test(files_are_polled_in_turn),
		host_test(containerd_names_its_pod_too),
		host_test(a_container_outside_its_pod),
		host_test(k3s_nerdctl_and_ctr),
		host_test(a_pause_container_is_not_of_the_kind_container),
		host_test(crio),
		cmocka_unit_test(a_workload_is_a_pods_name_without_what_was_generated),
		host_test(podman_lists_are_read_again_when_they_change),
		host_test(a_podman_pod_is_named_by_its_infra_container),
		host_test(rootless_files_must_be_the_users_own),
		host_test(the_kubelets_logs_serve_any_runtime),
		host_test(the_first_container_of_a_pod_is_its_pause_container_unless_it_has_a_log),
		host_test(a_log_that_comes_late_shows_that_it_was_no_pause_container),
		host_test(proxmox),
		host_test(in_kind_the_inner_id_names_it),
		host_test(the_short_id_stands_in_while_metadata_is_missing_or_cut_short),
		host_test(retries_thin_out_and_end),
		host_test(a_removed_container_gets_one_last_look_and_keeps_its_name),
		host_test(special_files_and_links_out_of_the_root_are_not_read),
		host_test(limits),
		host_test(only_so_many_names_of_a_directory_are_read),
		host_test(only_64_namespaces_are_searched),
		host_test(a_directory_of_more_than_100000_logs_is_not_read),
		host_test(what_containers_write_is_parsed_only_so_fast),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
