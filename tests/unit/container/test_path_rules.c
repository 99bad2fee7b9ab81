/* Every spelling of a path that we know, on a host that has no metadata. */
#include "base/clock.h"
#include "unit/naming.h"
#include "unit/unit.h"

#define USER "/user.slice/user-1000.slice/user@1000.service"
#define STEP "k3j5h2g8f9d0s1a4q7w6e5r4t"
#define HASH "6a7b8c9d0e1f2a3b4c5d6e7f8a9b0c1d"
#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_ ".slice"
#define KIND_POD                                                                   \
	"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/" \
	"kubelet-kubepods-besteffort-pod" UID_ ".slice"

#define BY_ID " container=" SHORT " container_id=" ID
#define IN_POD(qos) " pod=2c48913c pod_uid=" UID " qos=" qos
#define PLAIN(rest) "kind=container" BY_ID rest
#define SCOPE(prefix, rest) "kind=container unit=" prefix "-" ID ".scope" BY_ID rest

struct example {
	const char *path, *labels;
};

static void check(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		void *host;

		host_set_up(&host);
		host_expect(host, examples[i].path, examples[i].labels);
		host_tear_down(&host);
	}
}

TEST(container_engines)
{
	static const struct example examples[] = {
		{ "/system.slice/docker-" ID ".scope", SCOPE("docker", " runtime=docker") },
		{ "/docker/" ID, PLAIN(" runtime=docker") },
		{ "/any/" ID, PLAIN("") },
		{ "/any.slice/docker-" ID ".scope", SCOPE("docker", " runtime=docker") },
		{ USER "/user.slice/docker-" ID ".scope",
		  SCOPE("docker", " runtime=docker user=1000") },
		{ "/docker/buildkit/" STEP,
		  "kind=container container=k3j5h2g8f9d0 container_id=" STEP " runtime=buildkit" },
		{ "/system.slice/system.slice:docker:" STEP,
		  "kind=container container=k3j5h2g8f9d0 container_id=" STEP " runtime=buildkit" },
		{ "/default/redis",
		  "kind=container container=redis namespace=default runtime=containerd" },
		{ "/system.slice/nerdctl-" ID ".scope", SCOPE("nerdctl", " runtime=containerd") },
		{ USER "/user.slice/nerdctl-" ID ".scope",
		  SCOPE("nerdctl", " runtime=containerd user=1000") },
		{ "/default/" ID, PLAIN("") },
		{ "/machine.slice/libpod-" ID ".scope", SCOPE("libpod", " runtime=podman") },
		{ "/machine.slice/libpod-" ID ".scope/container",
		  "kind=cgroup unit=libpod-" ID ".scope" BY_ID " runtime=podman" },
		{ USER "/user.slice/libpod-" ID ".scope",
		  SCOPE("libpod", " runtime=podman user=1000") },
		{ "/libpod_parent/libpod-" ID, PLAIN(" runtime=podman") },
		{ "/machine.slice/machine-libpod_pod_" OTHER_ID ".slice",
		  "kind=pod pod=" OTHER_SHORT " pod_uid=" OTHER_ID " runtime=podman" },
		{ "/machine.slice/machine-libpod_pod_" OTHER_ID ".slice/libpod-" ID ".scope",
		  SCOPE("libpod", " pod=" OTHER_SHORT " pod_uid=" OTHER_ID " runtime=podman") },
		{ USER "/user.slice/user-libpod_pod_" OTHER_ID ".slice/libpod-" ID ".scope",
		  SCOPE("libpod",
			" pod=" OTHER_SHORT " pod_uid=" OTHER_ID " runtime=podman user=1000") },
		{ "/system.slice/web.service/libpod-payload-" ID,
		  "kind=container unit=web.service" BY_ID " runtime=podman" },
		{ "/system.slice/web.service/runtime", "kind=cgroup unit=web.service" },
		{ "/system.slice/runc-web.scope",
		  "kind=container unit=runc-web.scope container=web runtime=runc" },
	};

	check(examples, ARRAY_SIZE(examples));
}

