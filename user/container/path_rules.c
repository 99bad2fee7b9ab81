#include "container/path_rules.h"

#include <stddef.h>
#include <string.h>

#include "cgroup/labels.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define FROM_CRI (FROM_CONTAINERD | FROM_CONTAINER_LOGS)
#define FROM_ANY (FROM_CRI | FROM_DOCKER | FROM_CRIO | FROM_PODMAN)

#define MONITOR(text)                                                       \
	{                                                                   \
		.pattern = (text), .role = PATH_IS_PLAIN, .kind = "monitor" \
	}
#define POD(text, by, from)                                     \
	{                                                       \
		(text), PATH_IS_POD, "pod", (by), (from), false \
	}
#define CONTAINER(text, by, from)                                          \
	{                                                                  \
		(text), PATH_IS_WORKLOAD, "container", (by), (from), false \
	}
#define VM(text, by, from)                                          \
	{                                                           \
		(text), PATH_IS_WORKLOAD, "vm", (by), (from), false \
	}
#define JOB(text, by)                                           \
	{                                                       \
		(text), PATH_IS_WORKLOAD, "job", (by), 0, false \
	}

/*
 * A pattern matches whole components at the end of a path, or the whole path if it starts with a
 * slash. `%` and a letter is one of the parts below. The first rule that matches wins.
 */
static const struct path_rule rules[] = {
	MONITOR("crio-conmon-%*"),
	MONITOR("libpod-conmon-%*"),
	MONITOR("libpod_parent/conmon"),
	MONITOR("lxc.monitor.%*"),
	{ .pattern = "user@%v.service", .role = PATH_IS_PLAIN, .kind = "user" },

	POD("%*kubepods-pod%u.slice", NULL, FROM_POD_LOGS),
	POD("%*kubepods-%q-pod%u.slice", NULL, FROM_POD_LOGS),
	POD("%*kubepods/pod%u", NULL, FROM_POD_LOGS),
	POD("%*kubepods/%q/pod%u", NULL, FROM_POD_LOGS),
	POD("%*-libpod_pod_%i.slice", "podman", 0),
	POD("ecstasks-%t.slice", "ecs", 0),
	POD("ecs/%t", "ecs", 0),

	/* The kubelet thinks in slices and the runtime does not: the pod is only in the name. */
	CONTAINER("%*kubepods-pod%u.slice:cri-containerd:%i", "containerd", FROM_CRI),
	CONTAINER("%*kubepods-%q-pod%u.slice:cri-containerd:%i", "containerd", FROM_CRI),
	CONTAINER("%*.slice:docker:%i", "docker", FROM_DOCKER),
	CONTAINER("%*.slice:docker:%b", "buildkit", 0),
	CONTAINER("%*.slice:%*:%i", NULL, FROM_ANY),

	CONTAINER("docker-%i.scope", "docker", FROM_DOCKER | FROM_CONTAINER_LOGS),
	CONTAINER("docker/%i", "docker", FROM_DOCKER),
	CONTAINER("ecs/%*/%i", "docker", FROM_DOCKER),
	CONTAINER("docker-%b.scope", "buildkit", 0),
	CONTAINER("buildkit/%b", "buildkit", 0),
	CONTAINER("cri-containerd-%i.scope", "containerd", FROM_CRI),
	CONTAINER("nerdctl-%i.scope", "containerd", FROM_CONTAINERD),
	CONTAINER("crio-%i.scope", "cri-o", FROM_CRIO | FROM_CONTAINER_LOGS),
	CONTAINER("crio-%i", "cri-o", FROM_CRIO | FROM_CONTAINER_LOGS),
	CONTAINER("libpod-%i.scope", "podman", FROM_PODMAN),
	CONTAINER("libpod-%i", "podman", FROM_PODMAN),
	CONTAINER("libpod-payload-%i", "podman", FROM_PODMAN),
	CONTAINER("%i", NULL, FROM_ANY),
	CONTAINER("runc-%n.scope", "runc", 0),

	CONTAINER("lxc.payload.%n", "lxc", 0),
	CONTAINER("lxc.payload/%n", "lxc", 0),
	CONTAINER("lxc/%v", "lxc", FROM_PROXMOX),
	CONTAINER("lxc/%n", "lxc", 0),
	VM("qemu.slice/%v.scope", "qemu", FROM_PROXMOX),
	VM("machine-qemu\\x2d%d\\x2d%e.scope", "libvirt", 0),
	VM("machine-qemu\\x2d%e.scope", "libvirt", 0),
	VM("qemu-%d-%n.libvirt-qemu", "libvirt", 0),
	VM("%n.libvirt-qemu", "libvirt", 0),
	CONTAINER("machine-lxc\\x2d%d\\x2d%e.scope", "libvirt", 0),
	CONTAINER("machine.slice/machine-%e.scope", "nspawn", 0),
	CONTAINER("systemd-nspawn@%e.service/payload", "nspawn", 0),
	CONTAINER("user@%d.service/machine.slice/%e.scope", "nspawn", 0),

	JOB("%*slurmstepd.scope/job_%v", "slurm"),
	JOB("%*slurmstepd.scope/%s", "slurm"),
	JOB("slurm%*/uid_%d/job_%v", "slurm"),
	JOB("nomad.slice/%a.%n.scope", "nomad"),
	JOB("nomad.slice/%*.slice/%a.%n.scope", "nomad"),
	JOB("nomad/%a.%n", "nomad"),

	/* ctr uses /NAMESPACE/NAME, and any namespace but its default could be anything. */
	CONTAINER("/default/%n", "containerd", 0),
	{ "/%*/%n", PATH_IS_WORKLOAD, "container", "containerd", FROM_CTR, true },
};

