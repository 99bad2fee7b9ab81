/* A host of files and cgroups, for the tests of naming and selection. */
#pragma once

#include "container/namer.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_SHORT "fedcba987654"
#define OTHER_ID OTHER_SHORT "3210fedcba9876543210fedcba9876543210fedcba9876543210"
#define UID "2c48913c-b29f-11e7-9350-020968147796"
#define UID_ "2c48913c_b29f_11e7_9350_020968147796"

#define DOCKER_CONFIG "var/lib/docker/containers/%s/config.v2.json"
#define CONTAINERD_CONFIG "run/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json"

struct host {
	char *root;
	struct host_paths paths;
	struct cgroup_tree *tree;
	struct namer *namer; /* made by host_namer(), so that a test can write settings first */
	uint64_t now;
};

#define HOST_TEST(name)                           \
	static void name##_on(struct host *host); \
	static void name(void **state)            \
	{                                         \
		name##_on(*state);                \
	}                                         \
	static void name##_on(struct host *host)
#define host_test(name) cmocka_unit_test_setup_teardown(name, host_set_up, host_tear_down)

int host_set_up(void **state);
int host_tear_down(void **state);
struct namer *host_namer(struct host *host);
const struct labels *host_labels(struct host *host, const char *path);

/* expected has every label that is set, in order: "kind=service unit=a.service". */
void host_expect(struct host *host, const char *path, const char *expected);

void host_write_docker(struct host *host, const char *id, const char *name, const char *image);

/* A container of the pod UID, in the namespace "shop". */
void host_write_containerd(struct host *host, const char *id, const char *pod, const char *name);