TEST(kubernetes)
{
	static const struct example examples[] = {
		{ BURSTABLE, "kind=pod" IN_POD("burstable") },
		{ "/kubepods.slice/kubepods-burstable.slice", "kind=slice" },
		{ "/kubepods.slice/kubepods-pod" UID_ ".slice/cri-containerd-" ID ".scope",
		  SCOPE("cri-containerd", IN_POD("guaranteed") " runtime=containerd") },
		{ BURSTABLE "/crio-" ID ".scope",
		  SCOPE("crio", IN_POD("burstable") " runtime=cri-o") },
		{ "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod" UID_
		  ".slice/docker-" ID ".scope",
		  SCOPE("docker", IN_POD("besteffort") " runtime=docker") },
		{ "/kubepods/pod" UID "/" ID, PLAIN(IN_POD("guaranteed")) },
		{ "/kubepods/burstable/pod" UID "/" ID, PLAIN(IN_POD("burstable")) },
		{ "/kubepods/besteffort/pod" UID "/crio-" ID,
		  PLAIN(IN_POD("besteffort") " runtime=cri-o") },
		{ BURSTABLE "/crio-" ID ".scope/container",
		  "kind=cgroup unit=crio-" ID ".scope" BY_ID IN_POD("burstable") " runtime=cri-o" },
		{ BURSTABLE "/crio-" ID ".scope/exec",
		  "kind=cgroup unit=crio-" ID ".scope" BY_ID IN_POD("burstable") " runtime=cri-o" },
		{ "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" HASH ".slice",
		  "kind=pod pod=6a7b8c9d pod_uid=" HASH " qos=burstable" },
		{ "/system.slice/containerd.service/kubepods-burstable-pod" UID_
		  ".slice:cri-containerd:" ID,
		  "kind=container unit=containerd.service" BY_ID IN_POD(
			  "burstable") " runtime=containerd" },
		{ "/system.slice/docker-" OTHER_ID ".scope" KIND_POD "/cri-containerd-" ID ".scope",
		  "kind=container unit=docker-" OTHER_ID
		  ".scope" BY_ID IN_POD("besteffort") " runtime=containerd" },
		{ "/docker/" OTHER_ID "/kubelet/kubepods/burstable/pod" UID "/" ID,
		  PLAIN(IN_POD("burstable")) },
		{ "/docker/" OTHER_ID KIND_POD "/cri-containerd-" ID ".scope",
		  PLAIN(IN_POD("besteffort") " runtime=containerd") },
		{ "/../cri-containerd-" ID ".scope",
		  SCOPE("cri-containerd", " runtime=containerd") },
	};

	check(examples, ARRAY_SIZE(examples));
}

TEST(machines)
{
	static const struct example examples[] = {
		{ "/lxc.payload.web", "kind=container container=web runtime=lxc" },
		{ "/lxc.payload.web-1", "kind=container container=web-1 runtime=lxc" },
		{ "/lxc.payload.web/system.slice/ssh.service",
		  "kind=cgroup container=web runtime=lxc" },
		{ "/lxc/web", "kind=container container=web runtime=lxc" },
		{ "/lxc/101", "kind=container container=101 runtime=lxc" },
		{ "/qemu.slice/102.scope", "kind=vm unit=102.scope container=102 runtime=qemu" },
		{ "/machine.slice/machine-my\\x2dbox.scope",
		  "kind=container unit=machine-my\\x2dbox.scope container=my-box runtime=nspawn" },
		{ "/machine.slice/machine-my\\x2dbox.scope/payload",
		  "kind=cgroup unit=machine-my\\x2dbox.scope container=my-box runtime=nspawn" },
		{ "/machine.slice/systemd-nspawn@box.service/payload",
		  "kind=container unit=systemd-nspawn@box.service container=box runtime=nspawn" },
		{ "/machine.slice/systemd-nspawn@box.service/supervisor",
		  "kind=cgroup unit=systemd-nspawn@box.service" },
		{ USER "/machine.slice/box.scope",
		  "kind=container unit=box.scope container=box runtime=nspawn user=1000" },
		{ "/machine.slice/machine-qemu\\x2d1\\x2ddb\\x2d2.scope",
		  "kind=vm unit=machine-qemu\\x2d1\\x2ddb\\x2d2.scope container=db-2 "
		  "runtime=libvirt" },
		{ "/machine.slice/machine-lxc\\x2d4711\\x2ddb.scope",
		  "kind=container unit=machine-lxc\\x2d4711\\x2ddb.scope container=db "
		  "runtime=libvirt" },
		{ "/machine/db.libvirt-qemu", "kind=vm container=db runtime=libvirt" },
	};

	check(examples, ARRAY_SIZE(examples));
}

#define NOMAD "kind=job unit=" UID ".api.scope container=api container_id=" UID " runtime=nomad"
#define ECS " pod=6a7b8c9d pod_uid=" HASH " runtime=docker"

TEST(schedulers)
{
	static const struct example examples[] = {
		{ "/system.slice/slurmstepd.scope/job_42",
		  "kind=job unit=slurmstepd.scope container=42 runtime=slurm" },
		{ "/system.slice/slurmstepd.scope/job_42/step_0/user/task_1",
		  "kind=cgroup unit=slurmstepd.scope container=42 runtime=slurm" },
		{ "/system.slice/n1_slurmstepd.scope/job_42",
		  "kind=job unit=n1_slurmstepd.scope container=42 runtime=slurm" },
		{ "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00",
		  "kind=job unit=slurmstepd.scope container=s5K1KKYAYG5D00 runtime=slurm" },
		{ "/system.slice/slurmstepd.scope/system", "kind=cgroup unit=slurmstepd.scope" },
		{ "/slurm/uid_1000/job_42/step_0/task_1",
		  "kind=cgroup container=42 runtime=slurm" },
		{ "/slurm_n1/uid_1000/job_42", "kind=job container=42 runtime=slurm" },
		{ "/nomad.slice/share.slice/" UID ".api.scope", NOMAD },
		{ "/nomad.slice/reserve.slice/" UID ".api.scope", NOMAD },
		{ "/nomad.slice/" UID ".api.scope", NOMAD },
		{ "/nomad/" UID ".api",
		  "kind=job container=api container_id=" UID " runtime=nomad" },
		{ "/ecstasks.slice/ecstasks-" HASH ".slice/docker-" ID ".scope",
		  SCOPE("docker", ECS) },
		{ "/ecs/" HASH "/" ID, PLAIN(ECS) },
	};

	check(examples, ARRAY_SIZE(examples));
}