enum { NOWHERE = 0 };

static const struct part {
	const char *alphabet; /* NULL for any byte */
	size_t min, max;
	size_t field; /* where in struct path_match it goes */
} parts[128] = {
	['*'] = { NULL, 0, NAME_MAX, NOWHERE },
	['d'] = { DIGITS, 1, 20, NOWHERE },
	['i'] = { HEX, 64, 64, offsetof(struct path_match, id) },
	['t'] = { HEX "-", 32, 36, offsetof(struct path_match, id) }, /* an ECS task */
	['a'] = { HEX "-", 36, 36, offsetof(struct path_match, id) }, /* a Nomad allocation */
	['b'] = { HEX "ghijklmnopqrstuvwxyz", 25, 25,
		  offsetof(struct path_match, id) }, /* a build step */
	['u'] = { HEX "-_", 32, 36, offsetof(struct path_match, pod_uid) },
	['q'] = { "abeflorstu", 9, 10,
		  offsetof(struct path_match, qos) }, /* burstable, besteffort */
	['n'] = { NULL, 1, NAME_MAX, offsetof(struct path_match, name) },
	['e'] = { NULL, 1, NAME_MAX, offsetof(struct path_match, name) }, /* escaped by systemd */
	['v'] = { DIGITS, 1, 20, offsetof(struct path_match, name) },
	['s'] = { DIGITS "sABCDEFGHIJKLMNOPQRSTUVWXYZ", 14, 14, offsetof(struct path_match, name) },
};

static void capture(struct path_match *match, char letter, const char *text, size_t len)
{
	char *field = (char *)match + parts[(int)letter].field;

	if (parts[(int)letter].field == NOWHERE)
		return;
	*(char *)mempcpy(field, text, len) = '\0';
	if (letter == 'e') {
		char *decoded = unit_decode(field);

		memcpy(field, decoded, strlen(decoded) + 1);
		free(decoded);
	}
	while (letter == 'u' && (field = strchr(field, '_')))
		*field = '-';
}

/* Parts are captured on the way back, so a rule that does not match leaves nothing behind. */
static bool matches(struct path_match *match, const char *pattern, const char *text)
{
	const struct part *part;
	size_t run;

	for (; *pattern != '%'; pattern++, text++)
		if (*pattern != *text || !*pattern)
			return *pattern == *text;
	part = &parts[(int)pattern[1]];
	run = part->alphabet ? strspn(text, part->alphabet) : strcspn(text, "/");
	for (size_t len = part->min; len <= run && len <= part->max; len++) {
		if ((text[len] == pattern[2] || pattern[2] == '%') &&
		    matches(match, pattern + 2, text + len)) {
			capture(match, pattern[1], text, len);
			return true;
		}
	}
	return false;
}

enum { COMPONENTS_MAX = 3 }; /* in any pattern */

bool path_rules_match(struct path_match *match, const char *path)
{
	const char *tails[COMPONENTS_MAX] = { 0 }, *slash = path + strlen(path);

	for (int i = 0; i < COMPONENTS_MAX && (slash = memrchr(path, '/', slash - path)); i++)
		tails[i] = slash + 1;
	match->id[0] = match->name[0] = match->pod_uid[0] = match->qos[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		const char *pattern = rules[i].pattern, *text;
		int slashes = 0;

		for (const char *at = pattern; (at = strchr(at, '/')); at++)
			slashes++;
		text = *pattern == '/' ? path : tails[slashes];
		if (text && matches(match, pattern, text)) {
			match->rule = &rules[i];
			return true;
		}
	}
	return false;
}

const char *systemd_unit_type(const char *name)
{
	static const char *const types[] = {
		"service", "scope", "slice", "socket", "mount", "swap"
	};
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; dot && dot > name && i < ARRAY_SIZE(types); i++)
		if (strcmp(dot + 1, types[i]) == 0)
			return types[i];
	return NULL;
}