TEST(systemd_and_the_unknown)
{
	static const struct example examples[] = {
		{ "/", "kind=root" },
		{ "/system.slice", "kind=slice" },
		{ "/system.slice/nginx.service", "kind=service unit=nginx.service" },
		{ "/system.slice/system-ceph\\x2dosd.slice/ceph-osd@3.service",
		  "kind=service unit=ceph-osd@3.service" },
		{ USER, "kind=user unit=user@1000.service user=1000" },
		{ USER "/app.slice/x.service", "kind=service unit=x.service user=1000" },
		{ "/user.slice/user-1000.slice/session-3.scope",
		  "kind=scope unit=session-3.scope" },
		{ "/some/thing", "kind=cgroup" },
		{ "/.service", "kind=cgroup" },
	};

	check(examples, ARRAY_SIZE(examples));
}

TEST(things_that_only_look_like_containers)
{
	static const struct example examples[] = {
		{ BURSTABLE "/crio-conmon-" ID ".scope",
		  "kind=monitor unit=crio-conmon-" ID ".scope" IN_POD("burstable") },
		{ "/kubepods/pod" UID "/crio-conmon-" ID, "kind=monitor" IN_POD("guaranteed") },
		{ "/machine.slice/libpod-conmon-" ID ".scope",
		  "kind=monitor unit=libpod-conmon-" ID ".scope" },
		{ "/libpod_parent/conmon", "kind=monitor" },
		{ USER "/user.slice/podman-4711.scope",
		  "kind=scope unit=podman-4711.scope user=1000" },
		{ USER "/user.slice/podman-pause-1a2b.scope",
		  "kind=scope unit=podman-pause-1a2b.scope user=1000" },
		{ "/lxc.monitor.web", "kind=monitor" },
		{ "/lxc.pivot", "kind=cgroup" },
		{ "/system.slice/var-lib-docker-containers-" ID "-shm.mount",
		  "kind=mount unit=var-lib-docker-containers-" ID "-shm.mount" },
		{ "/system.slice/containerd.service", "kind=service unit=containerd.service" },
		{ "/docker/" ID "0", "kind=cgroup" },
		{ "/docker/" SHORT, "kind=cgroup" },
		{ "/xdocker-" ID ".scope", "kind=scope unit=xdocker-" ID ".scope" },
	};

	check(examples, ARRAY_SIZE(examples));
}

HOST_TEST(titles_replace_ids_and_escapes)
{
	assert_string_equal(host_labels(host, "/docker/" ID)->title, SHORT);
	assert_string_equal(host_labels(host, BURSTABLE)->title, "pod 2c48913c");
	assert_string_equal(host_labels(host, "/system-ceph\\x2dosd.slice")->title,
			    "system-ceph-osd.slice");
	assert_null(host_labels(host, "/system.slice/a.service")->title);
	assert_null(host_labels(host, "/docker/" ID "/init.scope")->title);
}

HOST_TEST(no_container_is_within_another)
{
	const char *before = host_labels(host, "/docker/" OTHER_ID)->value[LABEL_KIND];

	host_expect(host, "/docker/" OTHER_ID "/docker/" ID,
		    "kind=nested-container" BY_ID " runtime=docker");
	assert_string_equal(host_labels(host, "/docker/" OTHER_ID)->value[LABEL_KIND], "container");
	assert_int_equal(namer_revisions(host->namer), 0);

	host_expect(host, "/docker/" OTHER_ID KIND_POD, "kind=pod" IN_POD("besteffort"));
	assert_string_equal(host_labels(host, "/docker/" OTHER_ID)->value[LABEL_KIND], "node");
	assert_int_equal(namer_revisions(host->namer), 1);
	assert_string_equal(before, "container");

	/* Looking for their metadata again changes neither. */
	host->now += NS_PER_SEC;
	assert_string_equal(host_labels(host, "/docker/" OTHER_ID)->value[LABEL_KIND], "node");
	assert_string_equal(host_labels(host, "/docker/" OTHER_ID "/docker/" ID)->value[LABEL_KIND],
			    "nested-container");
}

HOST_TEST(no_pod_is_within_another)
{
	host_expect(host, "/kubepods/pod" HASH "/" ID "/kubepods/pod" UID,
		    "kind=nested-pod" IN_POD("guaranteed"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(container_engines),
		cmocka_unit_test(kubernetes),
		cmocka_unit_test(machines),
		cmocka_unit_test(schedulers),
		cmocka_unit_test(systemd_and_the_unknown),
		cmocka_unit_test(things_that_only_look_like_containers),
		host_test(titles_replace_ids_and_escapes),
		host_test(no_container_is_within_another),
		host_test(no_pod_is_within_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
